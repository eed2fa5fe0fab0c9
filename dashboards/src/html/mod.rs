//! The report as one HTML file, with no script and nothing to fetch.

mod matrix;
mod parts;
mod strip;

use firstfault_report::{Family, Job, Report, Row, Standing, plural};

pub(crate) use self::parts::{class, document, inline, table};
use crate::{
    answer,
    description::{Body, Depth, Description, Fact, family, job, overview, rows, words, xfail},
    grid,
    phrase::{Phrase, code, dim, plain, sentence},
    safe,
    strip::Strip,
};

/// A report as a web page. Unless `all`, long lists end after a few hundred items, and say so.
pub fn report(report: &Report, all: bool) -> String {
    let page = Page { report, most: if all { usize::MAX } else { 200 } };
    let is_history = report.repository.is_some();

    let sections = [
        ("Health", report.health.as_ref().map(|it| answer::health(it).html_part()).unwrap_or_default()),
        ("Families", page.families()),
        ("Matrix", matrix::table(report, page.most)),
        ("Rows", if is_history { page.rows() } else { String::new() }),
        ("Xfails", if is_history { page.xfails() } else { String::new() }),
        ("Logs", if is_history { String::new() } else { page.jobs() }),
    ];
    let sections = || sections.iter().filter(|(_, body)| !body.is_empty());
    let links: String = sections().map(|(name, _)| format!("<a href=\"#{name}\">{name}</a>")).collect();
    let body: String =
        sections().map(|(name, body)| format!("<h2 id=\"{name}\">{name}</h2>\n{body}")).collect();
    let caveats: String =
        overview::caveats(report).iter().map(|it| format!("<p>{}</p>\n", inline(it))).collect();
    document(&overview::title(report), &overview::totals(report), &links, &caveats, &body)
}

struct Page<'a> {
    report: &'a Report,
    /// The longest that a list gets.
    most: usize,
}

impl Page<'_> {
    fn families(&self) -> String {
        let report = self.report;
        let listed = overview::families(report);
        if listed.is_empty() && report.repository.is_some() {
            return format!("<p>{}</p>\n", inline(&sentence(overview::nothing_found(report))));
        }
        let families = || listed.iter().copied().take(self.most);
        let line = |(rank, family): (usize, &Family)| {
            let title = format!("<a href=\"#family-{rank}\">{}</a>", safe::html(&family.title));
            let mut cells = family::cells(report, rank, family).map(|cell| inline(&cell));
            cells[2] = title + &inline(&family::state(family).unwrap_or_default());
            cells
        };
        let card = |(rank, family): (usize, &Family)| {
            let description = family::tell(report, family, Depth::Full);
            let body =
                format!("<div id=\"family-{rank}\">{}{}</div>", facts(&description), self.members(family));
            card(&(dim(format!("{} ", rank + 1)) + description.heading()), &body, rank == 0)
        };
        let part = |families: Vec<_>| {
            table("families", family::HEADINGS, families.iter().copied().map(line))
                + &families.into_iter().map(card).collect::<String>()
        };
        let is_folded = |(_, family): &(usize, &Family)| family.standing.is_some_and(Standing::is_folded);
        let has_pressing = !families().all(|it| is_folded(&it));
        let (folded, open): (Vec<_>, Vec<_>) = families().partition(|it| has_pressing && is_folded(it));
        let folded = match folded.len() {
            0 => String::new(),
            count => {
                let summary = format!("{}: fixed, or a branch's own", plural(count, "more family"));
                format!("<details><summary>{summary}</summary>\n{}</details>\n", part(folded))
            }
        };
        part(open) + &folded + &self.left_out(listed.len(), "family")
    }

    /// A family's newest jobs. For a cascade their strips line up, which shows whether it starts in one place.
    fn members(&self, family: &Family) -> String {
        let shown = self.most / 16;
        let jobs = family.members.iter().rev().filter_map(|&index| self.report.jobs.get(index));
        let line = |job: &Job| {
            let name = job.run.map(|_| code(&job.name)).unwrap_or_default();
            let picture = Strip::of(job).filter(|_| family.cascade).map(|strip| strip::small(&strip));
            let shown = picture.unwrap_or_else(|| inline(&job::gist(job).clip(200)));
            [inline(&job::attempt(self.report, job)), inline(&name), shown]
        };
        let count = family.members.len();
        let heading = match (count > shown, &self.report.repository) {
            (true, Some(_)) => format!("The newest {shown} of its {count} jobs"),
            (true, None) => format!("The last {shown} of its {count} jobs"),
            (false, _) => format!("Its {}", plural(count, "job")),
        };
        format!("<h3>{heading}</h3>{}", table("members", ["", "", ""], jobs.take(shown).map(line)))
    }

    fn rows(&self) -> String {
        let line = |(_, row): (usize, &Row)| rows::cells(row).map(|cell| inline(&cell));
        table("rows", rows::HEADINGS, grid::ranked_rows(self.report).into_iter().map(line))
    }

    /// Only the xfails that call for something to be done.
    fn xfails(&self) -> String {
        let entries = xfail::ranked(self.report)
            .into_iter()
            .map(|(row, xfail)| (&self.report.rows[row], &self.report.rows[row].expected_failures[xfail]));
        let entries: Vec<_> = entries.filter(|(_, xfail)| xfail.hides_oom || xfail.now_passes).collect();
        let lines = entries.iter().take(self.most).map(|(row, xfail)| {
            let example = self.report.jobs.get(xfail.example).and_then(|job| job.url.as_deref());
            let seen = plain(format!("{} of {}", xfail.xfailed, row.logs)).linked(example);
            [
                xfail::Standing::of(self.report, xfail).badge(),
                code(words::short_test(&xfail.test)),
                code(&row.name),
                seen,
                code(&xfail.reason),
            ]
            .map(|cell| inline(&cell))
        });
        table("xfails", ["status", "test", "row", "xfailed in", "reason"], lines)
            + &self.left_out(entries.len(), "xfail")
    }

    fn jobs(&self) -> String {
        let jobs = overview::jobs_by_interest(self.report).into_iter().take(self.most).enumerate();
        let cards = jobs.map(|(rank, (_, job))| {
            let description = job::tell(self.report, job, Depth::Full);
            let file = Some(job::short_name(job))
                .filter(|&file| file != job.name)
                .map(|file| plain(" ") + code(file));
            card(&(description.heading() + file), &facts(&description), rank == 0 || job.onset().is_some())
        });
        cards.collect::<String>() + &self.left_out(self.report.jobs.len(), "log")
    }

    fn left_out(&self, total: usize, noun: &str) -> String {
        match total.saturating_sub(self.most) {
            0 => String::new(),
            rest => format!(
                "<p class=\"dim\">Left out: {}. <code>--all</code> has everything.</p>\n",
                plural(rest, noun)
            ),
        }
    }
}

fn card(heading: &Phrase, body: &str, is_open: bool) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}><summary>{}</summary>\n{body}</details>\n", inline(heading))
}

fn facts(description: &Description) -> String {
    let fact = |fact: &Fact| match &fact.body {
        Body::Words(words) => format!("<dd>{}</dd>", inline(words)),
        Body::Strip(strip) => format!("<dd>{}</dd>", strip::large(strip)),
    };
    let paragraph = |(label, facts): (&str, &[Fact])| {
        format!("<dt>{label}</dt>{}\n", facts.iter().map(fact).collect::<String>())
    };
    format!("<dl>{}</dl>", description.paragraphs().map(paragraph).collect::<String>())
}
