use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{limits::*, *};

const LOG: &str = "2026-01-02T03:04:05.0000000Z one\n2026-01-02T03:04:06.0000000Z twö\n";

pub fn gzip(data: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(data.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(data: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(data.as_ref(), 1).unwrap()
}

pub fn zip(entries: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, data) in entries {
        writer.start_file(*path, SimpleFileOptions::default()).unwrap();
        writer.write_all(data.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn tar(entries: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, data) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(data.as_ref().len() as u64);
        builder.append_data(&mut header, path, data.as_ref()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn logs(input: &[u8]) -> Vec<Log> {
    read(Cursor::new(input), &Rules::builtin())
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
        utf16(LOG, u16::to_le_bytes),
        utf16(LOG, u16::to_be_bytes),
        utf16(&marked, u16::to_le_bytes),
        gzip(utf16(&marked, u16::to_be_bytes)),
    ];
    for form in forms {
        assert_eq!(contents(&form), [format!(" (): {LOG}")]);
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
    let logs = read_stream(zip(&[("0_a.txt", "A")]).as_slice(), &Rules::builtin());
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
        "a (a): 2026-01-02T03:04:05Z \x1b[31mred\x1b[0m ^[[:alpha:]]\nno\ttimestamp\nwrapped\tby\ta terminal\n",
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

#[test]
fn opening_an_entry_that_is_not_there_fails() {
    for input in [zip(&[("a", "A")]), LOG.into()] {
        let result = open(Cursor::new(input), Some("b"), &mut Vec::new());
        assert!(matches!(result, Err(Error::NoSuchEntry)), "{result:?}");
    }
}
