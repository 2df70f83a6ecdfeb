//! Writing to stdout, which may be a pipe that is closed early.

use std::io::{self, ErrorKind, StdoutLock, Write};

use anyhow::Result;

/// Calls `write` with stdout, and flushes it.
pub(super) fn write_to_stdout(write: impl FnOnce(&mut StdoutLock) -> Result<()>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match write(&mut stdout).and_then(|()| Ok(stdout.flush()?)) {
        // The reader, such as `head`, needs no more output.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            Ok(())
        }
        result => result,
    }
}

/// Escapes the control characters that a terminal would act on. Tabs and line ends are kept, and so
/// are bytes that are not UTF-8. Each write must end with a complete line.
pub(super) struct ControlEscaper<W>(pub W);

impl<W: Write> Write for ControlEscaper<W> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let mut escaped = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            for (index, character) in chunk.valid().char_indices() {
                let rest = &chunk.valid().as_bytes()[index..];
                let is_layout = matches!(rest, [b'\t' | b'\n', ..] | [b'\r', b'\n', ..]);
                match character.is_control() && !is_layout {
                    true => write!(escaped, "{}", character.escape_default())?,
                    false => escaped.extend(&rest[..character.len_utf8()]),
                }
            }
            escaped.extend(chunk.invalid());
        }
        self.0.write_all(&escaped).map(|()| text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
