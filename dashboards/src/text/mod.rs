//! The text report: the most important thing first, in one screenful unless all is asked for.

pub(crate) mod layout;
mod paint;

use std::ops::RangeInclusive;

use firstfault_report::{Job, Nature, Report, plural};

pub(crate) use self::paint::{painted, wants_color};
use crate::{
    description::{Body, Depth, Description, Fact, family, job, lookup, overview, rows, words},
    grid,
    phrase::{Phrase, code, dim, join, plain, spaces},
};

/// The most lines that a report takes by default, unless its first description alone needs more.
const SCREEN: usize = 50;
/// Below this width facts take two lines, so the families get the room of their trends and of the rows' table.
const NARROW: usize = 100;

/// How to set the text report.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The longest line, in columns.
    pub width: usize,
    /// Whether to use ANSI colours.
    pub color: bool,
    /// Whether to say everything, and not only a screenful.
    pub all: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { width: 110, color: false, all: false }
    }
}

impl Options {
    /// Takes the width from the terminal, and uses colour unless `NO_COLOR` or `TERM` forbids it.
    pub fn for_terminal(self) -> Self {
        const WIDEST: usize = 140;
        let columns = ratatui::crossterm::terminal::size().ok().map(|(columns, _)| usize::from(columns));
        let width = columns.filter(|&columns| columns > 0).map_or(self.width, |columns| columns.min(WIDEST));
        Self { width, color: wants_color(), ..self }
    }
}

/// A report as text.
pub fn report(report: &Report, options: Options) -> String {
    let mut page = Page { report, width: options.width.max(40), all: options.all, lines: Vec::new() };
    if report.repository.is_some() || report.jobs.len() != 1 {
        page.paragraph(overview::title(report) + "  " + overview::totals(report));
    }
    overview::caveats(report).into_iter().for_each(|caveat| page.paragraph(caveat));
    if report.repository.is_some() || report.jobs.is_empty() {
        page.history()
    } else {
        page.files()
    }
    page.lines.iter().map(|line| painted(line, options.color) + "\n").collect()
}

struct Page<'a> {
    report: &'a Report,
    width: usize,
    all: bool,
    lines: Vec<Phrase>,
}

impl Page<'_> {
    fn history(&mut self) {
        /// What the rows' table may take, and what it keeps when families need the room.
        const TABLE_LINES: RangeInclusive<usize> = 4..=10;
        let names = rows::short_names(self.report);
        let rows: Vec<_> = grid::ranked_rows(self.report)
            .into_iter()
            .map(|(index, row)| (names[index].as_str(), row))
            .collect();
        let width = self.width;
        let table = |count: usize| layout::row_table(&rows[..count], width);
        let fitting = |lines: usize| {
            (0..=rows.len().min(lines)).rfind(|&count| table(count).len() <= lines).unwrap_or(0)
        };
        if self.report.families.is_empty() {
            self.section(plain(overview::nothing_found(self.report)).wrap(width, usize::MAX));
        }
        let room_beside = |lines: &usize| self.room().saturating_sub(table(fitting(*lines)).len() + 1);
        let room = if width < NARROW { self.room() } else { room_beside(TABLE_LINES.start()) };
        let families = self.families(room, room_beside(TABLE_LINES.end()));
        let shown = if self.all {
            rows.len()
        } else {
            fitting(self.room().saturating_sub(1).min(*TABLE_LINES.end()))
        };
        if shown > 0 {
            self.section(table(shown));
        }
        self.left_out([(families, "family"), (rows.len() - shown, "row")]);
    }

    /// The descriptions of the jobs that have one, if they fit; and otherwise the families. Then a line for the rest.
    fn files(&mut self) {
        let jobs: Vec<_> = overview::jobs_by_interest(self.report).into_iter().map(|(_, job)| job).collect();
        if self.all {
            if jobs.len() > 1 {
                self.families(usize::MAX, usize::MAX);
            }
            return jobs.iter().for_each(|job| self.section(self.job(job, Depth::Full)));
        }
        let worth_telling =
            jobs.iter().take(SCREEN).take_while(|job| overview::has_description(job)).count().max(1);
        let descriptions: Vec<_> =
            jobs[..worth_telling].iter().map(|job| self.job(job, Depth::Summary)).collect();
        let (rest, families) = if worth_telling == 1 || height(&descriptions) <= self.room() {
            descriptions.into_iter().for_each(|description| self.section(description));
            (&jobs[worth_telling..], 0)
        } else {
            let room = self.room().saturating_sub(jobs.len().min(SCREEN / 4));
            (&jobs[..], self.families(room, room))
        };
        if !rest.is_empty() {
            let listed = rest.len().min(self.room().saturating_sub(1));
            self.section(self.job_list(&rest[..listed]));
            self.left_out([(families, "family"), (rest.len() - listed, "log")]);
        }
    }

    fn job(&self, job: &Job, depth: Depth) -> Vec<Phrase> {
        let description = job::tell(self.report, job, depth);
        self.description(description, Phrase::default(), 2, |description, width| {
            layout::facts(description, width, 3)
        })
    }

    /// Sums up the first family and gives a glance at the next few, within `room` lines. Then sums those up too,
    /// within `room_for_more`. Returns how many it left out.
    fn families(&mut self, room: usize, room_for_more: usize) -> usize {
        let total = self.report.families.len();
        if self.all {
            (0..total).for_each(|rank| self.section(self.family(rank, Depth::Full)));
            return 0;
        }
        let ranks = self.shortlist(room);
        // A summary is set off by a blank line, and glances are not.
        let block = |(nth, &rank): (usize, &usize), summaries: usize| match nth < summaries {
            true => [self.family(rank, Depth::Summary), vec![Phrase::default()]].concat(),
            false => self.family(rank, Depth::Glance),
        };
        let lines = |summaries| ranks.iter().enumerate().flat_map(move |it| block(it, summaries));
        let summaries = (2..=ranks.len()).take_while(|&count| lines(count).count() < room_for_more).last();
        let mut lines: Vec<_> = lines(summaries.unwrap_or(1)).collect();
        lines.pop_if(|line| line.is_empty());
        self.section(lines);
        total - ranks.len()
    }

    /// The ranks of the families that fit into `room` lines, with a summary of the first and a glance at the rest.
    fn shortlist(&self, room: usize) -> Vec<usize> {
        const MOST: usize = 8;
        let mut ranks = overview::pressing(self.report).into_iter().map(|(rank, _)| rank);
        let Some(first) = ranks.next() else { return Vec::new() };
        let mut others: Vec<_> = ranks.collect();
        // Background costs nothing and so ranks last, but a reader who does not hear of it will blame it for a cascade.
        let is_background = |&rank: &usize| self.report.families[rank].nature == Nature::Background;
        if let Some(at) =
            others.iter().position(is_background).filter(|_| self.report.families[first].cascade)
        {
            others[..=at].rotate_right(1);
        }
        let mut used = self.family(first, Depth::Summary).len() + 1;
        let fits = |&rank: &usize| {
            used += self.family(rank, Depth::Glance).len();
            used < room
        };
        let mut listed: Vec<_> =
            [first].into_iter().chain(others.into_iter().take_while(fits)).take(MOST).collect();
        listed.sort_unstable();
        listed
    }

    fn family(&self, rank: usize, depth: Depth) -> Vec<Phrase> {
        let family = &self.report.families[rank];
        let mut description = family::tell(self.report, family, depth);
        description.badge = join([plain((rank + 1).to_string()), description.badge], " ");
        let trend =
            if self.width < NARROW && !self.all { Phrase::default() } else { words::trend(&family.trend) };
        let margin = join([trend, dim(lookup::short_id(self.report, family))], "  ");
        self.description(description, plain(" ") + margin, 4, |description, width| match depth {
            Depth::Glance => layout::brief_facts(description, width),
            _ => layout::facts(description, width, 2),
        })
    }

    /// A heading of one line, with `margin` at its right, over the facts as `set` gives them, or else in full.
    fn description(
        &self,
        mut description: Description,
        margin: Phrase,
        indent: usize,
        set: impl Fn(&Description, usize) -> Vec<Phrase>,
    ) -> Vec<Phrase> {
        let room = self.width.saturating_sub(margin.width());
        if self.all && description.heading().width() > room {
            description
                .facts
                .insert(0, Fact { label: "title", body: Body::Words(description.title.clone()) });
        }
        let width = self.width - indent;
        let facts =
            if self.all { layout::facts(&description, width, usize::MAX) } else { set(&description, width) };
        let facts = facts.into_iter().map(|line| spaces(indent) + line);
        [description.heading().fit(room) + margin].into_iter().chain(facts).collect()
    }

    fn job_list(&self, jobs: &[&Job]) -> Vec<Phrase> {
        let name = |job: &Job| code(job::short_name(job));
        let widest =
            |part: &dyn Fn(&Job) -> Phrase| jobs.iter().map(|job| part(job).width()).max().unwrap_or(0);
        let (badges, names) = (widest(&job::badge), widest(&name).min(self.width / 3));
        let line = |job: &&Job| {
            job::badge(job).fit(badges + 2) + name(job).squeeze(names).fit(names + 2) + job::gist(job)
        };
        jobs.iter().map(line).map(|line| line.clip(self.width)).collect()
    }

    fn left_out(&mut self, counts: [(usize, &str); 2]) {
        if self.all || self.report.jobs.is_empty() {
            return;
        }
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts: String =
            counts.map(|(count, noun)| plural(count, &format!("more {noun}")) + ", ").collect();
        let words = dim(format!("Left out: {counts}details and evidence. --all prints everything."));
        self.section(words.wrap(self.width, usize::MAX));
    }

    /// The lines that remain before the closing ones.
    fn room(&self) -> usize {
        SCREEN.saturating_sub(self.lines.len() + 3)
    }

    fn paragraph(&mut self, words: Phrase) {
        self.lines.extend(words.wrap(self.width, usize::MAX));
    }

    fn section(&mut self, lines: Vec<Phrase>) {
        if !self.lines.is_empty() && !lines.is_empty() {
            self.lines.push(Phrase::default());
        }
        self.lines.extend(lines);
    }
}

fn height(sections: &[Vec<Phrase>]) -> usize {
    sections.iter().map(|lines| lines.len() + 1).sum()
}
