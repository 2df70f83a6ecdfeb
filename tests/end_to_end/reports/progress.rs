//! Progress on a terminal and in a pipe. The job pauses until the test has seen it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::mem::replace;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::sandbox::Sandbox;

const ROW_COUNT: u16 = 30;
const PAUSING_JOB_ARGUMENTS: &str = "faulty -Dfault.in=map -Dfault.kind=pause in out";

/// A job in an emulated terminal.
struct Terminal {
    sandbox: Sandbox,
    job: Child,
    /// The terminal device that the job writes to.
    device: File,
    output: File,
    emulator: vt100::Parser,
    last_byte: u8,
}

impl Terminal {
    fn start(environment: &[(&str, &str)]) -> Self {
        let size = Winsize { ws_row: ROW_COUNT, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        let sandbox = Sandbox::with_files(&[("in", "a\n")]);
        let mut command = sandbox.create_job_command("fixtures", PAUSING_JOB_ARGUMENTS);
        command.env("TERM", "xterm").env_remove("NO_COLOR").envs(environment.iter().copied());
        command.stdout(pty.slave.try_clone().unwrap()).stderr(pty.slave.try_clone().unwrap());
        let (job, emulator) = (
            command.process_group(0).spawn().unwrap(),
            vt100::Parser::new(ROW_COUNT.try_into().unwrap(), 100.try_into().unwrap(), 0),
        );
        let mut terminal = Self {
            sandbox,
            job,
            device: pty.slave.into(),
            output: pty.master.into(),
            emulator,
            last_byte: 0,
        };
        terminal.wait_for_last_line("map    [");
        terminal
    }

    fn lines(&self) -> Vec<String> {
        self.emulator.screen().rows(0, 100).map(|line| line.trim_end().into()).collect()
    }

    fn read_until(&mut self, is_done: impl Fn(&[String]) -> bool) {
        let mut byte = [0];
        while !is_done(&self.lines()) {
            self.output.read_exact(&mut byte).unwrap();
            self.emulator.process(&byte);
            // The emulator does not implement the index sequence, `ESC D`.
            if [replace(&mut self.last_byte, byte[0]), byte[0]] == *b"\x1bD" {
                self.emulator.process(b"\n");
            }
        }
    }

    fn wait_for_last_line(&mut self, text: &str) {
        self.read_until(|lines| lines[usize::from(ROW_COUNT) - 1].contains(text));
    }

    /// Waits for the job, and checks that the last line scrolls again. Returns the screen's lines
    /// from before that check.
    fn finish(mut self) -> Vec<String> {
        self.job.wait().unwrap();
        self.assert_full_scrolling_region()
    }

    fn assert_full_scrolling_region(&mut self) -> Vec<String> {
        write!(self.device, "prompt$").unwrap();
        self.read_until(|lines| lines.contains(&"prompt$".into()));
        let lines = self.lines();
        write!(self.device, "{}end", "\n".repeat(ROW_COUNT.into())).unwrap();
        self.read_until(|lines| lines.iter().any(|line| line.starts_with("end")));
        assert_eq!(self.lines().last().unwrap(), "end");
        lines
    }
}

#[test]
fn output_scrolls_above_the_bar_which_is_erased_at_the_end() {
    let mut terminal = Terminal::start(&[]);
    (0..50).for_each(|index| writeln!(terminal.device, "print {index}").unwrap());
    terminal.read_until(|lines| lines.contains(&"print 49".into()));
    terminal.wait_for_last_line("] 100%, ");
    let expected_lines = Vec::from_iter((23..50).map(|index| format!("print {index}")));
    let screen_lines = terminal.lines();
    assert!(
        screen_lines.windows(expected_lines.len()).any(|lines| lines == expected_lines),
        "{screen_lines:#?}"
    );

    terminal.sandbox.write_file("resume", "");
    let lines = terminal.finish();
    let summary = lines.iter().position(|line| line.starts_with("Job faulty succeeded")).unwrap();
    assert_eq!(lines[summary - 1], "print 49");
    assert!(!lines.iter().any(|line| line.contains("map    [")), "{lines:#?}");
}

#[test]
fn the_terminal_is_restored_after_a_signal() {
    let terminal = Terminal::start(&[]);
    kill(Pid::from_raw(terminal.job.id() as i32), Signal::SIGTERM).unwrap();
    assert!(!terminal.finish().iter().any(|line| line.contains("map    [")));
}

#[test]
fn ctrl_z_releases_the_status_line_until_the_job_resumes() {
    let mut terminal = Terminal::start(&[]);
    let job = Pid::from_raw(terminal.job.id() as i32);
    killpg(job, Signal::SIGTSTP).unwrap();
    let status = waitpid(job, Some(WaitPidFlag::WUNTRACED)).unwrap();
    assert_eq!(status, WaitStatus::Stopped(job, Signal::SIGTSTP));
    assert!(!terminal.assert_full_scrolling_region().iter().any(|line| line.contains("map    [")));

    killpg(job, Signal::SIGCONT).unwrap();
    terminal.wait_for_last_line("map    [");
    assert!(terminal.lines().contains(&"end".into()), "{:#?}", terminal.lines());
    terminal.sandbox.write_file("resume", "");
    assert!(terminal.job.wait().unwrap().success());
}

#[test]
fn the_bar_has_a_colour_unless_no_color_is_set() {
    for (environment, is_uncoloured) in [(&[][..], false), (&[("NO_COLOR", "1")], true)] {
        let mut terminal = Terminal::start(environment);
        terminal.wait_for_last_line("[===");
        let colour = terminal.emulator.screen().cell(ROW_COUNT - 1, 9).unwrap().fgcolor();
        assert_eq!(colour == vt100::Color::Default, is_uncoloured);
        terminal.sandbox.write_file("resume", "");
        terminal.finish();
    }
}

#[test]
fn a_pipe_gets_plain_lines() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    let arguments =
        format!("{PAUSING_JOB_ARGUMENTS} -Dmapreduce.client.progressmonitor.pollinterval=20");
    let mut job =
        sandbox.create_job_command("fixtures", &arguments).stderr(Stdio::piped()).spawn().unwrap();
    for line in BufReader::new(job.stderr.take().unwrap()).lines().map(Result::unwrap) {
        assert!(!line.contains('\x1b'), "{line:?}");
        if line.starts_with("  map 100%, ") && line.ends_with(" left") {
            sandbox.write_file("resume", "");
        }
    }
    assert!(job.wait().unwrap().success());
}
