//! The report in GitHub's Markdown, for a job summary, an issue or a bug report.

use firstfault_report::{Family, Report, plural};

use crate::{
    answer,
    description::{Body, Depth, Description, Fact, family, job, overview, rows},
    grid,
    phrase::{Phrase, Span, Tone, code, join, plain},
    safe,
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
    /// How many families have a summary, and not only a glance.
    const SUMMED_UP: usize = 3;
    let (listed, depth) = if options.all { (usize::MAX, Depth::Full) } else { (10, Depth::Summary) };
    let mut page = Page::new(options.max_bytes);
    page.push(&format!(
        "## {}: {}\n",
        words_only(&overview::title(report)),
        inline(&overview::totals(report))
    ));
    for caveat in overview::caveats(report) {
        page.push(&format!("\n{}\n", inline(&caveat)));
    }
    if let Some(health) = report.health.as_ref().filter(|health| !health.weeks.is_empty()) {
        page.push(&answer::health(health).markdown_part());
    }
    let families = if options.all { overview::families(report) } else { overview::pressing(report) };
    let cells = families.iter().map(|&(rank, family)| family::cells(report, rank, family));
    page.table("", family::HEADINGS, cells.collect(), listed, "family");
    if report.repository.is_some() || report.jobs.is_empty() {
        if report.families.is_empty() {
            page.push(&format!("\n{}\n", overview::nothing_found(report)));
        }
        let section = |(rank, family)| {
            let depth = if options.all || rank < SUMMED_UP { depth } else { Depth::Glance };
            section(&format!("{}. ", rank + 1), &family::tell(report, family, depth))
        };
        page.list("", families.into_iter().map(section), listed, "family section");
        let cells = grid::ranked_rows(report).into_iter().map(|(_, row)| rows::cells(row));
        page.table("\n### Rows\n", rows::HEADINGS, cells.collect(), listed, "row");
    } else {
        let jobs = overview::jobs_by_interest(report).into_iter();
        page.list("", jobs.map(|(_, job)| section("", &job::tell(report, job, depth))), listed, "log");
    }
    page.finish()
}

/// All that is known of one family, in at most `max_bytes`.
pub fn family(report: &Report, family: &Family, max_bytes: usize) -> String {
    let description = family::tell(report, family, Depth::Full);
    let mut page = Page::new(max_bytes);
    page.push(&heading("", &description));
    page.push(&format!(
        "{}\n\n",
        inline(&(plain("Family ") + code(&family.id) + " in " + overview::title(report)))
    ));
    page.list("", bullets(&description).into_iter(), usize::MAX, "point");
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
        let rest = total - taken.count();
        self.left_out.extend((rest > 0).then(|| plural(rest, noun)));
    }

    /// A table without its empty columns.
    fn table<const N: usize>(
        &mut self,
        lead: &str,
        headings: [&str; N],
        lines: Vec<[Phrase; N]>,
        most: usize,
        noun: &str,
    ) {
        let filled: Vec<_> =
            (0..N).filter(|&column| lines.iter().any(|line| !line[column].is_empty())).collect();
        let names: Vec<_> = filled.iter().map(|&column| headings[column]).collect();
        let line = |cells: &[Phrase; N]| table_line(filled.iter().map(|&column| cells[column].clone()));
        self.list(&format!("{lead}{}", table_heading(&names)), lines.iter().map(line), most, noun);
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

fn section(number: &str, description: &Description) -> String {
    format!("\n{}{}", heading(number, description), bullets(description).concat())
}

fn heading(number: &str, description: &Description) -> String {
    format!(
        "### {number}{}\n\n",
        words_only(&join([description.badge.clone(), description.title.clone()], ": "))
    )
}

fn bullets(description: &Description) -> Vec<String> {
    const STRIP_WIDTH: usize = 80;
    // The first words go on the label's line, and whatever else has that label goes below.
    let fact = |(nth, fact): (usize, &Fact)| match &fact.body {
        Body::Words(words) if nth == 0 => format!(" {}", inline(words)),
        Body::Words(words) => format!("\n  - {}", inline(words)),
        Body::Strip(strip) => {
            let lines =
                strip.lines(STRIP_WIDTH).into_iter().map(|line| format!("  {}\n", line.trim_end().text()));
            format!("\n  ```text\n{}  ```", lines.collect::<String>())
        }
    };
    let bullet = |(label, facts): (&str, &[Fact])| {
        format!("- **{label}:**{}\n", facts.iter().enumerate().map(fact).collect::<String>())
    };
    description.paragraphs().map(bullet).collect()
}

pub(crate) fn inline(phrase: &Phrase) -> String {
    marked_up(phrase, true)
}

/// For a heading, which is bold already.
pub(crate) fn words_only(phrase: &Phrase) -> String {
    marked_up(phrase, false)
}

fn marked_up(phrase: &Phrase, has_emphasis: bool) -> String {
    let whole: Phrase = [phrase.clone()].into_iter().collect();
    let span = |span: &Span| {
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
    // Two code spans that touch would merge their fences, and let the text out.
    let append = |all: String, next: String| {
        let gap = if all.ends_with('`') && next.starts_with('`') { " " } else { "" };
        all + gap + &next
    };
    whole.spans().iter().map(span).fold(String::new(), append)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_spans_never_touch() {
        assert_eq!(inline(&(code("a") + "b`@c")), "`a` ``b`@c``");
    }
}
