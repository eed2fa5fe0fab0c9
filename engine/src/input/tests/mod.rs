mod pack;
mod properties;

use std::io::Cursor;

use self::pack::*;
use super::{limits::*, *};

const LOG: &str = "2026-01-02T03:04:05.0000000Z one\n2026-01-02T03:04:06.0000000Z twö\n";

static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(Rules::builtin);

fn logs(input: &[u8]) -> Vec<Log> {
    read(Cursor::new(input), &RULES)
}

fn text(input: &[u8], entry: Option<&str>) -> String {
    let mut text = Vec::new();
    open(Cursor::new(input), entry, &mut text).unwrap();
    String::from_utf8_lossy(&text).into_owned()
}

/// Each log as `entry (job): text`.
fn contents(input: &[u8]) -> Vec<String> {
    let describe = |Log { entry, name, facts }| {
        facts.unwrap();
        let text = text(input, entry.as_deref());
        format!("{} ({}): {text}", entry.unwrap_or_default(), name.unwrap_or_default())
    };
    logs(input).into_iter().map(describe).collect()
}

fn error(input: &[u8]) -> Error {
    logs(input).pop().unwrap().facts.unwrap_err()
}

#[test]
fn every_wrapping_of_one_log_gives_its_text() {
    let marked = format!("\u{feff}{LOG}");
    let forms = [
        LOG.into(),
        gzip(LOG),
        [gzip(&LOG[..10]), gzip(&LOG[10..])].concat(),
        zstd(LOG),
        [zstd(&LOG[..10]), zstd(&LOG[10..])].concat(),
        gzip(zstd(LOG)),
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        gzip(utf16(&marked, u16::to_be_bytes)),
    ];
    for form in forms {
        assert_eq!(contents(&form), [format!(" (): {LOG}")]);
    }
}

#[test]
fn ascii_in_utf16_with_no_mark_has_the_facts_of_its_text() {
    let samples = [
        include_str!("../../../tests/runners/unittest.log").replace('\n', "\r\n"),
        include_str!("../../../tests/runners/junit-pytest.xml").to_owned(),
        "a\tSet up job\t2026-01-02T03:04:05Z error: no\nb\tSet up job\t2026-01-02T03:04:05Z yes\n".to_owned(),
    ];
    let facts = |input: &[u8]| logs(input).into_iter().map(|log| log.facts.unwrap()).collect::<Vec<_>>();
    for sample in samples {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(facts(&utf16(&sample, order)), facts(sample.as_bytes()));
        }
    }
}

#[test]
fn stray_bytes_do_not_make_a_log_binary() {
    let log =
        [&[0; 4000][..], b"caf\xe9 \x1b[31mfailed\x1b[0m\x07\x08\x01 and the rest of the line\n"].concat();
    assert!(logs(&log)[0].facts.is_ok());
}

#[test]
fn both_layouts_of_a_run_give_each_job_once() {
    let newer = [("0_a _ b.txt", "A"), ("a  b/system.txt", "waiting"), ("-2147483648_lint.txt", "L")];
    let steps = [("a  b/1_Set up job.txt", "A"), ("lint/2_Run.txt", "L"), ("-2147483648_a _ b.txt", "A")];
    let expected = ["0_a _ b.txt (a _ b): A", "-2147483648_lint.txt (lint): L"];
    assert_eq!(contents(&zip(&newer)), expected);
    assert_eq!(contents(&zip(&[newer, steps].concat())), expected);
}

#[test]
fn a_job_with_only_step_files_is_joined_in_order() {
    let run = zip(&[("t/10_Post.txt", "c\n"), ("t/2_Run.txt", "b"), ("t/1_Set up job.txt", "a\n")]);
    assert_eq!(contents(&run), ["t (t): a\nb\nc\n"]);
}

#[test]
fn archives_nest_and_their_binaries_are_passed_over() {
    let inner = zip(&[("x.log.gz", gzip("X")), ("shot.png", b"\x89PNG".into()), ("empty", vec![])]);
    let outer = gzip(tar(&[("in.zip", inner), ("y.log", "Y".into())]));
    assert_eq!(contents(&outer), ["in.zip!x.log.gz (): X", "y.log (): Y"]);
}

#[test]
fn a_zip_is_read_from_a_stream() {
    let logs = read_stream(zip(&[("0_a.txt", "A")]).as_slice(), &RULES);
    assert_eq!(logs[0].name.as_deref(), Some("a"));
}

#[test]
fn a_bad_entry_does_not_lose_the_others() {
    let logs = logs(&zip(&[("a.gz", &b"\x1f\x8b\x08"[..]), ("b.log", b"B")]));
    assert!(matches!(logs[0].facts, Err(Error::Damaged { format: "gzip", .. })));
    assert!(logs[1].facts.is_ok());
}

#[test]
fn gh_output_is_split_into_jobs_that_keep_their_line_numbers() {
    let output = "\u{feff}a\tSet up job\t∩╗┐2026-01-02T03:04:05Z ^[[31mred^[[0m ^[[:alpha:]]\n\
                  a\tRun\tno\ttimestamp\n\
                  wrapped\tby\ta terminal\n\
                  b / c\tUNKNOWN STEP\t锘?026-01-02T03:04:05Z b\n\
                  a\tRun\t2026-01-02T03:04:05Z again";
    let expected = [
        "a (a): 2026-01-02T03:04:05Z ^[[31mred^[[0m ^[[:alpha:]]\nno\ttimestamp\nwrapped\tby\ta terminal\n",
        "b / c (b / c): \n\n\n2026-01-02T03:04:05Z b\n",
        "a #2 (a): \n\n\n\n2026-01-02T03:04:05Z again",
    ];
    assert_eq!(contents(output.as_bytes()), expected);
    assert_eq!(contents(&utf16(output, u16::to_le_bytes)), expected);
}

#[test]
fn a_long_line_of_gh_output_stays_whole() {
    let line = format!("2026-01-02T03:04:05Z {}\n", "a\tb\t".repeat(50_000));
    assert_eq!(text(format!("a\tb\t{line}").as_bytes(), Some("a")), line);
}

#[test]
fn a_log_that_quotes_gh_output_is_one_log() {
    let log = "2026-01-02T03:04:05.0000000Z a\tSet up job\t2026-01-02T03:04:05Z quoted\n";
    assert_eq!(text(log.as_bytes(), None), log);
}

#[test]
fn data_that_is_cut_off_gives_its_start_and_says_so() {
    let log: String = (0..40_000).map(|number| format!("line {number}\n")).collect();
    for (packed, entry) in [(gzip(&log), None), (zstd(&log), None), (tar(&[("a", &log)]), Some("a"))] {
        let cut = &packed[..packed.len() * 3 / 4];
        let start = text(cut, entry);
        assert!(start.len() > log.len() / 4 && log.starts_with(&start));
        assert!(logs(cut)[0].facts.as_ref().unwrap().truncations[0].contains("cut off"));
    }
}

#[test]
fn what_is_not_a_log_is_refused_by_name() {
    let noise: Vec<u8> = (0..5000_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    assert!(matches!(error(b""), Error::Empty));
    assert!(matches!(error(&gzip("\u{feff} \r\n")), Error::Empty));
    assert!(matches!(error(&noise), Error::Binary));
    assert!(matches!(error(&gzip([0; 100_000])), Error::Binary));
    assert!(matches!(error(b"\xfd7zXZ\0"), Error::Unsupported("xz")));
    assert!(matches!(error(&gzip(LOG)[..8]), Error::Damaged { format: "gzip", .. }));
    assert!(matches!(error(&zip(&[("a", LOG)])[..60]), Error::Damaged { format: "zip", .. }));
    assert!(matches!(error(&zip(&[("a", "")])), Error::NoLogs));
}

#[test]
fn limits_stop_the_reading() {
    let bomb = zstd(vec![b'a'; 1 << 20]).repeat(4096);
    assert!(matches!(open(Cursor::new(bomb), None, &mut std::io::sink()), Err(Error::Bomb)));

    let layers = |count| (0..count).fold(LOG.as_bytes().to_vec(), |inner, _| gzip(inner));
    assert_eq!(text(&layers(MAX_NESTING), None), LOG);
    assert!(matches!(error(&layers(MAX_NESTING + 1)), Error::TooDeep));

    let empty_entry = &tar(&[("a", "")])[..512];
    assert!(matches!(error(&empty_entry.repeat(MAX_ENTRIES + 1)), Error::TooManyEntries));
}

/// How many bytes are unpacked before the input is refused as a bomb.
#[track_caller]
fn unpacked_of_bomb(bomb: Vec<u8>) -> u64 {
    struct Counter(u64);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    assert!(matches!(open(Cursor::new(bomb), None, &mut counter), Err(Error::Bomb)));
    counter.0
}

#[test]
fn a_bomb_of_short_lines_is_refused_by_their_number() {
    assert!(unpacked_of_bomb(zstd("a\n".repeat(1 << 19)).repeat(4096)) <= FREE_EXPANSION / 10);
}

#[test]
fn a_bomb_just_over_the_ratio_is_refused_as_soon_as_any_other() {
    const TEXT_BYTES: usize = 8 << 20;
    let mut frame = zstd(vec![b'a'; TEXT_BYTES]);
    // A skippable frame pads it to 515 to 1.
    let padding = TEXT_BYTES / 515 - frame.len() - 8;
    frame.extend([[0x50, 0x2a, 0x4d, 0x18], (padding as u32).to_le_bytes()].as_flattened());
    frame.resize(frame.len() + padding, 0);
    assert!(unpacked_of_bomb(frame.repeat(100)) <= FREE_EXPANSION);
}

#[test]
fn a_zip_of_bzip2_entries_is_not_called_damaged() {
    const BZIP2: u8 = 12;
    let mut archive = zip(&[("job.log", LOG)]);
    for (signature, method_at) in [(b"PK\x03\x04", 8), (b"PK\x01\x02", 10)] {
        let header = memchr::memmem::find(&archive, signature).unwrap();
        archive[header + method_at] = BZIP2;
    }
    assert!(matches!(logs(&archive)[0].facts, Err(Error::Unsupported("bzip2"))));
}

#[test]
fn opening_an_entry_that_is_not_there_fails() {
    for input in [zip(&[("a", "A")]), LOG.into()] {
        let result = open(Cursor::new(input), Some("b"), &mut Vec::new());
        assert!(matches!(result, Err(Error::NoSuchEntry)), "{result:?}");
    }
}

#[test]
fn a_tar_header_cannot_fill_the_memory() {
    let name = |length| "n".repeat(length);
    assert!(logs(&tar(&[(&name(4000), LOG)]))[0].facts.is_ok());
    assert!(matches!(error(&tar(&[(&name(2 << 20), LOG)])), Error::Damaged { format: "tar", .. }));
}

#[test]
fn a_later_job_of_gh_output_cites_the_lines_of_the_file() {
    let output = "a\tSet up job\tone\nb\tSet up job\ttwo\nb\tRun\t--- FAIL: TestA (0.00s)\n";
    let facts = logs(output.as_bytes()).remove(1).facts.unwrap();
    assert_eq!((facts.sessions[0].results[0].line, facts.lines), (3, 3));
}

#[test]
fn a_broken_report_gives_its_failures_or_else_an_error() {
    let passed = "<?xml version='1.0'?>\n<!-- a > b -->\n<testsuite><testcase name='a'/>\n";
    assert!(matches!(error(passed.as_bytes()), Error::Xml { line: 4, .. }));

    let failed =
        [passed.as_bytes(), b"<testcase name='caf\xe9'><failure>R & D</failure></testcase><testc"].concat();
    let facts = logs(&failed).remove(0).facts.unwrap();
    assert_eq!(&*facts.sessions[0].results[0].error.as_ref().unwrap().text, "R & D");
    assert!(!facts.sessions[0].finished && facts.truncations[0].contains("line 4"));
}

#[test]
fn a_report_has_limits_and_expands_no_entity() {
    assert!(matches!(error("<testsuite>".repeat(MAX_XML_DEPTH + 1).as_bytes()), Error::XmlTooDeep));
    let endless = read_stream(b"<testsuite>".chain(std::io::repeat(b'a')), &RULES).remove(0);
    assert!(matches!(endless.facts, Err(Error::XmlTooLarge)));

    let report = "<!DOCTYPE t [<!ENTITY e 'expanded'>]><testsuite><testcase><error>a&e;b</error></testcase></testsuite>";
    let facts = logs(report.as_bytes()).remove(0).facts.unwrap();
    assert_eq!(&*facts.sessions[0].results[0].error.as_ref().unwrap().text, "ab");
}
