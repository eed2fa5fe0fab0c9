//! Hands each line to the test session of the process that printed it.

use std::mem;

use rustc_hash::FxHashMap;

use super::{
    limits::STREAMS,
    line::{Line, Searched},
    prefix::Prefixes,
    process::write_name,
    runners::{Claim, Parked, Recorder, Stream, opens_session},
};
use crate::rules::Hit;

/// Words of the lines that open sessions, before which a prefix is looked for even inside another session.
pub const MARKERS: &[&str] = &[
    "test session starts",
    "= failures =",
    "short test summary",
    "=] running ",
    "=== run ",
    "test project ",
];

/// The output of a step: the lines with no prefix, and those of each process that is running tests.
#[derive(Default)]
pub struct Streams {
    pub prefixes: Prefixes,
    unprefixed: Stream,
    /// By the process's name.
    named: FxHashMap<Box<str>, Box<(Stream, Parked)>>,
    /// The name of the process that is being looked up.
    name: String,
    /// The last line that a named process's session read, and that process.
    latest: (u64, String),
}

/// Where a line belongs.
#[derive(Clone, Copy)]
pub struct Route {
    /// Where its longest prefix ends, or 0.
    pub prefix_end: usize,
    /// Where the prefix of the session that reads it ends, if it is a named process's.
    session_prefix_end: Option<usize>,
}

impl Streams {
    /// Whether a line has none of the prefixes that are known.
    #[inline(always)]
    pub fn is_unprefixed(&self, line: &Line<'_>) -> bool {
        !self.prefixes.any_in(line.text) && self.latest.0 != line.number
    }

    /// Whether such a line is [routine](Stream::is_routine) for the session under way.
    #[inline(always)]
    pub fn is_routine(&self, text: &str) -> bool {
        self.unprefixed.is_routine(text)
    }

    /// Whether such a line has no marker, and cannot show a new prefix.
    #[inline(always)]
    pub fn needs_no_route(&self, text: &str, hits: &[Hit]) -> bool {
        !hits.iter().any(Hit::is_marker)
            && (self.unprefixed.is_open() || !Prefixes::may_be_shown_by(text, hits))
    }

    #[inline(always)]
    pub fn read_unprefixed(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        self.unprefixed.read(line, recorder)
    }

    /// Finds a line's prefix and session.
    pub fn route(&mut self, line: &Searched<'_>) -> Route {
        let (mut known, mut session_prefix_end, mut host) = (0, None, &self.unprefixed);
        for end in self.prefixes.ends_in(line.text) {
            known = known.max(end);
            write_name(&line.text[..end], &mut self.name);
            if let Some(named) = self.named.get(&*self.name) {
                (session_prefix_end, host) = (Some(end), &named.0);
                break;
            }
        }
        if host.is_quoting() {
            return Route { prefix_end: known, session_prefix_end };
        }
        // A session's own lines are many, and hold no other's first.
        let may_learn = line.has_marker() || !host.is_open();
        let prefix_end = may_learn.then(|| self.prefixes.learn(line, known)).flatten().unwrap_or(known);
        let opens = prefix_end > session_prefix_end.unwrap_or(0)
            && self.named.len() < STREAMS
            && opens_session(&line.text[prefix_end..]);
        Route { prefix_end, session_prefix_end: if opens { Some(prefix_end) } else { session_prefix_end } }
    }

    pub fn read(&mut self, line: &Line<'_>, route: Route, recorder: &mut Recorder<'_>) -> Claim {
        if let Some(end) = route.session_prefix_end {
            self.latest.0 = line.number;
            write_name(&line.text[..end], &mut self.latest.1);
        }
        match route.session_prefix_end {
            // What follows a carriage return has no prefix of its own.
            end if self.latest.0 == line.number => {
                let name = mem::take(&mut self.latest.1);
                let claim = self.read_as(&name, &line.skip(end.unwrap_or(0)), recorder);
                self.latest.1 = name;
                claim
            }
            _ if route.prefix_end > 0 && !self.unprefixed.is_open() => Claim::Other,
            _ => self.unprefixed.read(line, recorder),
        }
    }

    /// Reads a line that this process printed.
    pub fn read_as(&mut self, process: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let known = self.named.remove_entry(process);
        let (name, mut named) =
            known.unwrap_or_else(|| (process.into(), Box::new((Stream::default(), Parked::of(process)))));
        let (stream, parked) = &mut *named;
        let claim = recorder.resume(parked, |recorder| stream.read(line, recorder));
        if stream.is_open() && self.named.len() < STREAMS {
            self.named.insert(name, named);
        }
        claim
    }

    /// Ends every session under way, and forgets the prefixes.
    pub fn close(&mut self, recorder: &mut Recorder<'_>) {
        self.unprefixed.close(recorder);
        let mut named: Vec<_> = self.named.drain().map(|(_, named)| named).collect();
        named.sort_by_key(|named| named.1.first_line());
        for (mut stream, mut parked) in named.into_iter().map(|named| *named) {
            recorder.resume(&mut parked, |recorder| stream.close(recorder));
        }
        self.prefixes = Prefixes::default();
    }
}
