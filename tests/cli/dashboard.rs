//! The printed forms of a report, and the dashboard in a pseudo-terminal.

use crate::support::Scratch;

/// A constructed log of a cascade, in which `message` is each test's error.
fn cascade_log(tests: usize, message: &str) -> String {
    let name = |nth| format!("tests/test_pool.py::test_alloc_{nth}");
    let results: String =
        (1..=tests).map(|nth| format!("{} FAILED [{:3}%]\n", name(nth), nth * 100 / tests)).collect();
    let summary: String =
        (1..=tests).map(|nth| format!("FAILED {} - RuntimeError: {message}\n", name(nth))).collect();
    format!(
        "===== test session starts =====\ncollected {tests} items\n\n{results}\n\
         ===== short test summary info =====\n{summary}===== {tests} failed in 9.00s =====\n"
    )
}

#[test]
fn hundreds_of_failures_read_as_one_incident() {
    let scratch = Scratch::new();
    scratch.write("job.log", cascade_log(573, "CUDA error: out of memory"));
    let text = scratch.run(&["analyze", "job.log"]).succeeded().stdout;
    assert!(text.lines().count() < 24 && !text.contains('\x1b'), "{text}");
    for words in ["GPU OOM CASCADE", "in tests/test_pool.py::test_alloc_1\n", "572 victims"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn no_format_carries_a_credential_or_a_workflow_command() {
    let (scratch, secret) = (Scratch::new(), "a1B2".repeat(9));
    scratch.write("job.log", cascade_log(3, &format!("ghp_{secret} ##[add-mask]x \u{9b}2J")));
    for format in ["text", "json", "markdown", "html"] {
        let printed = scratch.run(&["analyze", "job.log", "--all", "--format", format]).succeeded().stdout;
        assert!(printed.contains("ghp_***") && printed.contains("add-mask"), "{printed}");
        assert!(
            !printed.contains(&secret) && !printed.contains("##[") && !printed.contains('\u{9b}'),
            "{printed}"
        );
    }
}

#[test]
fn an_error_about_a_strange_name_is_one_plain_line() {
    Scratch::new().run(&["analyze", "a\n::error::\x1b[2J.log"]).refused(&["a ::error::␛[2J.log"]);
}

#[test]
fn without_a_terminal_the_dashboard_says_what_to_use() {
    Scratch::new().run(&["dash"]).refused(&["needs a terminal", "`report`"]);
}

#[cfg(unix)]
mod in_a_terminal {
    use std::{
        io::{Read, Write},
        os::unix::process::ExitStatusExt,
        process::{Child, ExitStatus},
        sync::{Arc, mpsc},
        thread,
        time::Duration,
    };

    use pty_process::{Size, blocking};

    use super::cascade_log;
    use crate::{
        github::{Github, Job, REPOSITORY, Run},
        support::{BINARY, Scratch},
    };

    /// The binary in a pseudo-terminal, and what that shows.
    struct Terminal {
        pty: Arc<blocking::Pty>,
        child: Child,
        output: mpsc::Receiver<Vec<u8>>,
        parser: vt100::Parser,
    }

    impl Terminal {
        /// Only so that a broken dashboard fails the test, and does not hang it.
        const PATIENCE: Duration = Duration::from_secs(60);

        fn start(command: &std::process::Command) -> Self {
            let (pty, pts) = blocking::open().unwrap();
            pty.resize(Size::new(24, 80)).unwrap();
            let child = blocking::Command::new(BINARY)
                .args(command.get_args())
                .current_dir(command.get_current_dir().unwrap())
                .env_clear()
                .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
                .spawn(pts)
                .unwrap();
            let (pty, (sender, output)) = (Arc::new(pty), mpsc::channel());
            let reader = Arc::clone(&pty);
            thread::spawn(move || {
                let mut bytes = [0; 4096];
                while let Ok(count @ 1..) = (&*reader).read(&mut bytes) {
                    let _ = sender.send(bytes[..count].to_vec());
                }
            });
            Self { pty, child, output, parser: vt100::Parser::new(nonzero(24), nonzero(80), 0) }
        }

        /// Types the keys, and waits for the screen to show the text.
        #[track_caller]
        fn expect(&mut self, keys: &str, text: &str) {
            (&*self.pty).write_all(keys.as_bytes()).unwrap();
            while !self.parser.screen().contents().contains(text) {
                let Ok(bytes) = self.output.recv_timeout(Self::PATIENCE) else {
                    panic!("{text:?} is not in:\n{}", self.parser.screen().contents());
                };
                self.parser.process(&bytes);
            }
        }

        fn has_color(&self) -> bool {
            let mut cells = (0..24)
                .flat_map(|row| (0..80).filter_map(move |column| self.parser.screen().cell(row, column)));
            cells.any(|cell| cell.fgcolor() != vt100::Color::Default)
        }

        /// Waits for the end, and checks that the terminal is as it was found.
        #[track_caller]
        fn restored(&mut self, keys: &str) -> ExitStatus {
            (&*self.pty).write_all(keys.as_bytes()).unwrap();
            while let Ok(bytes) = self.output.recv_timeout(Self::PATIENCE) {
                self.parser.process(&bytes);
            }
            let screen = self.parser.screen();
            assert!(!screen.alternate_screen() && !screen.hide_cursor());
            assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
            self.child.wait().unwrap()
        }
    }

    impl Drop for Terminal {
        fn drop(&mut self) {
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }

    fn nonzero(count: u16) -> std::num::NonZeroU16 {
        count.try_into().unwrap()
    }

    fn one_log(scratch: &Scratch) -> std::process::Command {
        scratch.write("job.log", cascade_log(40, "CUDA error: out of memory"));
        scratch.command(&["analyze", "job.log", "--dash"])
    }

    #[test]
    fn the_demo_leads_from_its_first_family_to_the_log() {
        let scratch = Scratch::new();
        let mut terminal = Terminal::start(&scratch.command(&["demo"]));
        terminal.expect("", "›1 FLAKY");
        terminal.expect("\r", "Evidence and events");
        assert!(terminal.has_color());
        terminal.expect("\r", "▼ E ");
        terminal.expect("", "OUT_OF_MEMORY");
        // A click on the second tab, as a terminal reports it.
        terminal.expect("\x1b[<0;16;1M", "hidden OOM  r on retry");
        terminal.parser.screen_mut().set_size(nonzero(50), nonzero(160));
        terminal.pty.resize(Size::new(50, 160)).unwrap();
        terminal.expect("", "229 jobs, 109 failed");
        assert!(terminal.restored("q").success());
    }

    #[test]
    fn a_test_a_diff_a_search_a_brief_and_the_health_are_one_key_away() {
        let scratch = Scratch::new();
        let mut terminal = Terminal::start(&scratch.command(&["demo"]));
        terminal.expect("", "1 Families");
        terminal.expect("t", "first failure");
        terminal.expect("d", "green job");
        terminal.expect("s", "first seen");
        terminal.expect("b", "What broke first");
        terminal.expect("5", "first attempts passed");
        assert!(terminal.restored("q").success());
    }

    #[test]
    fn a_file_opens_on_its_strip_and_no_color_is_respected() {
        let scratch = Scratch::new();
        let mut terminal = Terminal::start(one_log(&scratch).env("NO_COLOR", "1"));
        terminal.expect("", "39 victims");
        assert!(!terminal.has_color());
        terminal.expect("\r", "short test summary info");
        assert!(terminal.restored("\x03").success());
    }

    #[test]
    fn a_signal_ends_it_with_the_terminal_restored() {
        let scratch = Scratch::new();
        let mut terminal = Terminal::start(&one_log(&scratch));
        terminal.expect("", "39 victims");
        let kill = format!("kill -TERM {}", terminal.child.id());
        assert!(scratch.program("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(terminal.restored("").signal(), Some(15));
    }

    #[test]
    fn a_refresh_fetches_new_runs_whose_logs_then_open() {
        let (scratch, github) =
            (Scratch::new(), Github::serving([Run::new(1, [Job::passed("test (linux)")])]));
        let mut terminal = Terminal::start(&github.aim(scratch.command(&["dash", REPOSITORY])));
        terminal.expect("", "1 run, 1 job");
        github.world().runs.push(Run::new(2, [Job::failed("test (linux)")]));
        terminal.expect("r", "Refreshed: 2 jobs");
        assert!(!terminal.parser.screen().contents().contains("fetched:"));
        terminal.expect("1\r\r", "short test summary info");
        assert!(terminal.restored("q").success());
    }

    #[test]
    fn an_empty_store_says_how_to_fill_it() {
        let scratch = Scratch::new();
        Terminal::start(&scratch.command(&["dash"])).expect("", "firstfault fetch OWNER/REPO");
    }
}
