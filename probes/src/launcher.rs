//! The parent's side of a child process: start it, listen to it, and kill it if it overstays.

use std::{
    collections::BTreeMap,
    env,
    io::{self, BufRead, BufReader, Read},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    record::{Ending, Message, Record, Stop},
    sys::Gpu,
};

/// How long a process may take to go, once it has been told to or has said that it will.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

/// What a fresh process can be told to do on the GPU.
pub(crate) trait Task: Serialize {
    /// The name under which `child.rs` lists it.
    const NAME: &str;
    type Output: Serialize + DeserializeOwned;

    /// Does it, in the child.
    fn perform(&self, gpu: &Gpu, launcher: &Launcher) -> Result<Self::Output, Stop>;
}

/// Runs each probe in a fresh copy of the current program, under a watchdog.
#[derive(Clone, Debug)]
pub struct Launcher {
    prefix: &'static [&'static str],
    timeout: Duration,
}

impl Launcher {
    /// The watchdog's default, in seconds.
    pub(crate) const TIMEOUT: u64 = 60;

    /// `prefix` is the arguments that come before a [`Command`](crate::Command) in this program.
    pub fn new(prefix: &'static [&'static str]) -> Self {
        Self { prefix, timeout: Duration::from_secs(Self::TIMEOUT) }
    }

    pub(crate) fn with_timeout(&self, seconds: u64) -> Self {
        Self { timeout: Duration::from_secs(seconds), ..*self }
    }

    /// Runs a task to its end.
    pub(crate) fn run<T: Task>(&self, task: &T) -> Record<T::Output> {
        let (record, child) = self.start(task);
        if let Some(mut child) = child {
            child.wait(GRACE);
        }
        record
    }

    /// Runs a task until it reports. Its process lives until the second value is dropped.
    pub(crate) fn start<T: Task>(&self, task: &T) -> (Record<T::Output>, Option<Watched>) {
        match self.command(task).and_then(Watched::spawn) {
            Ok(mut child) => (child.record(self.timeout), Some(child)),
            Err(error) => {
                let ending = Ending::Failed(format!("cannot start a child process: {error}"));
                (Record { ending, seconds: 0.0, steps: Vec::new() }, None)
            }
        }
    }

    fn command<T: Task>(&self, task: &T) -> io::Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command
            .args(self.prefix)
            .arg("child")
            .arg(serde_json::to_string(&BTreeMap::from([(T::NAME, task)]))?);
        Ok(command)
    }
}

/// A child process that dies with this value. Its stdin stays open for as long as this process lives.
pub(crate) struct Watched {
    child: Child,
    lines: Receiver<String>,
}

impl Watched {
    fn spawn(mut command: Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, lines: lines_of(stdout) })
    }

    /// The lines that a command prints, if it succeeds in time.
    pub(crate) fn output(command: Command) -> Option<Vec<String>> {
        let mut watched = Self::spawn(command).ok()?;
        watched.wait(GRACE)?.success().then(|| watched.lines.iter().collect())
    }

    fn record<T: DeserializeOwned>(&mut self, timeout: Duration) -> Record<T> {
        let (started, mut steps, mut place) =
            (Instant::now(), Vec::new(), "before its first call".to_owned());
        let ending = loop {
            let line = match self.lines.recv_timeout(timeout.saturating_sub(started.elapsed())) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => {
                    self.child.kill().ok();
                    break Ending::Hung(format!("hung {place}, and was killed after {timeout:?}"));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.wait(GRACE).map_or("no status".into(), |status| status.to_string());
                    break Ending::Crashed(format!("crashed {place} ({status})"));
                }
            };
            match serde_json::from_str(&line) {
                Ok(Message::Calling(call)) => place = format!("in {call}"),
                Ok(Message::Step(step)) => {
                    place = format!("after {}", step.call);
                    steps.push(step);
                }
                Ok(Message::End(ending)) => break ending,
                // The driver, or a tool attached to it, can print too.
                Err(_) => {}
            }
        };
        Record { ending, seconds: started.elapsed().as_secs_f64(), steps }
    }

    /// A process stuck in the driver can outlive a kill, so no wait is unbounded.
    fn wait(&mut self, timeout: Duration) -> Option<ExitStatus> {
        wait_unless(&mut self.child, |waited| waited > timeout)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.wait(GRACE);
    }
}

/// Waits for a child, unless `give_up` says not to, given the time so far.
pub(crate) fn wait_unless(child: &mut Child, give_up: impl Fn(Duration) -> bool) -> Option<ExitStatus> {
    let started = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if !give_up(started.elapsed()) => thread::sleep(Duration::from_millis(5)),
            status => return status.ok().flatten(),
        }
    }
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    receiver
}
