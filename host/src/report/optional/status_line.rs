//! The terminal's last line, which is excluded from its scrolling region.
//!
//! A job prints through its own copy of `std` or libc, so the host cannot hide a bar around its
//! output. On a line that does not scroll, the bar needs no such coordination.

use std::io::{self, Write};

use console::Term;
use indicatif::TermLike;
use mrhost_common::worker_state::{self, EntryKind, StateEntry};
use parking_lot::Mutex;

const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
/// Down and up again, which scrolls if the cursor is on the last line.
const FREE_LAST_LINE: &str = "\x1bD\x1b[A";
const ERASE_LAST_LINE: &str = "\x1b[9999;1H\x1b[2K";

/// A one-line terminal for indicatif. The first flush reserves the line.
#[derive(Debug, Default)]
pub(super) struct StatusLine(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    text: String,
    /// The terminal's height and the suspension count when the line was reserved, and the entry
    /// that tells the supervisor to release it.
    reservation: Option<((u16, u32), StateEntry)>,
}

impl StatusLine {
    /// Requires a supervisor, because a crash would otherwise leave the line reserved.
    pub fn is_available() -> bool {
        let terminal = Term::stderr();
        // On Windows, the query for colour support also enables escape sequences.
        let supports_escapes = || cfg!(unix) || terminal.features().colors_supported();
        worker_state::is_supervised()
            && terminal.is_term()
            && !console::is_dumb()
            && supports_escapes()
    }
}

/// Restores the terminal's full scrolling region, and erases its last line.
pub fn release_status_line() {
    let output = format!("{SAVE_CURSOR}\x1b[r{ERASE_LAST_LINE}{RESTORE_CURSOR}");
    _ = io::stderr().write_all(output.as_bytes());
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.0.lock().reservation.take().inspect(|_| release_status_line());
    }
}

impl TermLike for StatusLine {
    fn width(&self) -> u16 {
        Term::stderr().size().1.saturating_sub(1)
    }

    fn height(&self) -> u16 {
        1
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.lock().text.push_str(text);
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        let (State { text, reservation }, row_count) =
            (&mut *self.0.lock(), Term::stderr().size().0);
        let mut output = String::new();
        let terminal_state = (row_count, worker_state::get_suspension_count());
        if reservation.as_ref().is_none_or(|(previous_state, _)| *previous_state != terminal_state)
        {
            *reservation =
                Some((terminal_state, StateEntry::from_text(EntryKind::ProgressBar, "")));
            output =
                format!("{FREE_LAST_LINE}{SAVE_CURSOR}\x1b[1;{}r{RESTORE_CURSOR}", row_count - 1);
        }
        output +=
            &format!("{SAVE_CURSOR}{ERASE_LAST_LINE}{}{RESTORE_CURSOR}", std::mem::take(text));
        // A single write, so that no other output is interleaved.
        io::stderr().write_all(output.as_bytes())
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.write_str(text)
    }

    fn clear_line(&self) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_up(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_down(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_right(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_left(&self, _: usize) -> io::Result<()> {
        Ok(())
    }
}
