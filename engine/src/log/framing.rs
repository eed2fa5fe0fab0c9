//! What the CI service wraps around a job's output: steps, echoed scripts, exit codes, the machine.

use super::{
    Facts, Step,
    limits::{SECTIONS, excerpt},
    lines::Line,
};

/// How far back an unmarked `Run` line can be from the `shell:` line that shows it to be a step's header.
const LONGEST_SCRIPT: u64 = 500;

/// What a line is, as far as the framing goes.
#[derive(Debug, PartialEq)]
pub enum Framed {
    /// A program's output.
    Output,
    /// The service's own words, or a script's echo. Never evidence.
    Frame,
    /// The same, and it shows that a new step began on this earlier line.
    StepBegan(u64),
    /// The same, and the step's process is over.
    StepEnded,
}

#[derive(Default)]
pub struct Framing {
    /// A `Run` line, which the next lines may show to be a step's header. Programs print such lines too.
    heading: Option<Step>,
    state: State,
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
    /// In the set-up's description of the runner's image.
    Image,
}

impl Framing {
    pub fn read(&mut self, line: &Line<'_>, facts: &mut Facts) -> Framed {
        let text = line.text;
        match self.state {
            State::Output => {}
            State::MaybeHeader if self.continues_header(text) => {
                self.state = if text == "##[endgroup]" { State::Output } else { State::Header };
                return self.begin_step(facts);
            }
            State::Header if !text.starts_with("##[") => return Framed::Frame,
            State::UnmarkedHeader if is_setting(text) => return Framed::Frame,
            State::Image if !text.starts_with("##[") => {
                read_image(text, facts);
                return Framed::Frame;
            }
            _ => self.state = State::Output,
        }
        self.read_output(line, facts)
    }

    fn continues_header(&self, text: &str) -> bool {
        let echoes = self.heading.as_ref().is_some_and(|step| excerpt(text).starts_with(&step.command));
        echoes || matches!(text, "with:" | "env:" | "##[endgroup]")
    }

    fn read_output(&mut self, line: &Line<'_>, facts: &mut Facts) -> Framed {
        let text = line.text;
        if let Some(marked) = text.strip_prefix("##[") {
            return self.read_marker(marked, line, facts);
        }
        if let Some(command) = text.strip_prefix("Run ") {
            self.heading = Some(step(line, command));
        } else if text.trim_start().starts_with("shell: ") && text.contains("{0}") {
            self.heading.take_if(|step| line.number - step.line > LONGEST_SCRIPT);
            // A log that is cut inside a script has lost its `Run` line.
            if facts.steps.is_empty() && line.number <= LONGEST_SCRIPT {
                self.heading.get_or_insert_with(|| Step { line: 1, ..Step::default() });
            }
            self.state = State::UnmarkedHeader;
            return self.begin_step(facts);
        } else if text == "Post job cleanup." {
            self.heading = Some(step(line, text));
            return self.begin_step(facts);
        } else if text == "Cleaning up orphan processes" {
            facts.complete = true;
            return Framed::StepEnded;
        } else if let Some(message) = text.strip_prefix("Error: ") {
            return read_exit(message, line, facts);
        } else if facts.steps.is_empty() {
            read_setup(text, facts);
        }
        Framed::Output
    }

    fn read_marker(&mut self, marked: &str, line: &Line<'_>, facts: &mut Facts) -> Framed {
        match marked.split_once(']') {
            Some(("error", message)) => return read_exit(message, line, facts),
            Some(("group", "Runner Image" | "Virtual Environment")) => self.state = State::Image,
            Some(("group", title)) => {
                if let Some(command) = title.strip_prefix("Run ") {
                    self.heading = Some(step(line, command));
                    self.state = State::MaybeHeader;
                }
            }
            Some(("warning", _)) | None => return Framed::Output,
            Some(_) => {}
        }
        Framed::Frame
    }

    fn begin_step(&mut self, facts: &mut Facts) -> Framed {
        let Some(step) = self.heading.take() else { return Framed::Frame };
        let began = Framed::StepBegan(step.line);
        // The last steps are the ones that fail.
        facts.steps.truncate(SECTIONS - 1);
        facts.steps.push(step);
        began
    }
}

fn step(line: &Line<'_>, command: &str) -> Step {
    Step { line: line.number, command: excerpt(command).to_owned(), exit: None }
}

/// Whether a line is `env:`, or one of the `NAME: value` lines under it.
fn is_setting(text: &str) -> bool {
    let name = text.trim_start().split_once(':').map_or("", |(name, _)| name);
    let is_variable = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    name == "env" || text.starts_with(' ') && !name.is_empty() && name.bytes().all(is_variable)
}

fn read_exit(message: &str, line: &Line<'_>, facts: &mut Facts) -> Framed {
    let code = message.strip_prefix("Process completed with exit code ");
    let Some(code) = code.and_then(|code| code.trim_end().trim_end_matches('.').parse().ok()) else {
        return Framed::Output;
    };
    if facts.steps.last().is_none_or(|step| step.exit.is_some()) && facts.steps.len() < SECTIONS {
        let after = facts.steps.last().and_then(|step| step.exit.as_ref()).map_or(0, |(_, quote)| quote.line);
        facts.steps.push(Step { line: after + 1, ..Step::default() });
    }
    if let Some(step) = facts.steps.last_mut() {
        step.exit = Some((code, line.quote()));
    }
    Framed::StepEnded
}

fn read_setup(text: &str, facts: &mut Facts) {
    if let Some(name) = text.strip_prefix("Complete job name: ") {
        facts.job_name = Some(excerpt(name).to_owned());
    } else if let Some(name) = text.strip_prefix("Runner name: ") {
        facts.platform.runner = Some(excerpt(name).trim_matches('\'').to_owned());
    }
}

fn read_image(text: &str, facts: &mut Facts) {
    match (text.split_once(": "), &mut facts.platform.image) {
        (Some(("Image" | "Environment", name)), image) => *image = Some(excerpt(name).to_owned()),
        (Some(("Version", version)), Some(image)) if !image.contains(' ') => {
            *image = format!("{image} {}", excerpt(version))
        }
        _ => {}
    }
}
