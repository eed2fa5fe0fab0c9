//! The JUnit reports that a job uploaded. They are read, searched and quoted as if they followed its log.

use std::io::{self, BufRead, Cursor};

use firstfault_engine::{Rules, input, log::Facts};

use super::{Result, error::IoContext, files, handle::Store, index::Part};

/// Opens the line before each report.
const HEADING: &str = "--- firstfault: the JUnit report ";

/// One XML file of an artifact.
#[derive(Debug)]
pub struct JunitReport {
    /// The artifact's name, and the file's in it.
    pub name: String,
    /// Its text.
    pub xml: Vec<u8>,
}

impl Store {
    /// Notes that a job's log shows an upload, which a fetch has yet to look into.
    pub fn owe_junit(&self, job: u64) -> Result<()> {
        self.mark(job, Part::Uploads)
    }

    /// The jobs whose uploads have not been looked into.
    pub fn owed_junit(&self) -> Vec<u64> {
        let files = self.index.files().into_iter();
        files
            .filter(|&(job, part)| part == Part::Uploads && self.index.has(job, Part::Log))
            .map(|it| it.0)
            .collect()
    }

    /// Keeps the reports that were found for a job, if any were, and settles the debt.
    pub fn save_junit(&self, job: u64, reports: &[JunitReport]) -> Result<()> {
        if !reports.is_empty() {
            let path = self.path(job, Part::Junit);
            let mut text = if self.log_ends_a_line(job)? { Vec::new() } else { vec![b'\n'] };
            for JunitReport { name, xml } in reports {
                let name = name.replace(char::is_control, " ");
                text.extend(
                    [HEADING.as_bytes(), name.as_bytes(), b"\n", xml.trim_ascii_end(), b"\n"].concat(),
                );
            }
            self.write_compressed(&path, &text)?;
            self.index.add(job, Part::Junit);
            self.discard(job, Part::Facts)?;
        }
        self.discard(job, Part::Uploads)
    }

    /// The text that follows a job's log. Without it, the log is still worth reading.
    pub(super) fn junit_text(&self, job: u64) -> Vec<u8> {
        let text =
            self.index.has(job, Part::Junit).then(|| files::read_compressed(&self.path(job, Part::Junit)));
        text.and_then(io::Result::ok).unwrap_or_default()
    }

    /// Adds to a log's facts what its reports say.
    pub(super) fn supplement(&self, job: u64, facts: &mut Facts, rules: &Rules) {
        let text = self.junit_text(job);
        let text = String::from_utf8_lossy(&text);
        let (mut lines_before, mut reports) = (facts.lines, Vec::new());
        for report in format!("\n{}", text.trim_start()).split(&format!("\n{HEADING}")).skip(1) {
            let xml = report.split_once('\n').map_or("", |(_, xml)| xml);
            let read = input::read(Cursor::new(xml), rules).into_iter().filter_map(|log| log.facts.ok());
            reports.extend(read.map(|facts| (lines_before + 1, facts)));
            lines_before += report.lines().count() as u64;
        }
        if !reports.is_empty() {
            let last = facts.lines;
            facts.truncations.push(format!(
                "The log lacks test names or errors, so the JUnit reports that the job uploaded were read too. \
                 Their lines are numbered on from the log's last, {last}."
            ));
            facts.supplement(reports);
        }
    }

    fn log_ends_a_line(&self, job: u64) -> Result<bool> {
        let (mut log, mut last) = (io::BufReader::new(self.own_log(job)?), b'\n');
        while let Some(&byte) = log.fill_buf().reading(&self.path(job, Part::Log))?.last() {
            last = byte;
            log.consume(log.buffer().len());
        }
        Ok(last == b'\n')
    }
}
