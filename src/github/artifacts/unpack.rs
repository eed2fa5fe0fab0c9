//! Takes the JUnit reports out of an artifact, which a pull request's author can fill with anything.

use std::io::{Cursor, Read};

use firstfault_engine::{Rules, input};
use firstfault_report::size;
use zip::ZipArchive;

use crate::store::JunitReport;

/// The most that is downloaded of one artifact, and the most XML that is unpacked from it.
pub(super) const MOST_PACKED: u64 = 20 << 20;
const MOST_UNPACKED: u64 = 64 << 20;

/// Why an artifact was left out. It follows the artifact's name in a sentence.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unusable {
    #[error("has expired")]
    Expired,
    #[error("is no longer listed")]
    Gone,
    #[error("is larger than {}", size(MOST_PACKED))]
    TooLarge,
    #[error("unpacks to more than {} of XML", size(MOST_UNPACKED))]
    TooMuchXml,
    #[error("is damaged ({0})")]
    Damaged(String),
    #[error("could not be fetched ({0})")]
    Refused(String),
}

/// An artifact is a zip, or one bare file.
pub(super) fn reports(name: &str, bytes: &[u8], rules: &Rules) -> Result<Vec<JunitReport>, Unusable> {
    let damaged = |error: &dyn std::fmt::Display| Unusable::Damaged(error.to_string());
    if !bytes.starts_with(b"PK") {
        let report = report(name.to_owned(), bytes, rules)?;
        let is_one_file = report.is_some() || name.contains('.');
        return if is_one_file { Ok(report.into_iter().collect()) } else { Err(damaged(&"it is no zip")) };
    }
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    let (mut reports, mut room) = (Vec::new(), MOST_UNPACKED);
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(|error| damaged(&error))?;
        let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if path.to_ascii_lowercase().ends_with(".xml") {
            let mut xml = Vec::new();
            entry.by_ref().take(room + 1).read_to_end(&mut xml).map_err(|error| damaged(&error))?;
            room = room.checked_sub(xml.len() as u64).ok_or(Unusable::TooMuchXml)?;
            reports.extend(report(format!("{name}/{path}"), &xml, rules)?);
        }
    }
    Ok(reports)
}

/// `None` for other XML, such as a report on coverage.
fn report(name: String, bytes: &[u8], rules: &Rules) -> Result<Option<JunitReport>, Unusable> {
    const HEAD: usize = 4096;
    // Without its zeros, UTF-16 can be recognised too.
    let head: Vec<_> = bytes.iter().copied().take(HEAD).filter(|byte| (1..0x80).contains(byte)).collect();
    if !head.trim_ascii_start().starts_with(b"<") || memchr::memmem::find(&head, b"<testsuite").is_none() {
        return Ok(None);
    }
    let mut xml = Vec::new();
    let facts = input::read(Cursor::new(bytes), rules).into_iter().map(|log| log.facts.map(drop));
    let read =
        facts.collect::<Result<(), _>>().and_then(|()| input::open(Cursor::new(bytes), None, &mut xml));
    read.map_err(|error| Unusable::Damaged(format!("{name}: {error}")))?;
    Ok(Some(JunitReport { name, xml }))
}
