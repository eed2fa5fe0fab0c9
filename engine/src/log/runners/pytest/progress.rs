//! The lines that pytest prints while tests run: words with `-v`, letters without, and xdist's forms.

use firstfault_report::{Phase, Status};

use super::{
    letters::Row,
    sugar_and_pretty,
    syntax::{self, Word},
};
use crate::log::{
    facts::Error,
    line::Line,
    runners::{recorder::Recorder, runner::Claim},
};

#[derive(Default)]
pub struct Progress {
    /// The test named last.
    test: String,
    /// The line that named it, until its word comes.
    running_since: Option<u64>,
    /// Whether it has had a word for its call, so that an error now is its teardown's.
    called: bool,
    /// Whether results come as words, so that no line is read as letters.
    verbose: bool,
    /// Whether pytest-sugar draws them.
    pub is_sugared: bool,
    pub percent: Option<u8>,
    /// In letter output, each file and the index of its first result.
    pub files: Vec<(usize, String)>,
    /// The xdist workers that are down, until the result of the test that each was running.
    workers_down: Vec<String>,
}

/// Whether a line can only be pytest's progress, and so opens a session that has no header.
pub fn is_progress(text: &str) -> bool {
    if !text.ends_with("%]") {
        return text.starts_with("[gw") && text.contains("%] ");
    }
    let (body, _) = syntax::split_percent(text);
    let letters = body.rsplit(' ').next().unwrap_or_default();
    let is_letters = !letters.is_empty() && letters.chars().all(|letter| syntax::letter(letter).is_some());
    is_letters && (letters == body || body.contains(".py "))
        || split_verbose(body).is_some_and(|(_, rest)| syntax::leading_word(rest).is_some())
}

fn split_verbose(text: &str) -> Option<(&str, &str)> {
    let (test, rest) =
        syntax::split_node_id(text, |rest| rest.starts_with("<- ") || syntax::leading_word(rest).is_some())?;
    // With -vv, an inherited test is followed by the file that defines it.
    let after_origin =
        rest.strip_prefix("<- ").map(|origin| origin.split_once(' ').map_or("", |(_, rest)| rest));
    Some((test, after_origin.unwrap_or(rest)))
}

impl Progress {
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        if self.is_sugared {
            return self.read_sugar(line, recorder);
        }
        let (text, percent) = syntax::split_percent(line.text);
        if text.starts_with("[gw") {
            return self.read_worker(text, line, recorder);
        }
        if let Some((test, rest)) = split_verbose(text) {
            self.percent = percent.or(self.percent);
            return self.read_named(test, rest, line, recorder);
        }
        if self.running_since.is_some() {
            return self.read_late_word(text, percent, line, recorder);
        }
        if self.verbose { Claim::Other } else { self.read_letters(text, percent, line, recorder) }
    }

    /// Whether a line is progress again, after a traceback that was printed at once.
    pub fn resumes_with(&self, text: &str) -> bool {
        if self.is_sugared {
            return sugar_and_pretty::Row::parse(text).is_some();
        }
        // A lone `E` is a blank line of an error's message.
        let is_letters = || text != "E" && Row::parse(text, false).is_some_and(|row| !row.letters.is_empty());
        is_progress(text) || if self.verbose { split_verbose(text).is_some() } else { is_letters() }
    }

    /// The test that has been named but has had no result, and the line that named it.
    pub fn running(&self) -> Option<(&str, u64)> {
        self.running_since.map(|line| (self.test.as_str(), line))
    }

    /// Whether a line is progress that cannot be this session's: it goes backwards, or is in the other form.
    pub fn is_restarted_by(&self, text: &str) -> bool {
        let (body, percent) = syntax::split_percent(text);
        percent.is_some()
            && self.percent.is_some()
            && is_progress(text)
            && (percent < self.percent || self.verbose != split_verbose(body).is_some())
    }

    fn read_named(&mut self, test: &str, rest: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        self.verbose = true;
        if test != self.test {
            self.called = false;
            test.clone_into(&mut self.test);
        }
        let word =
            syntax::leading_word(rest).filter(|&(word, after)| word.status().is_none() || is_remark(after));
        match word {
            Some((word, after)) => {
                self.record(word, after, "", line, recorder);
                if is_remark(after) { Claim::Mine } else { Claim::Other }
            }
            None => {
                self.running_since = Some(line.number);
                self.read_late_word(rest, None, line, recorder)
            }
        }
    }

    /// With `-s` or live logs, the word follows the test's output.
    fn read_late_word(
        &mut self,
        text: &str,
        percent: Option<u8>,
        line: &Line<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Claim {
        let alone = syntax::leading_word(text).filter(|(_, after)| is_remark(after));
        let run_into = || {
            syntax::trailing_word(text).filter(|&word| {
                percent.is_some()
                    || word == Word::Passed
                    || !text.ends_with(" ERROR") && !text.ends_with("_ERROR")
            })
        };
        let Some((word, after)) = alone.or_else(|| Some((run_into()?, ""))) else { return Claim::Other };
        self.percent = percent.or(self.percent);
        self.record(word, after, "", line, recorder);
        if alone.is_some() { Claim::Mine } else { Claim::Other }
    }

    fn read_worker(&mut self, text: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let Some((worker, mut rest)) = text[1..].split_once("] ") else { return Claim::Other };
        if rest.starts_with("node down: ") && recorder.has_room_for(text.len()) {
            self.workers_down.push(worker.to_owned());
            return Claim::Mine;
        }
        if let Some((progress, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once("] "))
            && let Some(percent) = syntax::percent(progress)
        {
            (self.percent, rest) = (Some(percent), after);
        }
        let Some((mut word, after)) = syntax::leading_word(rest) else { return Claim::Other };
        let Some((test, after)) = syntax::split_node_id(syntax::from_node_id(after), str::is_empty) else {
            return Claim::Other;
        };
        if word == Word::Other(Status::Failed)
            && self.workers_down.extract_if(.., |down| down == worker).count() > 0
        {
            word = Word::Other(Status::Died);
        }
        self.called &= test == self.test;
        self.verbose = true;
        test.clone_into(&mut self.test);
        self.record(word, "", worker, line, recorder);
        if after.is_empty() { Claim::Mine } else { Claim::Other }
    }

    fn read_sugar(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let Some(sugar_and_pretty::Row { name, latest, percent }) = sugar_and_pretty::Row::parse(line.text)
        else {
            return Claim::Other;
        };
        let test = name.split_once("::").map(|(file, test)| format!("{file}::{}", syntax::with_colons(test)));
        self.test = test.unwrap_or_default();
        if self.test.is_empty()
            && !name.is_empty()
            && self.files.last().is_none_or(|(_, file)| file != name)
            && recorder.has_room_for(name.len())
        {
            self.files.push((recorder.session.results.len(), name.to_owned()));
        }
        self.percent = Some(percent);
        self.record(latest, "", "", line, recorder);
        Claim::Mine
    }

    fn read_letters(
        &mut self,
        text: &str,
        percent: Option<u8>,
        line: &Line<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Claim {
        let Some(Row { file, letters, is_interrupted }) = Row::parse(text, percent.is_some()) else {
            return Claim::Other;
        };
        if let Some(file) = file.filter(|file| recorder.has_room_for(file.len())) {
            self.files.push((recorder.session.results.len(), file.to_owned()));
        }
        let (from, count) = (self.percent.unwrap_or(0), letters.chars().count());
        for (index, word) in letters.chars().filter_map(syntax::letter).enumerate() {
            // The percentage is that of the line's last letter.
            let share = |to: u8| from + (usize::from(to.saturating_sub(from)) * (index + 1) / count) as u8;
            self.percent = percent.map(share).or(self.percent);
            self.record(word, "", "", line, recorder);
        }
        if is_interrupted { Claim::Other } else { Claim::Mine }
    }

    fn record(
        &mut self,
        word: Word,
        remark: &str,
        worker: &str,
        line: &Line<'_>,
        recorder: &mut Recorder<'_>,
    ) {
        self.running_since = None;
        match word {
            Word::Passed => recorder.passed(&self.test, worker),
            Word::Skipped => recorder.skipped(&self.test, worker),
            _ => {}
        }
        if let Some(status) = word.status() {
            let phase = match word {
                Word::Other(Status::Error) if !self.verbose => None,
                Word::Other(Status::Error) => Some(if self.called { Phase::Teardown } else { Phase::Setup }),
                Word::Other(Status::Died) => None,
                _ => Some(Phase::Call),
            };
            let reason =
                matches!(status, Status::Xfailed | Status::Xpassed).then(|| reason(remark, line, recorder));
            if let Some(result) = recorder.result(status, &self.test, worker, line) {
                (result.phase, result.percent, result.error) = (phase, self.percent, reason.flatten());
            }
        }
        self.called = word != Word::Other(Status::Rerun);
    }
}

/// Whether `text` is only what pytest and its plugins put after a word: a reason, a duration, a subtest.
fn is_remark(text: &str) -> bool {
    let remark = text.trim_start();
    remark.is_empty()
        || remark.starts_with("[thread-unsafe]")
        || remark.starts_with(['(', '[']) && text.len() - remark.len() < 2
}

/// An xfail's reason, which `-v` cuts to the terminal's width.
fn reason(remark: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Option<Error> {
    let inner = remark.trim_start().strip_prefix('(')?;
    let (text, _) = inner.rsplit_once(')').unwrap_or((inner, ""));
    let cut = text.ends_with("...") || text.len() == inner.len();
    Some(Error { cut, ..recorder.error(line.number, text) })
}
