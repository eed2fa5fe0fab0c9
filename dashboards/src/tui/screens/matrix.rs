//! Rows by runs, with a mark for each attempt of each job.

use std::{ops::Range, sync::Arc};

use ratatui::layout::Rect;

use super::{
    job::JobScreen,
    screen::{Effect, Hint, Screen, why_empty},
    subject::Subject,
};
use crate::{
    description::{Depth, job, rows},
    grid::{self, Attempt, Fate},
    phrase::{Phrase, code, dim, join, plain, spaces, strong},
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_bottom, take_left, take_top},
        keys::Action,
        list::List,
        model::{Filter, Model},
    },
};

/// The most attempts that a cell shows: its last ones.
const DEEPEST: usize = 8;

enum Line {
    Heading(Phrase),
    /// An index into the report's rows.
    Row(usize),
}

pub(super) struct Matrix {
    model: Arc<Model>,
    lines: List<Line>,
    filter: Filter,
    axis: Option<String>,
    /// The selected run and the leftmost one, as indexes into the report's.
    run: usize,
    first_run: usize,
    /// The screen's columns for each run that was drawn, for the mouse.
    columns: Vec<(usize, Range<u16>)>,
}

impl Matrix {
    /// Opens on the last failure of the most troubled row.
    pub fn new(model: &Arc<Model>) -> Self {
        let (lines, filter, axis, columns) = Default::default();
        let newest = model.report.runs.len().saturating_sub(1);
        let mut screen =
            Self { model: Arc::clone(model), lines, filter, axis, run: newest, first_run: newest, columns };
        screen.fill(None);
        screen.run = screen.row().and_then(|row| model.grid.failures(row).next_back()).unwrap_or(newest);
        screen
    }

    fn fill(&mut self, selected: Option<usize>) {
        let mut lines = Vec::new();
        for group in
            grid::groups(&self.model.report, self.axis.as_deref(), |row| self.filter.accepts([&*row.name]))
        {
            lines.extend(self.axis.as_ref().map(|axis| Line::Heading(rows::group_heading(axis, &group))));
            lines.extend(group.rows.into_iter().map(Line::Row));
        }
        self.lines.fill(lines, |line| matches!(line, Line::Row(row) if Some(*row) == selected));
        self.leave_heading(1);
    }

    /// A heading cannot be selected, so the selection moves on to the row beyond it.
    fn leave_heading(&mut self, direction: isize) {
        if matches!(self.lines.selected(), Some(Line::Heading(_))) {
            self.lines.act(Action::Lines(if direction < 0 && self.lines.cursor() > 0 { -1 } else { 1 }));
        }
    }

    fn row(&self) -> Option<usize> {
        match self.lines.selected()? {
            Line::Row(row) => Some(*row),
            Line::Heading(_) => None,
        }
    }

    fn cell(&self) -> &[Attempt] {
        self.row().map_or(&[], |row| self.model.grid.cell(row, self.run))
    }

    /// Scrolls sideways until the selected run is within `area`, and gives each run there its columns.
    fn place_runs(&mut self, area: Rect) {
        let depths = &self.model.grid.depths;
        let width = |run: usize| depths[run].min(DEEPEST) as u16 + 1;
        let leftmost = |last: usize| {
            let mut used = 0;
            let fits = |&run: &usize| {
                used += width(run);
                used <= area.width
            };
            (0..=last).rev().take_while(fits).last().unwrap_or(last)
        };
        self.first_run = self.first_run.clamp(leftmost(self.run), self.run).min(leftmost(depths.len() - 1));
        let mut x = area.x;
        let place = |run: usize| {
            x += width(run);
            (x <= area.right()).then(|| (run, x - width(run)..x - 1))
        };
        self.columns = (self.first_run..depths.len()).map_while(place).collect();
    }

    /// The runs' numbers, as many as fit.
    fn numbers(&self, left: u16) -> Phrase {
        let mut line = Phrase::default();
        for (run, columns) in &self.columns {
            let number = self.model.report.runs[*run].number.to_string();
            let (column, end) =
                (usize::from(columns.start - left), self.columns.last().map_or(0, |it| it.1.end - left));
            if let Some(gap) =
                column.checked_sub(line.width()).filter(|_| column + number.len() <= usize::from(end) + 1)
            {
                line = line + spaces(gap) + dim(number + " ");
            }
        }
        line.trim_end()
    }

    fn marks(&self, row: usize) -> Phrase {
        let cell = |(run, columns): &(usize, Range<u16>)| {
            let attempts = self.model.grid.cell(row, *run);
            let attempts = &attempts[attempts.len().saturating_sub(DEEPEST)..];
            attempts.iter().map(|attempt| attempt.fate.drawn()).collect::<Phrase>().fit(columns.len() + 1)
        };
        self.columns.iter().map(cell).collect()
    }

    fn draw_grid(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let model = Arc::clone(&self.model);
        let rows = &model.report.rows;
        let failed = |row: usize| format!("{}/{}", rows[row].failed, rows[row].jobs);
        let rate_width = (0..rows.len()).map(|row| failed(row).len()).max().unwrap_or(0).max("failed".len());
        let name_width = model.widest_row_name().min(usize::from(area.width) * 2 / 5);
        let whole = area;
        let mut labels = take_left(&mut area, name_width + rate_width + 4);
        self.place_runs(area);
        let heading = dim(" row").fit(name_width + 2) + dim("failed").right(rate_width);
        canvas.line(take_top(&mut labels, 1), heading);
        canvas.line(take_top(&mut area, 1), self.numbers(area.x));

        let shown = self.lines.scroll(Rect { y: area.y, height: area.height, ..whole });
        for (index, (label, cells)) in shown.zip(labels.rows().zip(area.rows())) {
            let row = match &self.lines.items()[index] {
                Line::Heading(heading) => {
                    canvas.line(inset(label.union(cells)), heading.clone());
                    continue;
                }
                Line::Row(row) => *row,
            };
            let is_selected = index == self.lines.cursor();
            let name = code(&model.row_names[row]).squeeze(name_width).fit(name_width + 1);
            canvas.line(
                label,
                plain(if is_selected { "›" } else { " " }) + name + dim(failed(row)).right(rate_width),
            );
            canvas.line(cells, self.marks(row));
            if let Some((_, columns)) = self.columns.iter().find(|(run, _)| is_selected && *run == self.run) {
                canvas.select(Rect { width: label.width.saturating_sub(2), ..label });
                canvas.select(Rect { x: columns.start, width: columns.len() as u16, ..cells });
            }
        }
    }

    /// The selected run, each attempt of the selected row in it, and the description of one if there is room.
    fn draw_cell(&self, canvas: &mut Canvas, mut area: Rect, row: usize) {
        let report = &self.model.report;
        let run = &report.runs[self.run];
        let place = dim(format!("run {} of {}", self.run + 1, report.runs.len()));
        canvas.rule(take_top(&mut area, 1), strong(&report.rows[row].name), place);
        canvas.line(inset(take_top(&mut area, 1)), rows::run(run));
        let attempt = |attempt: &Attempt| {
            let job = &report.jobs[attempt.job];
            let lead = attempt.fate.drawn() + plain(format!(" attempt {}  ", job.attempt.unwrap_or(1)));
            lead + job::badge(job) + "  " + job::cascade_outline(job).unwrap_or_else(|| job::gist(job))
        };
        let absent = self.cell().is_empty().then(|| dim("This row had no job in this run."));
        let attempts: Vec<_> = self.cell().iter().map(attempt).chain(absent).collect();
        canvas.lines(inset(take_top(&mut area, attempts.len())), attempts);

        if let Some(shown) = self.subject().as_ref().and_then(Subject::job).filter(|_| area.height > 4) {
            let mut description = job::tell(report, shown, Depth::Summary);
            description.facts.retain(|fact| fact.label != "run");
            canvas.rule(
                take_top(&mut area, 1),
                plain(format!("Attempt {}", shown.attempt.unwrap_or(1))),
                Phrase::default(),
            );
            canvas.lines(
                inset(area),
                layout::fitted_facts(&description, inset(area).width.into(), area.height.into()),
            );
        }
    }

    fn next_axis(&mut self) -> Effect {
        let axes = grid::axes(&self.model.report);
        let next =
            self.axis.as_ref().map_or(0, |axis| axes.iter().position(|it| it == axis).map_or(0, |at| at + 1));
        let news = match axes.get(next) {
            Some(axis) => format!("Grouped by {axis}, axis {} of {}.", next + 1, axes.len()),
            None if axes.is_empty() => "The rows' names have no axes to group by.".to_owned(),
            None => "Not grouped.".to_owned(),
        };
        self.axis = axes.get(next).map(|&axis| axis.to_owned());
        self.fill(self.row());
        Effect::Say(news)
    }

    fn next_failure(&mut self, step: isize) -> Option<Effect> {
        let mut runs = self.model.grid.failures(self.row()?);
        match if step > 0 { runs.find(|&run| run > self.run) } else { runs.rfind(|&run| run < self.run) } {
            Some(run) => self.run = run,
            None => {
                return Some(Effect::Say(format!(
                    "This row has no {} failure.",
                    if step > 0 { "later" } else { "earlier" }
                )));
            }
        }
        None
    }
}

impl Screen for Matrix {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let report = &self.model.report;
        let Some(row) = self.row().filter(|_| !report.runs.is_empty()) else {
            let otherwise =
                "The matrix needs a history of runs, and these are single logs. Press 3 for them.";
            return canvas.notice(area, why_empty(&self.model, !report.runs.is_empty(), otherwise));
        };
        let pane_height = usize::from(area.height).saturating_sub(self.lines.items().len() + 3).max(5);
        self.draw_cell(canvas, take_bottom(&mut area, pane_height), row);
        let legend = Fate::ALL.map(|fate| fate.drawn() + dim(format!(" {}", fate.name())));
        canvas.line(inset(take_bottom(&mut area, 1)), join(legend, "  "));
        self.draw_grid(canvas, area);
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        let (before, run) = (self.lines.cursor(), self.run);
        let mut opens = self.lines.act(action);
        self.leave_heading(self.lines.cursor() as isize - before as isize);
        match action {
            Action::Sideways(step) => {
                self.run = run.saturating_add_signed(step).min(self.model.report.runs.len().checked_sub(1)?)
            }
            Action::Match(step) => return self.next_failure(step),
            Action::Group => return Some(self.next_axis()),
            Action::Click(at) => {
                self.run =
                    self.columns.iter().find(|(_, columns)| (columns.start..=columns.end).contains(&at.x))?.0;
                opens &= self.run == run;
            }
            _ => {}
        }
        let subject = opens.then(|| self.subject())??;
        let row = self.row()?;
        let jobs = (0..self.model.report.runs.len()).flat_map(|run| self.model.grid.cell(row, run));
        JobScreen::open(subject, jobs.map(|attempt| attempt.job).collect(), None)
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("enter", "job"),
            ("a", "group by axis"),
            ("n N", "failure"),
            ("/", "filter"),
            ("o", "browser"),
            ("r", "refresh"),
        ]
    }

    /// The cell's first failure, or else its last attempt.
    fn subject(&self) -> Option<Subject> {
        let attempt = self.cell().iter().find(|attempt| attempt.fate.is_failure()).or(self.cell().last())?;
        Some(Subject::of_job(&self.model, attempt.job))
    }

    fn set_query(&mut self, query: &str) {
        self.filter = Filter::new(query);
        self.fill(self.row());
    }

    fn reload(&mut self, model: &Arc<Model>, _query: &str) {
        let (old, new) = (&self.model.report, &model.report);
        let row = self.row().and_then(|row| new.rows.iter().position(|it| it.id == old.rows[row].id));
        let run = old.runs.get(self.run).and_then(|run| new.runs.iter().position(|it| it.id == run.id));
        (self.run, self.model) = (run.unwrap_or(new.runs.len().saturating_sub(1)), Arc::clone(model));
        self.fill(row);
    }
}
