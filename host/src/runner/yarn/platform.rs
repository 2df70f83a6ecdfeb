//! Platform-specific code. Clients run on any platform, and tasks only on Linux.

pub(super) use imp::*;

#[cfg(unix)]
mod imp {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsFd;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    pub const HADOOP_LAUNCHER: &str = "hadoop";

    /// Lets the child outlive this process, and prevents it from receiving Ctrl-C.
    pub fn detach_child(command: &mut Command) {
        command.process_group(0);
    }

    /// Reserves stdin and stdout for the JVM protocol. A library's stdout then goes to stderr.
    pub fn take_stdio() -> io::Result<(File, File)> {
        let stdin = io::stdin().as_fd().try_clone_to_owned()?;
        let stdout = io::stdout().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        // If a whole chunk fits in the pipe, neither end blocks after every 64 KiB.
        #[cfg(target_os = "linux")]
        for pipe in [&stdin, &stdout] {
            _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
        }
        Ok((stdin.into(), stdout.into()))
    }
}

#[cfg(windows)]
mod imp {
    use std::fs::File;
    use std::io;
    use std::os::windows::process::CommandExt;
    use std::process::Command;

    pub const HADOOP_LAUNCHER: &str = "hadoop.cmd";

    /// Lets the child outlive this process, and prevents it from receiving Ctrl-C.
    pub fn detach_child(command: &mut Command) {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x100_0000;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_BREAKAWAY_FROM_JOB);
    }

    pub fn take_stdio() -> io::Result<(File, File)> {
        Err(io::Error::other("tasks run only on Linux nodes"))
    }
}
