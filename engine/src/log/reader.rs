//! Offers each line to the parts that read it.
//!
//! A line that is not the CI service's own framing is first traced to its process. It is then offered in turn
//! to the GPU instruments, that process's test runner, the watch for fatal signals, and last the rules. The
//! first that claims it keeps it from the rest.
//!
//! That is the long way, and most lines take one of two short cuts:
//!
//! - A *routine* line, such as a pass, is known to its runner by its form. It is not even searched.
//! - An *ordinary* line has none of the *markers* without which the other parts have no use for it. It goes
//!   straight to the runner and the rules.

use std::io::{self, Read};

use super::{
    collection_errors,
    deaths::{self, DeathReader},
    facts::{Facts, Step},
    framing::{self, Framed, Framing},
    gpu_readings::{self, Readings},
    late_faults, limits,
    line::{Ahead, Line, Searched},
    prefix,
    process::Output,
    retry,
    runners::{Claim, GoEvent, InnerSession, Recorder},
    signals::Signals,
    splitter::{self, Block},
    streams::{self, Streams},
    traceback,
    truncation::Truncation,
    versions::{self, Versions},
};
use crate::rules::{Cue, Hit, Listener, Rules};

/// Raised whenever a change to `log` can change the facts of a log, so that cached ones are made anew.
pub const PARSER_VERSION: u32 = 3;

/// The words that the reader's own parts need found, in the same search as the rules' keywords.
pub(crate) fn cues() -> Vec<(Cue, &'static str)> {
    let listeners = [
        (Listener::Framing, framing::markers().collect()),
        (Listener::Versions, versions::MARKERS.to_vec()),
        (Listener::Sessions, streams::MARKERS.to_vec()),
        (Listener::Readings, gpu_readings::MARKERS.to_vec()),
        (Listener::Deaths, deaths::markers().collect()),
        (Listener::Tracebacks, traceback::MARKERS.to_vec()),
    ];
    let markers_of =
        |(listener, words): (_, Vec<_>)| words.into_iter().map(move |word| (Cue::Marker(listener), word));
    let openings = prefix::openings().map(|word| (Cue::Opening, word));
    listeners.into_iter().flat_map(markers_of).chain(openings).collect()
}

/// Reads a log of UTF-8 text. Bytes that are not UTF-8 are replaced.
pub fn read(log: impl Read, rules: &Rules) -> io::Result<Facts> {
    read_after(0, log, rules)
}

/// Reads a log that starts after so many lines of its file.
pub(crate) fn read_after(lines_before: u64, log: impl Read, rules: &Rules) -> io::Result<Facts> {
    let mut reader = Reader {
        rules,
        facts: Facts::default(),
        framing: Framing::default(),
        readings: Readings::default(),
        streams: Streams::default(),
        inner_session: InnerSession::default(),
        recorder: Recorder::new(rules),
        deaths: DeathReader::default(),
        signals: Signals::new(rules),
        versions: Versions::default(),
        is_at_rest: false,
    };
    let totals = splitter::for_each(lines_before, log, |block| reader.read_block(&block))?;
    Ok(reader.finish(&totals))
}

struct Reader<'a> {
    rules: &'a Rules,
    facts: Facts,
    framing: Framing,
    readings: Readings,
    streams: Streams,
    inner_session: InnerSession,
    recorder: Recorder<'a>,
    deaths: DeathReader,
    signals: Signals<'a>,
    versions: Versions,
    /// Whether no part but a test runner is following something that spreads over lines. Only then are there short cuts.
    is_at_rest: bool,
}

impl Reader<'_> {
    fn read_block(&mut self, block: &Block<'_>) {
        let mut search = self.rules.search(block.text);
        for (number, bytes) in block.lines() {
            // Terminals and PowerShell pad lines with spaces, and many lines are known by how they end.
            let text = block.text[bytes.clone()].trim_ascii_end();
            let line = Line { number, text, flagged: false };
            let may_cut_short = self.is_at_rest
                && !Framing::may_own(text)
                && !GoEvent::may_be(text)
                && self.streams.is_unprefixed(&line);
            if may_cut_short && self.streams.is_routine(text) {
                self.read_routine(line, || search.hits_in(bytes));
                continue;
            }
            let hits = search.hits_in(bytes.clone());
            if may_cut_short && self.streams.needs_no_route(text, hits) {
                self.read_ordinary(line, hits);
            } else {
                self.read(Searched { number, text, hits, ahead: Ahead(&block.text[bytes.end + 1..]) });
            }
        }
    }

    /// What [`Self::read`] comes to for a routine line.
    #[inline(always)]
    fn read_routine<'h>(&mut self, line: Line<'_>, search: impl FnOnce() -> &'h [Hit]) {
        self.framing.count_output(&line);
        let claim = self.streams.read_unprefixed(&line, &mut self.recorder);
        if !claim.is_exclusive() {
            self.read_after_runner(claim, &Output::new(line, 0), search(), false);
            self.is_at_rest = self.nothing_is_under_way();
        }
    }

    /// The same for an ordinary line.
    #[inline(always)]
    fn read_ordinary(&mut self, line: Line<'_>, hits: &[Hit]) {
        self.framing.count_output(&line);
        let flagged = hits.iter().any(Hit::flags);
        if !self.streams.read_unprefixed(&Line { flagged, ..line }, &mut self.recorder).is_exclusive() {
            self.signals.read(&Output::new(line, 0), hits, false);
        }
    }

    #[inline(never)]
    fn read(&mut self, searched: Searched<'_>) {
        match self.framing.read(&searched.for_listener(Listener::Framing), &mut self.facts) {
            Framed::Output => self.read_output(searched, false),
            Framed::Error(text) => {
                let hits = Hit::after(searched.text.len() - text.len(), searched.hits);
                self.read_output(Searched { text, hits: &hits, ..searched }, true);
            }
            Framed::Frame => {}
            Framed::StepEnded(step, next_line) => {
                // What seemed to be output has turned out to be the next script's echo.
                self.signals.forget_from(next_line);
                let deaths = &mut self.recorder.deaths;
                deaths.truncate(deaths.partition_point(|death| death.line < next_line));
                self.end_step(*step, false);
            }
        }
        self.is_at_rest = self.nothing_is_under_way();
    }

    fn nothing_is_under_way(&self) -> bool {
        self.framing.is_at_rest()
            && !self.versions.is_in_list()
            && !self.inner_session.is_open()
            && !self.readings.is_under_way()
            && !self.deaths.is_in_dump()
    }

    fn read_output(&mut self, searched: Searched<'_>, is_error: bool) {
        let route = self.streams.route(&searched);
        let output = Output::new(searched.by_any_keyword(), route.prefix_end);
        let heard_by = |listener| output.for_listener(listener, searched.hits);
        self.versions.read(&heard_by(Listener::Versions).message());
        let outer = self.inner_session.filter(&heard_by(Listener::Sessions), searched.ahead);
        let Some(Line { text, .. }) = outer else { return };
        if let Some(event) = GoEvent::parse(output.message().text) {
            return self.read_go_event(&event, searched);
        }
        if !self.readings.read(&heard_by(Listener::Readings), &mut self.facts, &mut self.recorder) {
            let line = Line { text, ..output.line };
            let claim = self.streams.read(&line, route, &mut self.recorder);
            if text.len() == searched.text.len() {
                self.read_after_runner(claim, &output, searched.hits, is_error);
            }
        }
    }

    fn read_go_event(&mut self, event: &GoEvent, wrapper: Searched<'_>) {
        for text in &mut event.lines() {
            let mut search = self.rules.search(&text);
            let searched = Searched { text: &text, hits: search.hits_in(0..text.len()), ..wrapper };
            let line = searched.by_any_keyword();
            let claim = self.streams.read_as(&event.package, &line, &mut self.recorder);
            self.read_after_runner(claim, &Output::new(line, 0), searched.hits, false);
        }
    }

    fn read_after_runner(&mut self, claim: Claim, output: &Output<'_>, hits: &[Hit], is_error: bool) {
        let for_deaths = output.for_listener(Listener::Deaths, hits);
        match claim {
            Claim::Mine | Claim::Last => {}
            Claim::Other if self.deaths.read(&for_deaths, &self.signals.tail, &mut self.recorder.deaths) => {}
            Claim::Captured | Claim::Other | Claim::Over => self.signals.read(output, hits, is_error),
        }
    }

    fn end_step(&mut self, step: Step, is_last: bool) {
        self.readings.finish(&mut self.facts);
        self.signals.end_step(step.failed() || is_last && !self.facts.complete, &self.streams.prefixes);
        self.streams.close(&mut self.recorder);
        (self.deaths, self.inner_session) = Default::default();
        let is_gap = step.output_lines == 0 && step.command.is_empty() && !step.failed();
        if !is_gap || is_last && self.facts.steps.is_empty() {
            // The last steps are the ones that fail.
            self.facts.steps.truncate(limits::SECTIONS - 1);
            self.facts.steps.push(step);
        }
    }

    fn finish(mut self, totals: &splitter::Totals) -> Facts {
        let last = self.framing.finish();
        self.end_step(last, true);
        let mut facts = Facts { lines: totals.lines, versions: self.versions.finish(), ..self.facts };
        self.signals.finish(&mut facts);
        facts.truncations.extend(totals.first_long_line.map(|line| Truncation::LongLine(line).to_string()));
        self.recorder.finish(&mut facts);
        retry::mark_retries(&mut facts);
        late_faults::note_tests_before(&mut facts);
        collection_errors::categorise(&mut facts, self.rules);
        facts
    }
}
