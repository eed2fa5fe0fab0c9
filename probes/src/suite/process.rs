//! A suite's process, which takes all that it has started with it when it ends.

use std::{
    fs,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{
    Error,
    launcher::{GRACE, wait_unless},
    sys,
};

/// The variable by which a suite's descendants are known, also those that have left its process group.
const MARK: &str = "FIRSTFAULT_SUITE";

/// Whether the user has asked to stop.
#[derive(Clone)]
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub(crate) fn watch() -> Result<Self, Error> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag)).map_err(Error::io("watch for Ctrl-C"))?;
        }
        Ok(Self(flag))
    }

    pub(crate) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) struct Process {
    child: Child,
    mark: String,
    group: Option<sys::Group>,
}

impl Process {
    /// Starts a command that shares the terminal, and so gets Ctrl-C too.
    pub(crate) fn attached(command: Command, budget: Option<u64>) -> Result<Self, Error> {
        Self::start(command, budget, false)
    }

    /// Starts a command that has no input, in a process group of its own.
    pub(crate) fn detached(mut command: Command, budget: Option<u64>) -> Result<Self, Error> {
        sys::isolate(command.stdin(Stdio::null()));
        Self::start(command, budget, true)
    }

    fn start(mut command: Command, budget: Option<u64>, is_isolated: bool) -> Result<Self, Error> {
        if let Some(bytes) = budget {
            sys::limit_address_space_of(&mut command, bytes).map_err(Error::io("apply the budget"))?;
        }
        let mark = format!("{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        let child = command.env(MARK, &mark).spawn();
        let child = child.map_err(Error::io(format!("run {}", command.get_program().display())))?;
        Ok(Self { group: sys::Group::of(&child, is_isolated), child, mark })
    }

    /// Waits for it to end, unless `give_up` says not to, given the time so far.
    pub(crate) fn wait_unless(&mut self, give_up: impl Fn(Duration) -> bool) -> Option<ExitStatus> {
        wait_unless(&mut self.child, give_up)
    }

    fn descendants(&self) -> Vec<i32> {
        let mark = format!("{MARK}={}", self.mark);
        let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_marked = |pid: &i32| {
            let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            variables.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
        };
        pids.filter(is_marked).collect()
    }
}

impl Drop for Process {
    /// The next run needs the device memory back, so this waits until they have gone.
    fn drop(&mut self) {
        let (started, mut dying) = (Instant::now(), self.descendants());
        if let Some(group) = &self.group {
            group.kill();
        }
        self.child.kill().ok();
        while !dying.is_empty() && started.elapsed() < GRACE {
            let alive = self.descendants();
            alive.iter().copied().for_each(sys::kill);
            thread::sleep(Duration::from_millis(5));
            // A process loses its environment before it has let go of its files, and so of the device.
            dying.retain(|pid| {
                fs::read_dir(format!("/proc/{pid}/fd")).is_ok_and(|mut open| open.next().is_some())
            });
            dying.extend(alive);
            dying.sort_unstable();
            dying.dedup();
        }
        self.wait_unless(|waited| waited > GRACE);
    }
}
