//! What holds for any log at all.

use std::{
    fs,
    io::{self, Read},
    sync::LazyLock,
};

use firstfault_engine::{
    classify::{Baseline, Context, diagnose},
    log,
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::suite::{RULES, facts};

/// The lines of real pytest output, with framing and figures, from which logs are spliced.
static LINES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pytest/logs")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let recorded: String = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let framing = "##[group]Run make\nmake\nshell: /bin/bash -e {0}\n##[endgroup]\nPost job cleanup.\n\
        | NVIDIA-SMI 5 Driver Version: 5 |\n| N/A | 9MiB / 1MiB | 0% |\nx: first CUDA_ERROR_OUT_OF_MEMORY of this session\n\
        test: a.py::b\ncuMemGetInfo() -> (0, 18446744073709551615, 0)\nrun.sh: line 1: 2 Killed pytest\n\
        E   CUDA out of memory. Tried to allocate 99999999999 PiB. Process 1 has 1 KiB memory in use.\n";
    (recorded + &framing.repeat(20)).lines().map(String::from).collect()
});

/// Runs of real lines, some cut short and run into a stray character.
fn spliced() -> impl Strategy<Value = String> {
    let run = (any::<Index>(), 1..30_usize, any::<Index>(), "[ ·é\\[\\]():=_E%]{0,2}");
    prop::collection::vec(run, 0..20).prop_map(|runs| {
        let text = |(start, length, cut, stray): (Index, usize, Index, String)| {
            let text = LINES
                .iter()
                .skip(start.index(LINES.len()))
                .take(length)
                .fold(String::new(), |all, line| all + line + "\n");
            format!("{}{stray}\n", &text[..text.floor_char_boundary(cut.index(text.len()))])
        };
        runs.into_iter().map(text).collect()
    })
}

/// Gives at most so many bytes at a time.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = self.1.min(buffer.len());
        self.0.read(&mut buffer[..most])
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_bytes_panic(bytes in prop::collection::vec(any::<u8>(), 0..2000)) {
        let facts = log::read(&bytes[..], &RULES).unwrap();
        prop_assert!(diagnose(&facts, Context::default()).events.iter().all(|event| event.line <= facts.lines));
    }

    #[test]
    fn every_quotation_is_from_the_line_that_it_names(log in spliced(), sibling in spliced()) {
        let mut baseline = Baseline::default();
        baseline.learn_healthy(&facts(&sibling));
        let job = diagnose(&facts(&log), Context { baseline: Some(&baseline), ..Context::default() });
        let evidence = job.verdict.into_iter().flat_map(|verdict| verdict.evidence).map(|quote| (quote.line, quote.text));
        for (line, text) in evidence.chain(job.cause.and_then(|cause| Some((cause.line?, cause.text)))) {
            let line = log.lines().nth(line as usize - 1).unwrap();
            prop_assert!(line.contains('\x1b') || !text.is_empty() && line.contains(&text), "{text:?} is not in {line:?}");
        }
    }

    #[test]
    fn line_endings_and_timestamps_change_nothing(log in spliced()) {
        let stamped: String = log.lines().map(|line| format!("2026-01-02T03:04:05.6789012Z {line}\r\n")).collect();
        prop_assert_eq!(facts(&stamped), facts(&log));
    }

    #[test]
    fn chunk_boundaries_change_nothing(log in spliced(), chunk in 1..500_usize, shift in 0..4000_usize) {
        // The reader's own blocks are a power of two long, and the padding moves their edge through the log.
        let padded = |length: usize| format!("{0}\r\n{0}\r\n{0}\r\n{1}", "-".repeat(length / 3), log.replace('\n', "\r\n"));
        let shifted = padded((128 << 10) - shift);
        prop_assert_eq!(log::read(Trickle(shifted.as_bytes(), chunk), &RULES).unwrap(), facts(&padded(3)));
    }
}
