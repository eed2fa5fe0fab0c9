//! A panic gives the terminal back before it is reported.

use std::io::{Read, Write};

use firstfault_dashboards::tui::{self, Dashboard, Host, HostError, OnProgress};
use firstfault_report::{Confirmation, Family, Job, Report};
use pty_process::{Size, blocking};

/// Set in the copy of this test that runs in the pseudo-terminal.
const IS_INSIDE: &str = "FIRSTFAULT_TEST_INSIDE";

struct Panicking;

impl Host for Panicking {
    fn log(&self, _: &Job, _: &mut dyn Write) -> Result<(), HostError> {
        panic!("a bug in the host")
    }

    fn refresh(&self, _: OnProgress) -> Result<Report, HostError> {
        panic!("a bug in the host")
    }

    fn confirm(&self, _: &Family) -> Result<Confirmation, HostError> {
        panic!("a bug in the host")
    }

    fn browse(&self, _: &str) -> Result<(), HostError> {
        panic!("a bug in the host")
    }

    fn copy(&self, _: &str) -> Result<(), HostError> {
        panic!("a bug in the host")
    }
}

#[test]
fn on_a_worker_thread() {
    if std::env::var_os(IS_INSIDE).is_some() {
        return assert!(tui::run(Dashboard::new(Report::default(), Panicking)).is_err());
    }
    let (mut pty, pts) = blocking::open().unwrap();
    pty.resize(Size::new(24, 80)).unwrap();
    let test = blocking::Command::new(std::env::current_exe().unwrap()).env(IS_INSIDE, "1");
    let mut child = test.args(["--exact", "panic::on_a_worker_thread", "--nocapture"]).spawn(pts).unwrap();
    pty.write_all(b"r").unwrap();
    let mut output = Vec::new();
    // Linux reports the end of a pseudo-terminal as an error.
    let _ = pty.read_to_end(&mut output);
    let output = String::from_utf8_lossy(&output);
    let (_, after_leaving) = output.split_once("\x1b[?1049l").unwrap();
    // The carriage return shows that raw mode is off.
    assert!(after_leaving.contains("a bug in the host\r\n"), "{output}");
    assert!(child.wait().unwrap().success(), "{output}");
}
