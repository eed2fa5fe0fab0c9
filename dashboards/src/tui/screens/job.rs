//! One job: its strip, and below that its events and the evidence.

use firstfault_report::{Event, Family, Job, Role};
use ratatui::layout::Rect;

use super::{
    Focus,
    entry::{Entry, entries},
    log::Log,
    screen::{Effect, Hint, Screen},
    session,
    subject::Subject,
};
use crate::{
    description::{Depth, Description, event, job, words},
    phrase::{Phrase, code, dim, join, plain},
    strip::{Mark, Strip},
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_bottom, take_left, take_top},
        keys::Action,
        list::List,
        model::Filter,
    },
};

pub(super) struct JobScreen {
    subject: Subject,
    /// The jobs that left and right go through, as indexes into the report's.
    siblings: Vec<usize>,
    /// The line that it was opened for.
    wanted: Option<u64>,
    filter: Filter,
    list: List<Entry>,
    strip_area: Rect,
}

impl JobScreen {
    pub fn open(subject: Subject, siblings: Vec<usize>, wanted: Option<u64>) -> Option<Effect> {
        subject.job()?;
        let (filter, list, strip_area) = Default::default();
        let mut screen = Self { subject, siblings, wanted, filter, list, strip_area };
        screen.fill();
        Some(Effect::Open(Box::new(screen)))
    }

    /// Lists the entries, and selects the wanted line, or else the family's, or else the cause.
    fn fill(&mut self) {
        let Some(job) = self.subject.job() else { return };
        let family = self.subject.family.and_then(|_| self.subject.family());
        let line = self.wanted.or_else(|| line_of(family?, job)).or_else(|| job.cause.as_ref()?.line);
        let mut entries = entries(job, self.wanted);
        entries.retain(|entry| {
            let test = entry.event.and_then(|index| job.events[index].test.as_deref());
            self.filter.accepts([&entry.label.text(), &entry.text, test.unwrap_or("")])
        });
        let is_wanted = |entry: &Entry| line.is_some_and(|line| entry.is_at(line));
        let has_event = entries.iter().any(|entry| is_wanted(entry) && entry.event.is_some());
        self.list.fill(entries, |entry| is_wanted(entry) && entry.event.is_some() == has_event);
    }

    fn place_among_siblings(&self) -> Option<usize> {
        self.siblings.iter().position(|&job| job == self.subject.job)
    }

    fn event<'a>(&self, job: &'a Job) -> Option<&'a Event> {
        job.events.get(self.list.selected()?.event?)
    }

    fn draw_heading(&self, canvas: &mut Canvas, area: &mut Rect, job: &Job, description: &Description) {
        let place = self.place_among_siblings().filter(|_| self.siblings.len() > 1);
        let place = place.map(|index| dim(format!("← job {} of {} →", index + 1, self.siblings.len())));
        canvas.rule(take_top(area, 1), description.heading(), place.unwrap_or_default());
        let origin = job.run.map(|_| job::origin(&self.subject.model.report, job));
        let file = Some(job::short_name(job)).filter(|&file| file != job.name).map(code);
        let results = job.sessions.last().map(job::results);
        let about = join([origin, file, results].into_iter().flatten(), ". ");
        let width = usize::from(inset(*area).width);
        let cause = job.cause.as_ref().map(|_| dim("cause, ")).unwrap_or_default() + job::cause(job);
        let lines = [(about, 1), (cause, 2)].into_iter().filter(|(words, _)| !words.is_empty());
        let lines: Vec<_> = lines.flat_map(|(words, most)| words.wrap(width, most)).collect();
        canvas.lines(inset(take_top(area, lines.len())), lines);
    }

    fn draw_strip(&mut self, canvas: &mut Canvas, area: &mut Rect, job: &Job) {
        let event = self.event(job).filter(|event| event.percent.is_some());
        let Some(strip) = event.map(|event| Strip::of_session(job, event.session)).or_else(|| Strip::of(job))
        else {
            return;
        };
        let (margin, height) = (u16::from(area.height >= 30), usize::from(area.height / 9).min(5));
        let lines =
            session::lines(&strip, inset(*area).width.into(), height, event.and_then(|event| event.percent));
        take_top(area, margin);
        self.strip_area = inset(take_top(area, lines.len()));
        canvas.lines(self.strip_area, lines);
    }

    fn draw_list(&mut self, canvas: &mut Canvas, mut area: Rect, job: &Job) {
        canvas.rule(take_top(&mut area, 1), plain("Evidence and events"), self.list.position());
        if self.list.items().is_empty() {
            return canvas.notice(area, dim("Nothing to list. Press enter for the log."));
        }
        let digits = self.list.items().iter().map(|entry| entry.line).max().unwrap_or(0).to_string().len();
        let room = usize::from(area.width).saturating_sub(digits + 21);
        self.list.draw(canvas, area, |entry| {
            let event = entry.event.map(|index| &job.events[index]);
            let percent = event.and_then(|event| event.percent).map(|percent| plain(format!("{percent}%")));
            let what = match event.and_then(|event| Some((event, event.test.as_deref()?))) {
                Some((event, test)) => {
                    let outcome = dim(format!("  {}", event::outcome(event)));
                    let width = room.saturating_sub(outcome.width());
                    words::fitted_test(test, width, Phrase::squeeze).fit(width) + outcome
                }
                None => code(entry.text.trim()),
            };
            let line = dim(entry.line.to_string()).right(digits + 1);
            entry.label.clone().fit(12) + percent.unwrap_or_default().right(5) + line + "  " + what
        });
    }

    /// The selected entry in full, and then the job's description without what is on the screen already.
    fn draw_pane(
        &self,
        canvas: &mut Canvas,
        mut area: Rect,
        job: &Job,
        mut description: Description,
        is_roomy: bool,
    ) {
        let selected = match (self.event(job), self.list.selected()) {
            (Some(event), _) => event::facts(event),
            (_, Some(entry)) => event::quote_facts(entry.line, &entry.text),
            _ => Vec::new(),
        };
        let selected = Description { facts: selected, ..description.clone() };
        let told = self.event(job).and_then(Mark::of).filter(|&mark| mark >= Mark::Death).map(Mark::name);
        description.facts.retain(|fact| match fact.label {
            "mechanism" | "remedy" | "to settle" => true,
            "file" | "run" | "cause" | "test" | "session" | "results" | "evidence" => false,
            label => is_roomy && Some(label) != told,
        });
        let share = if description.facts.is_empty() { area.height } else { area.height / 2 };
        draw_facts(canvas, &mut area, share, "Selected", &selected);
        let rest = area.height;
        draw_facts(canvas, &mut area, rest, "Diagnosis", &description);
    }

    /// Selects the event nearest to a column of the strip.
    fn point(&mut self, column: u16) -> Option<()> {
        let job = self.subject.job()?;
        let percent = (u32::from(column - self.strip_area.x) * 101 / u32::from(self.strip_area.width)) as u8;
        let session = self.event(job).or(job.onset()).map(|event| event.session);
        let distance = |(index, entry): (usize, &Entry)| {
            let event =
                job.events.get(entry.event?).filter(|event| session.is_none_or(|it| it == event.session))?;
            Some((event.percent?.abs_diff(percent), index))
        };
        let (_, nearest) = self.list.items().iter().enumerate().filter_map(distance).min()?;
        self.list.select(nearest);
        Some(())
    }
}

/// Draws a description's facts under a title, in at most `height` lines from the top of `area`.
fn draw_facts(canvas: &mut Canvas, area: &mut Rect, height: u16, title: &str, description: &Description) {
    if !description.facts.is_empty() {
        let lines =
            layout::fitted_facts(description, inset(*area).width.into(), height.saturating_sub(1).into());
        canvas.rule(take_top(area, 1), plain(title), Phrase::default());
        canvas.lines(inset(take_top(area, lines.len())), lines);
    }
}

/// Where a family shows in one of its jobs.
fn line_of(family: &Family, job: &Job) -> Option<u64> {
    let is_its = |event: &&Event| match &event.test {
        _ if family.cascade => event.role == Role::Onset,
        Some(test) => event.kind == family.kind && family.tests.iter().any(|its| **its == **test),
        None => false,
    };
    job.events.iter().find(is_its).map(|event| event.line)
}

impl Screen for JobScreen {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let subject = self.subject.clone();
        let Some(job) = subject.job() else { return };
        let description = job::tell(&subject.model.report, job, Depth::Summary);
        self.draw_heading(canvas, &mut area, job, &description);
        self.draw_strip(canvas, &mut area, job);
        let Rect { width, height, .. } = area;
        if width >= 140 {
            self.draw_list(canvas, take_left(&mut area, width / 2), job);
            take_left(&mut area, 1);
            self.draw_pane(canvas, area, job, description, true);
        } else {
            let list = (self.list.items().len().max(3) + 1).min(usize::from(height) * 9 / 20);
            let pane = take_bottom(&mut area, usize::from(height) - list);
            self.draw_list(canvas, area, job);
            self.draw_pane(canvas, pane, job, description, pane.height >= 16);
        }
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Sideways(step) => {
                let place =
                    self.place_among_siblings()?.saturating_add_signed(step).min(self.siblings.len() - 1);
                if std::mem::replace(&mut self.subject.job, self.siblings[place]) != self.subject.job {
                    self.wanted = None;
                    self.fill();
                }
            }
            Action::Click(at) if self.strip_area.contains(at) => self.point(at.x)?,
            _ if self.list.act(action) => {
                let line = self.list.selected().map(|entry| entry.line);
                return Log::open(self.subject.clone(), line);
            }
            _ => {}
        }
        None
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("enter", "log"),
            ("esc", "back"),
            ("t", "test"),
            ("d", "diff"),
            ("s", "search"),
            ("y", "copy"),
            ("←→", "other jobs"),
            ("space", "details"),
            ("o", "browser"),
            ("/", "filter"),
        ]
    }

    fn subject(&self) -> Option<Subject> {
        Some(self.subject.clone())
    }

    fn focus(&self) -> Option<Focus> {
        self.event(self.subject.job()?).map(Focus::of)
    }

    fn set_query(&mut self, query: &str) {
        self.filter = Filter::new(query);
        self.fill();
    }
}
