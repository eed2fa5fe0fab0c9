//! What the CI service wraps around a job's output: steps, echoed scripts, exit codes, the machine.
//!
//! GitHub's headers, which take several lines, are read here. `marks` has every service's one-line marks.

mod marks;
mod post;
mod script;
mod setup;

use std::mem;

use firstfault_report::Outcome;

use self::{
    marks::Mark,
    post::{PostSteps, is_action},
    script::Script,
};
pub use self::{
    marks::{exit_code_in, stop_in},
    post::OPENING as POST_STEP,
};
use super::{
    facts::{Facts, Purpose, Step, Stop},
    limits::excerpt,
    line::Line,
};
use crate::scan;

/// How far back an unmarked `Run` line can be from the `shell:` line that shows it to be a step's header.
const LONGEST_SCRIPT: u64 = 500;
/// An action that prints this many lines after an error did not end with it.
const LONGEST_ERROR: u64 = 100;
/// How an action that has shown its tools' stderr as errors says that it did its job after all.
const RECOVERED: &str = "Successfully ";

/// How the runner starts a container action.
const CONTAINER: &str = "/docker run --name ";

/// What a step calls the failures that it excuses.
const QUARANTINED: &str = " quarantined";

/// The words without which a line of output cannot be the service's.
pub fn markers() -> impl Iterator<Item = &'static str> {
    let openings = marks::OPENINGS.iter().map(|&(opening, _)| opening);
    openings.chain(marks::TRAVIS_EXITS).chain(post::SIGNS_OF_SUCCESS).chain([
        post::OPENING,
        "shell: ",
        marks::EXIT,
        CONTAINER,
        QUARANTINED,
    ])
}

/// What a line is, as far as the framing goes.
#[derive(Debug)]
pub enum Framed<'a> {
    /// A program's output.
    Output,
    /// The same, marked as an error, and here without the mark.
    Error(&'a str),
    /// The service's own words, or a script's echo. Never evidence.
    Frame,
    /// The same, and it shows that this step is over, and that the next began on this line.
    StepEnded(Box<Step>, u64),
}

#[derive(Default)]
pub struct Framing {
    step: Step,
    script: Script,
    post_steps: PostSteps,
    /// Whether the step runs a script, which fails by its exit code.
    has_shell: bool,
    /// A `Run` line, which the next lines may show to be a step's header. Programs print such lines too.
    heading: Option<(u64, String)>,
    state: State,
    /// Whether the log has the runner's `##[..]` markers, which text copied from the web page lacks.
    has_markers: bool,
    /// Whether each line that starts with `$` is a step's command.
    has_prompts: bool,
    /// Whether a step has had a header of GitHub's.
    is_github: bool,
    /// Whether any header has been seen.
    has_begun: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Output,
    /// Just after `##[group]Run`.
    MaybeHeader,
    /// In a step's script, inputs and environment.
    Header,
    /// The same in text copied from the web page, where no marker ends it.
    UnmarkedHeader,
    /// In the set-up's description of the machine.
    Machine,
    /// Where Travis gives a command.
    Prompt,
    /// In Azure's echo of a script.
    Echo,
    /// Between a job's last command and the service's verdict on it.
    Aftermath,
}

impl Framing {
    /// Whether the next line is output, unless it has a marker or [may be the service's](Self::may_own).
    pub fn is_at_rest(&self) -> bool {
        self.state == State::Output && self.has_begun && self.step.error.is_none()
    }

    /// Whether a line with no marker can be the service's.
    #[inline(always)]
    pub fn may_own(text: &str) -> bool {
        matches!(text.as_bytes(), [b'#', b'#', ..] | [b'$', b' ', ..] | [b'E', b'r', ..] | [b'R', b'u', ..])
    }

    pub fn read<'a>(&mut self, line: &Line<'a>, facts: &mut Facts) -> Framed<'a> {
        let framed = self.frame(line, facts);
        if matches!(framed, Framed::Output | Framed::Error(_)) {
            self.count_output(line);
        }
        framed
    }

    /// Takes a line that is known to be output.
    #[inline(always)]
    pub fn count_output(&mut self, line: &Line<'_>) {
        if !line.text.is_empty() {
            self.step.end_line = line.number;
            self.step.output_lines += 1;
        }
    }

    /// The step that the log ends in.
    pub fn finish(&mut self) -> Step {
        self.replace_step(0, "")
    }

    fn frame<'a>(&mut self, line: &Line<'a>, facts: &mut Facts) -> Framed<'a> {
        let text = line.text;
        match self.state {
            State::Output => {}
            State::MaybeHeader if self.continues_header(text) => {
                let ended = self.begin_at_heading();
                self.state = if text == "##[endgroup]" { State::Output } else { State::Header };
                self.read_header(text, facts);
                return ended;
            }
            State::Header if !text.starts_with("##[") => return self.read_header(text, facts),
            State::UnmarkedHeader if is_setting(text) => return self.read_header(text, facts),
            State::Machine if !text.starts_with("##[") => {
                setup::read_machine(text, &mut facts.platform);
                return Framed::Frame;
            }
            State::Echo if !text.starts_with("##[") => {
                self.state =
                    if text.contains("= Starting Command Output =") { State::Output } else { State::Echo };
                return self.read_header(text, facts);
            }
            State::Aftermath => return self.read_mark(line, facts).unwrap_or(Framed::Frame),
            State::Prompt if let Some(command) = text.strip_prefix("$ ") => {
                return self.begin(line.number, command);
            }
            _ => self.state = State::Output,
        }
        self.read_mark(line, facts).unwrap_or_else(|| self.read_output(line, facts))
    }

    fn continues_header(&self, text: &str) -> bool {
        let echoes = self.heading.as_ref().is_some_and(|(_, command)| excerpt(text).starts_with(command));
        echoes || matches!(text, "with:" | "env:" | "##[endgroup]")
    }

    fn read_header(&mut self, text: &str, facts: &mut Facts) -> Framed<'static> {
        if let Some(shell) = shell_in(text) {
            self.has_shell = true;
            setup::read_shell(shell, &mut facts.platform);
        }
        self.script.push(text);
        Framed::Frame
    }

    fn read_output<'a>(&mut self, line: &Line<'a>, facts: &mut Facts) -> Framed<'a> {
        let text = line.text;
        self.step.in_container |= self.step.output_lines == 0 && !self.has_shell && text.contains(CONTAINER);
        if let Some(marked) = text.strip_prefix("##[") {
            self.has_markers = true;
            return self.read_marker(marked, line, facts);
        }
        if let Some(command) = text.strip_prefix("Run ") {
            self.heading = Some((line.number, excerpt(command).to_owned()));
            if !self.has_markers && is_action(command) {
                let ended = self.begin_at_heading();
                self.state = State::UnmarkedHeader;
                return ended;
            }
        } else if line.flagged && shell_in(text).is_some() {
            return self.begin_unmarked(line, facts);
        } else if let Some(command) = text.strip_prefix("$ ").filter(|_| self.has_prompts) {
            return self.begin(line.number, command);
        } else if text == post::OPENING {
            if self.post_steps.one_more_shows_success() {
                self.allow_failures(facts);
            }
            return self.begin(line.number, text);
        } else if let Some(code) = unmarked_exit(line) {
            return self.exit(Some(code), None, line);
        } else if let Some(message) = text.strip_prefix("Error: ").filter(|_| !self.has_markers) {
            return self.read_error(message, line, facts).unwrap_or_else(|| {
                self.step.error = is_action(&self.step.command).then(|| line.quote());
                Framed::Output
            });
        } else if self.step.command == post::OPENING && post::shows_success(text)
            || line.flagged && excuses_failures(text)
        {
            self.allow_failures(facts);
        } else if self.step.error.is_some() && text.starts_with(RECOVERED) {
            self.step.error = None;
        } else if !self.has_begun {
            setup::read(text, facts);
            self.post_steps.read_setup(text);
            self.has_begun = line.number > LONGEST_SCRIPT;
        }
        Framed::Output
    }

    /// The job is still green, so every step that has failed was allowed to.
    fn allow_failures(&mut self, facts: &mut Facts) {
        let earlier = facts.steps.iter_mut().rev().take_while(|step| step.fatal.is_none());
        let current = (self.step.command != post::OPENING).then_some(&mut self.step);
        earlier.chain(current).for_each(|step| step.fatal = Some(false));
    }

    fn read_marker<'a>(&mut self, marked: &'a str, line: &Line<'a>, facts: &mut Facts) -> Framed<'a> {
        match scan::split_at_byte(marked, b']') {
            Some(("error", message)) => {
                return self.read_error(message, line, facts).unwrap_or_else(|| {
                    let is_fatal =
                        !self.has_shell && !marks::is_notice(message) || marks::is_runner_error(message);
                    if is_fatal && !self.follows_failed_step(facts) {
                        self.step.error = Some(line.quote());
                    }
                    Framed::Error(message)
                });
            }
            Some(("group", "Operating System" | "Runner Image" | "Virtual Environment")) => {
                self.state = State::Machine
            }
            Some(("group", title)) => {
                if let Some(command) = title.strip_prefix("Run ") {
                    self.heading = Some((line.number, excerpt(command).to_owned()));
                    self.state = State::MaybeHeader;
                }
            }
            Some((tag, _)) if tag.contains("outcome=failure;conclusion=success") => {
                let step = if self.step.failed() { Some(&mut self.step) } else { facts.steps.last_mut() };
                step.into_iter().for_each(|step| step.fatal = Some(false));
            }
            Some(("warning", _)) | None => return Framed::Output,
            Some(_) => {}
        }
        Framed::Frame
    }

    /// Reads an error if it is the runner's own.
    fn read_error(&mut self, message: &str, line: &Line<'_>, facts: &mut Facts) -> Option<Framed<'static>> {
        match exit_code_in(message) {
            Some(code) => Some(self.exit(Some(code), None, line)),
            None => Some(self.stop(stop_in(message)?, line, facts)),
        }
    }

    fn read_mark(&mut self, line: &Line<'_>, facts: &mut Facts) -> Option<Framed<'static>> {
        let (mark, rest) = line.flagged.then(|| marks::mark_in(line.text.trim_ascii_end()))??;
        // A GitHub job can print another service's log, or its words.
        if mark != Mark::Complete && self.is_github {
            return None;
        }
        match mark {
            Mark::Begin if self.state == State::Aftermath => {}
            Mark::Begin => return Some(self.begin(line.number, rest)),
            Mark::Prompt => self.state = State::Prompt,
            Mark::Prompts => self.has_prompts = true,
            Mark::Echo => (self.state, self.script) = (State::Echo, Script::default()),
            Mark::End => return Some(self.begin(line.number + 1, "")),
            Mark::Exit => {
                return Some(self.exit(
                    marks::last_number(rest).filter(|_| self.step.output_lines > 0),
                    None,
                    line,
                ));
            }
            Mark::FatalExit => {
                return Some(self.exit(marks::last_number(rest).or(Some(1)), Some(true), line));
            }
            Mark::Aftermath => self.state = State::Aftermath,
            Mark::JobExit if marks::last_number(rest) == Some(0) => facts.declared = Some(Outcome::Passed),
            Mark::JobExit => facts.declared = Some(Outcome::Failed),
            Mark::Declared(_) if !rest.is_empty() => return None,
            Mark::Declared(outcome) => facts.declared = Some(outcome),
            Mark::Stopped(stop) => return Some(self.stop(stop, line, facts)),
            Mark::Complete => {
                facts.complete = true;
                return Some(self.begin(line.number + 1, ""));
            }
            Mark::Noise => {}
        }
        Some(Framed::Frame)
    }

    fn exit(&mut self, code: Option<i64>, fatal: Option<bool>, line: &Line<'_>) -> Framed<'static> {
        self.step.exit = code.filter(|&code| code != 0).map(|code| (code, line.quote()));
        self.step.fatal = fatal.filter(|_| self.step.exit.is_some());
        self.begin(line.number + 1, "")
    }

    /// Whether nothing has begun since a step failed, so that the runner is still talking about that one.
    fn follows_failed_step(&self, facts: &Facts) -> bool {
        self.step.command.is_empty()
            && self.step.output_lines == 0
            && facts.steps.last().is_some_and(Step::failed)
    }

    fn stop(&mut self, stop: Stop, line: &Line<'_>, facts: &mut Facts) -> Framed<'static> {
        // One stop can take several lines, and can follow the exit code of the process that it killed.
        let follows_failure = self.follows_failed_step(facts);
        let step = facts.steps.last_mut().filter(|_| follows_failure);
        let step = step.unwrap_or(&mut self.step);
        if step.stop.as_ref().is_none_or(|(known, _)| *known < stop) {
            step.stop = Some((stop, line.quote()));
        }
        self.begin(line.number + 1, "")
    }

    /// Takes the `shell:` line of a header whose start was not marked.
    fn begin_unmarked(&mut self, line: &Line<'_>, facts: &mut Facts) -> Framed<'static> {
        self.heading.take_if(|(first, _)| line.number - *first > LONGEST_SCRIPT);
        // A log that is cut inside a script has lost its `Run` line.
        if !self.has_begun {
            self.heading.get_or_insert((1, String::new()));
        }
        let ended = self.begin_at_heading();
        self.state = State::UnmarkedHeader;
        self.read_header(line.text, facts);
        ended
    }

    fn begin_at_heading(&mut self) -> Framed<'static> {
        self.is_github = true;
        let Some((line, command)) = self.heading.take() else { return Framed::Frame };
        self.post_steps.read_step(&command);
        self.begin(line, &command)
    }

    fn begin(&mut self, line: u64, command: &str) -> Framed<'static> {
        (self.state, self.heading, self.has_begun) = (State::Output, None, true);
        Framed::StepEnded(Box::new(self.replace_step(line, command)), line)
    }

    fn replace_step(&mut self, line: u64, command: &str) -> Step {
        let next = Step { line, end_line: line, command: excerpt(command).to_owned(), ..Step::default() };
        let mut step = mem::replace(&mut self.step, next);
        step.line = step.line.max(1);
        step.error.take_if(|error| error.line + LONGEST_ERROR < step.end_line);
        let script = &mut self.script;
        if step.failed() {
            (step.purpose, step.sends_kill) = (script.purpose(), script.sends_kill());
        } else if script.checks_results() {
            step.purpose = Purpose::CheckResults;
        }
        script.clear();
        script.push(command);
        self.has_shell = false;
        step
    }
}

/// The web page, and scripts that clean logs, drop the mark from the runner's closing line.
fn unmarked_exit(line: &Line<'_>) -> Option<i64> {
    let text = line.text.trim_ascii_start();
    line.flagged.then(|| exit_code_in(text.strip_prefix("Error: ").unwrap_or(text)))?
}

/// Whether a line says that all the tests which failed are quarantined.
fn excuses_failures(text: &str) -> bool {
    let claim = scan::split_once(text, QUARANTINED).map(|(claim, _)| claim.to_ascii_lowercase());
    claim.is_some_and(|it| it.contains("all ") && it.contains("fail") && !it.contains("not "))
}

fn shell_in(text: &str) -> Option<&str> {
    text.trim_ascii_start().strip_prefix("shell: ").filter(|shell| shell.contains("{0}"))
}

/// Whether a line is `env:` or `with:`, or one of the `name: value` lines under them.
fn is_setting(text: &str) -> bool {
    let name = text.trim_start().split_once(':').map_or("", |(name, _)| name);
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    matches!(name, "env" | "with") || text.starts_with(' ') && !name.is_empty() && name.bytes().all(is_name)
}
