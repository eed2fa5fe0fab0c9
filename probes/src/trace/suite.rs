//! Runs the user's command with the plugins injected, and collects what they wrote.

use std::{
    env,
    ffi::OsString,
    fs, io,
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{Event, Growth, MOST_REPEATS, PLUGIN};
use crate::{Error, launcher::wait_unless, sys};

const TRACER: &str = include_str!("../../python/firstfault_trace.py");
/// How long pytest gets to wind down after Ctrl-C, which reaches it too.
const WIND_DOWN: Duration = Duration::from_secs(5);

pub(super) struct Suite<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    threshold: Growth,
    timeout: Option<Duration>,
    interrupted: Arc<AtomicBool>,
}

pub(super) struct Ran {
    pub(super) ended: String,
    pub(super) interrupted: bool,
    pub(super) seconds: f64,
    /// The events of each pytest process, oldest first.
    pub(super) processes: Vec<Vec<Event>>,
}

impl<'a> Suite<'a> {
    pub(super) fn new(
        command: &'a [OsString],
        threshold: Growth,
        timeout: Option<Duration>,
    ) -> Result<Self, Error> {
        let (program, arguments) =
            command.split_first().ok_or_else(|| Error::NotPytest("no command".into()))?;
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))
                .map_err(Error::io("watch for Ctrl-C"))?;
        }
        Ok(Self { program, arguments, threshold, timeout, interrupted })
    }

    /// Runs the whole suite. Its output goes to stderr, since stdout is for the result.
    pub(super) fn run(&self, budget: Option<u64>) -> Result<Ran, Error> {
        let mut command = Command::new(self.program);
        command.stdout(io::stderr());
        if let Some(bytes) = budget {
            sys::limit_address_space_of(&mut command, bytes).map_err(Error::io("apply the budget"))?;
        }
        let ran = self.execute(command, None)?;
        if ran.processes.is_empty() { Err(Error::NotPytest(ran.ended)) } else { Ok(ran) }
    }

    /// Runs only these tests, with no budget and no output.
    pub(super) fn repeat(&self, tests: &[&str]) -> Result<Ran, Error> {
        let mut command = Command::new(self.program);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        self.execute(command, Some(tests))
    }

    fn execute(&self, mut command: Command, only: Option<&[&str]>) -> Result<Ran, Error> {
        let folder = tempfile::tempdir().map_err(Error::io("create a temporary folder"))?;
        self.inject(&mut command, folder.path(), only).map_err(Error::io("write the pytest plugin"))?;
        let started = Instant::now();
        let child = command.args(self.arguments).spawn();
        let ended = self.supervise(child.map_err(Error::io(format!("run {}", self.program.display())))?);
        Ok(Ran {
            ended,
            interrupted: self.interrupted.load(Ordering::Relaxed),
            seconds: started.elapsed().as_secs_f64(),
            processes: read_events(folder.path()).map_err(Error::io("read the trace"))?,
        })
    }

    fn inject(&self, command: &mut Command, folder: &Path, only: Option<&[&str]>) -> io::Result<()> {
        let settings = json!({"threshold": self.threshold, "most_repeats": MOST_REPEATS, "only": only});
        fs::write(folder.join("settings.json"), settings.to_string())?;
        fs::write(folder.join("firstfault_plugin.py"), PLUGIN)?;
        fs::write(folder.join("firstfault_trace.py"), TRACER)?;
        for (variable, ours, separator) in [
            ("PYTHONPATH", folder.as_os_str(), if cfg!(windows) { ";" } else { ":" }),
            ("PYTEST_PLUGINS", "firstfault_plugin,firstfault_trace".as_ref(), ","),
        ] {
            let mut value = ours.to_owned();
            if let Some(theirs) = env::var_os(variable).filter(|theirs| !theirs.is_empty()) {
                value.extend([separator.as_ref(), theirs.as_os_str()]);
            }
            command.env(variable, value);
        }
        Ok(())
    }

    /// Waits for the command, and says how it ended.
    fn supervise(&self, mut child: Child) -> String {
        let interrupted = || self.interrupted.load(Ordering::Relaxed);
        let overdue = |waited| self.timeout.is_some_and(|timeout| waited > timeout);
        let status = wait_unless(&mut child, |waited| interrupted() || overdue(waited))
            .or_else(|| wait_unless(&mut child, |waited| !interrupted() || waited > WIND_DOWN));
        if status.is_none() {
            child.kill().ok();
            wait_unless(&mut child, |waited| waited > WIND_DOWN);
        }
        match status {
            _ if interrupted() => "interrupted".into(),
            Some(status) => status.to_string(),
            None => "killed at the time limit".into(),
        }
    }
}

fn read_events(folder: &Path) -> io::Result<Vec<Vec<Event>>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();
    // A crash can cut the last line short.
    let parse = |text: String| text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    files.iter().map(|path| fs::read_to_string(path).map(parse)).collect()
}
