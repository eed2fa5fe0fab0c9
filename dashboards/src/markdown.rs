//! The report in GitHub's Markdown, for a job summary, an issue or a bug report.

use firstfault_report::{Family, Report, Row, plural};

use crate::{
    phrase::{Phrase, Tone, code, join, plain},
    safe,
    story::{Body, Depth, Story, family, job, overview, rows},
};

/// How much Markdown to write.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to say everything, and not only the most important.
    pub all: bool,
    /// The most bytes to write, from about 100 up. What does not fit is left out, and the last line says so.
    pub max_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { all: false, max_bytes: usize::MAX }
    }
}

/// A report as Markdown.
pub fn report(report: &Report, options: Options) -> String {
    let (listed, told, depth) =
        if options.all { (usize::MAX, usize::MAX, Depth::Full) } else { (10, 3, Depth::Summary) };
    let mut page = Page::new(options.max_bytes);
    page.push(&format!(
        "## {}: {}\n",
        words_only(&overview::title(report)),
        inline(&overview::totals(report))
    ));
    for caveat in overview::caveats(report) {
        page.push(&format!("\n{}\n", inline(&caveat)));
    }
    let families = || report.families.iter().enumerate();
    if report.repository.is_some() || report.jobs.len() != 1 {
        let heading = table_heading(&family::HEADINGS);
        let lines = families().map(|(rank, family)| table_line(family::cells(report, rank, family)));
        page.list(&heading, lines, listed, "family");
    }
    if report.repository.is_some() || report.jobs.is_empty() {
        if report.families.is_empty() {
            page.push(&format!("\n{}\n", overview::nothing_found(report)));
        }
        let section =
            |(rank, family)| section(&format!("{}. ", rank + 1), &family::tell(report, family, depth));
        page.list("", families().map(section), told, "family's details");
        let heading = table_heading(&rows::HEADINGS);
        let line = |(_, row): (usize, &Row)| table_line(rows::cells(row));
        page.list(
            &format!("\n### Rows\n{heading}"),
            rows::ranked(report).into_iter().map(line),
            listed,
            "row",
        );
    } else {
        let jobs = overview::jobs_by_interest(report).into_iter();
        page.list("", jobs.map(|(_, job)| section("", &job::tell(report, job, depth))), listed, "log");
    }
    page.finish()
}

/// All that is known of one family, in at most `max_bytes`.
pub fn family(report: &Report, family: &Family, max_bytes: usize) -> String {
    let story = family::tell(report, family, Depth::Full);
    let mut page = Page::new(max_bytes);
    page.push(&heading("", &story));
    page.push(&format!(
        "{}\n\n",
        inline(&(plain("Family ") + code(&family.id) + " in " + overview::title(report)))
    ));
    page.list("", bullets(&story).into_iter(), usize::MAX, "point");
    page.finish()
}

/// Takes whole blocks for as long as they fit.
struct Page {
    text: String,
    room: usize,
    left_out: Vec<String>,
    is_cut: bool,
}

impl Page {
    /// Enough for the closing line.
    const RESERVE: usize = 160;

    fn new(max_bytes: usize) -> Self {
        Self {
            text: String::new(),
            room: max_bytes.saturating_sub(Self::RESERVE),
            left_out: Vec::new(),
            is_cut: false,
        }
    }

    fn push(&mut self, block: &str) -> bool {
        let fits = self.text.len() + block.len() <= self.room;
        self.text += if fits { block } else { "" };
        self.is_cut |= !fits;
        fits
    }

    fn list(
        &mut self,
        heading: &str,
        blocks: impl ExactSizeIterator<Item = String>,
        most: usize,
        noun: &str,
    ) {
        let total = blocks.len();
        let headings = std::iter::once(heading).chain(std::iter::repeat(""));
        let taken = headings
            .zip(blocks)
            .take(most)
            .take_while(|(heading, block)| self.push(&format!("{heading}{block}")));
        match (total - taken.count(), noun.strip_suffix("'s details")) {
            (0, _) => {}
            (rest, Some(noun)) => self.left_out.push(format!("the details of {}", plural(rest, noun))),
            (rest, None) => self.left_out.push(plural(rest, noun)),
        }
    }

    fn finish(self) -> String {
        let left_out =
            if self.left_out.is_empty() { "some text".to_owned() } else { self.left_out.join(", ") };
        match (self.is_cut, self.left_out.is_empty()) {
            (true, _) => format!("{}\n*Cut to fit. Left out: {left_out}.*\n", self.text),
            (_, false) => format!("{}\n*Left out: {left_out}. `--all` prints everything.*\n", self.text),
            _ => self.text,
        }
    }
}

pub(crate) fn table_heading(names: &[&str]) -> String {
    format!("\n| {} |\n|{}\n", names.join(" | "), "---|".repeat(names.len()))
}

pub(crate) fn table_line(cells: impl IntoIterator<Item = Phrase>) -> String {
    let cells: Vec<_> = cells.into_iter().map(|cell| safe::cell(&inline(&cell))).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn section(number: &str, story: &Story) -> String {
    format!("\n{}{}", heading(number, story), bullets(story).concat())
}

fn heading(number: &str, story: &Story) -> String {
    format!("### {number}{}\n\n", words_only(&join([story.badge.clone(), story.title.clone()], ": ")))
}

fn bullets(story: &Story) -> Vec<String> {
    const STRIP_WIDTH: usize = 80;
    let body = |body: &Body| match body {
        Body::Words(words) => format!("{}\n", inline(words)),
        Body::Strip(strip) => {
            let lines =
                strip.lines(STRIP_WIDTH).into_iter().map(|line| format!("  {}\n", line.text().trim_end()));
            format!("\n  ```text\n{}  ```\n", lines.collect::<String>())
        }
    };
    let bullet = |(label, facts): (&str, &[crate::story::Fact])| {
        let lead = |(nth, fact): (usize, &crate::story::Fact)| match (nth, &fact.body) {
            (0, Body::Words(_)) => format!(" {}", body(&fact.body)),
            (_, Body::Words(_)) => format!("  - {}", body(&fact.body)),
            (0, Body::Strip(_)) => body(&fact.body),
            (_, Body::Strip(_)) => body(&fact.body)[1..].to_owned(),
        };
        format!("- **{label}:**{}", facts.iter().enumerate().map(lead).collect::<String>())
    };
    story.paragraphs().map(bullet).collect()
}

pub(crate) fn inline(phrase: &Phrase) -> String {
    marked_up(phrase, true)
}

/// For a heading, which is bold already.
fn words_only(phrase: &Phrase) -> String {
    marked_up(phrase, false)
}

fn marked_up(phrase: &Phrase, has_emphasis: bool) -> String {
    let whole: Phrase = [phrase.clone()].into_iter().collect();
    let span = |span: &crate::phrase::Span| {
        let is_word = |c: char| c.is_alphanumeric();
        let text = match span.tone {
            Tone::Code => safe::code(&span.text),
            Tone::Strong if has_emphasis && span.text.starts_with(is_word) => {
                format!("**{}**", safe::prose(span.text.trim_end()))
            }
            _ => safe::prose(&span.text),
        };
        span.link.as_ref().map_or_else(|| text.clone(), |address| safe::link(&text, address))
    };
    whole.spans().iter().map(span).collect()
}
