//! What holds for any input. Raise `PROPTEST_CASES`, and vary `PROPTEST_RNG_SEED`, to use these as a fuzzer.

use std::{
    fs,
    io::{self, Cursor, Read},
    sync::LazyLock,
};

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::{RULES, logs, pack::*};
use crate::{
    classify::{Context, diagnose},
    input::{open, read_stream},
    log::Facts,
};

/// The output of each runner, and JUnit reports.
static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runners")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension != "expected"));
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap().replace('\r', "")).collect()
});

const PACKINGS: [fn(&str) -> Vec<u8>; 9] = [
    |text| text.into(),
    |text| gzip(text),
    |text| zstd(text),
    |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
    |text| zip(&[("0_a.txt", text), ("a/1_Set up job.txt", text)]),
    |text| zip(&[("a/1_Set up job.txt", text), ("a/2_Run.txt", "")]),
    |text| tar(&[("a.gz", gzip(text))]),
    |text| gzip(tar(&[(&"long/name".repeat(20), zip(&[("a", text)]))])),
    |text| text.lines().flat_map(|line| format!("a\tUNKNOWN STEP\t{line}\n").into_bytes()).collect(),
];

/// Pieces of the samples, joined at any character and with stray text between them.
fn spliced() -> impl Strategy<Value = String> {
    let stray = "(\n|\n|\n| |é|›|4294967295|99999999999|[()\\[\\]:'#<>&.\t]){0,2}";
    let piece = (any::<Index>(), prop::option::weighted(0.7, any::<Index>()), 0..1500_usize, stray);
    prop::collection::vec(piece, 1..8).prop_map(|pieces| {
        let text = |(sample, start, length, stray): (Index, Option<Index>, usize, String)| {
            let sample = sample.get(&SAMPLES);
            let start = start.map_or(0, |start| start.index(sample.len()));
            sample[sample.floor_char_boundary(start)..sample.floor_char_boundary(start + length)].to_owned()
                + &stray
        };
        pieces.into_iter().map(text).collect()
    })
}

/// A sample in which a few characters, or runs of them, are replaced.
fn garbled() -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..12_usize, "(\n| |é|4294967295|[()\\[\\]:'#<>&.\t]){0,2}");
    (any::<Index>(), prop::collection::vec(edit, 1..20)).prop_map(|(sample, edits)| {
        edits.into_iter().fold(sample.get(&SAMPLES).clone(), |mut text, (at, length, stray)| {
            let at = at.index(text.len() + 1);
            text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + length), &stray);
            text
        })
    })
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![spliced(), garbled()]
}

fn is_xml(text: &str) -> bool {
    crate::input::xml::recognises(text.as_bytes())
}

/// The facts of an input's one log, or nothing if it is refused.
fn facts(input: &[u8]) -> Option<Facts> {
    logs(input).remove(0).facts.ok()
}

/// Gives at most so many bytes at a time.
struct Trickle<'a>(&'a [u8], u64);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1).read(buffer)
    }
}

fn config() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, ..config }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn errors_quote_the_lines_that_they_name(text in text()) {
        let Some(facts) = facts(text.as_bytes()) else { return Ok(()) };
        diagnose(&facts, Context::default());
        let results = facts.sessions.iter().flat_map(|session| &session.results);
        for error in results.filter_map(|result| result.error.as_ref()) {
            let line = text.lines().nth(error.line as usize - 1).unwrap();
            prop_assert!(is_xml(&text) || line.contains(&*error.text), "{error:?} is not in {line:?}");
        }
    }

    #[test]
    fn packing_line_endings_and_chunks_change_nothing(text in text(), pack in 0..PACKINGS.len(), chunk in 1..600_u64) {
        prop_assume!(!is_xml(&text) && !text.trim().is_empty());
        let packed = PACKINGS[pack](&text.replace('\n', "\r\n"));
        let read = read_stream(Trickle(&packed, chunk), &RULES).remove(0).facts.ok();
        prop_assert_eq!(read, facts(text.as_bytes()));
    }

    #[test]
    fn damaged_archives_are_read_or_refused(
        sample in any::<Index>(),
        pack in 0..PACKINGS.len(),
        edits in prop::collection::vec((any::<Index>(), prop_oneof![Just(0), Just(0xff), any::<u8>()], 1..9_usize), 0..6),
        length in prop::option::weighted(0.3, any::<Index>()),
    ) {
        let mut packed = PACKINGS[pack](&SAMPLES[sample.index(SAMPLES.len())]);
        for (at, byte, run) in edits {
            let at = at.index(packed.len());
            packed.iter_mut().skip(at).take(run).for_each(|old| *old = byte);
        }
        packed.truncate(length.map_or(usize::MAX, |length| length.index(packed.len())));
        let logs = logs(&packed);
        prop_assert!(!logs.is_empty());
        // Whatever was read can be opened.
        for log in logs.iter().filter(|log| log.facts.is_ok()) {
            let opened = open(Cursor::new(&packed), log.entry.as_deref(), &mut io::sink());
            prop_assert!(opened.is_ok(), "{:?}: {opened:?}", log.entry);
        }
    }
}
