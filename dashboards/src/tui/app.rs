//! The dashboard's state, and how keys and finished work change it.

use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    time::{Duration, Instant},
};

use firstfault_report::Report;
use ratatui::{
    buffer::Buffer,
    crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers},
};

use super::{
    Host,
    canvas::{Canvas, inset, take_bottom, take_top},
    chrome,
    keys::{self, Action, Topic},
    model::Model,
    screens::{self, Effect, Screen, Subject},
    work::{Update, Workers},
};
use crate::{
    markdown,
    phrase::{Phrase, Tone, dim, plain, strong, toned},
    safe, text,
};

/// What only the owner of the terminal can do.
pub(super) enum Request {
    Quit,
    Suspend,
    Copy(String),
}

/// A screen, with what has been typed after `/` on it.
struct Layer {
    screen: Box<dyn Screen>,
    query: String,
}

impl From<Box<dyn Screen>> for Layer {
    fn from(screen: Box<dyn Screen>) -> Self {
        Self { screen, query: String::new() }
    }
}

/// The dashboard, apart from the terminal: events go in, and it draws into a buffer.
pub struct Dashboard {
    model: Arc<Model>,
    tabs: [Layer; 5],
    tab: usize,
    /// The screens opened from the tab, with the visible one last.
    stack: Vec<Layer>,
    is_typing: bool,
    /// Shown until the next key.
    news: Option<Phrase>,
    /// The refresh or probe under way, and when it began.
    busy: Option<(String, Instant)>,
    color: bool,
    workers: Workers,
    inbox: Receiver<Update>,
    requests: Vec<Request>,
}

impl Dashboard {
    /// Opens on the families; or, where there is none or only one job, on the jobs.
    pub fn new(report: Report, host: impl Host) -> Self {
        const JOBS_TAB: usize = 2;
        let model = Arc::new(Model::new(report));
        let (updates, inbox) = mpsc::channel();
        let (jobs, families) = (model.report.jobs.len(), model.report.families.len());
        let mut dashboard = Self {
            tabs: screens::tabs(&model).map(Layer::from),
            tab: if jobs == 1 || jobs > 0 && families == 0 { JOBS_TAB } else { 0 },
            model,
            stack: Vec::new(),
            is_typing: false,
            news: None,
            busy: None,
            color: text::wants_color(),
            workers: Workers { host: Arc::new(host), updates, running: 0 },
            inbox,
            requests: Vec::new(),
        };
        if jobs == 1 {
            dashboard.act(Action::Open);
        }
        dashboard
    }

    /// Acts on a key or the mouse.
    pub fn handle(&mut self, event: &Event) {
        let action = match *event {
            Event::Key(key) if key.kind == KeyEventKind::Release => None,
            Event::Key(key) if self.is_typing => self.type_key(key),
            Event::Key(key) => keys::of_key(key),
            Event::Mouse(mouse) => keys::of_mouse(mouse),
            _ => None,
        };
        if let Some(action) = action {
            self.news = None;
            self.is_typing &= matches!(action, Action::Lines(_));
            self.act(action);
        }
    }

    /// Draws over the whole of an empty buffer.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let mut area = buffer.area;
        let canvas = &mut Canvas { buffer, color: self.color };
        if area.width < 50 || area.height < 14 {
            return canvas.notice(area, plain("Enlarge the terminal to 50 by 14, or press q."));
        }
        chrome::header(canvas, take_top(&mut area, 1), self.tab, &self.model.heading);
        let (bar, status) = (take_bottom(&mut area, 1), self.status());
        let is_typing = self.is_typing;
        let Layer { screen, query } = self.top();
        if is_typing {
            canvas.line(
                bar,
                strong(" /") + plain(query.as_str()) + "▏" + dim("  enter keeps it, esc drops it"),
            );
        } else {
            let lead =
                if query.is_empty() { Phrase::default() } else { toned(Tone::Warning, format!("/{query}")) };
            chrome::key_bar(canvas, bar, lead, screen.hints());
        }
        let status = status.map_or_else(Vec::new, |status| status.wrap(inset(area).width.into(), 3));
        canvas.lines(inset(take_bottom(&mut area, status.len())), status);
        screen.draw(canvas, area);
    }

    /// Waits for all the work that is going on in the background.
    pub fn finish_work(&mut self) {
        while self.workers.running > 0 {
            self.wait(Duration::MAX);
        }
    }

    pub(super) fn updates(&self) -> Sender<Update> {
        self.workers.updates.clone()
    }

    pub(super) fn requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    /// Takes in all the updates that are there once the first has come. Returns whether to draw again.
    pub(super) fn wait(&mut self, timeout: Duration) -> bool {
        let Ok(first) = self.inbox.recv_timeout(timeout) else { return self.busy.is_some() };
        let updates: Vec<_> = [first].into_iter().chain(self.inbox.try_iter()).collect();
        updates.into_iter().for_each(|update| self.update(update));
        true
    }

    fn update(&mut self, update: Update) {
        let news = match update {
            Update::Input(event) => return self.handle(&event),
            Update::Progress(words) => {
                return self.busy.iter_mut().for_each(|(shown, _)| *shown = format!("Refreshing: {words}"));
            }
            Update::Finished(model, news) => {
                self.busy = None;
                if let Some(model) = model {
                    self.model = model.into();
                    self.tabs.iter_mut().for_each(|tab| tab.screen.reload(&self.model, &tab.query));
                }
                Some(news)
            }
            Update::Done(news) => news,
            Update::NotCopied(text) => {
                self.requests.push(Request::Copy(text));
                Some(plain(
                    "Sent to the terminal's clipboard as Markdown. That needs a terminal with OSC 52.",
                ))
            }
        };
        self.workers.running -= 1;
        self.news = news.or(self.news.take());
    }

    fn top(&mut self) -> &mut Layer {
        self.stack.last_mut().unwrap_or(&mut self.tabs[self.tab])
    }

    fn status(&self) -> Option<Phrase> {
        const SPINNER: [&str; 4] = ["|", "/", "-", "\\"];
        let progress = self.busy.as_ref().map(|(words, since)| {
            let turn = (since.elapsed().as_millis() / 150) as usize % SPINNER.len();
            toned(Tone::Warning, format!("{} {words}", SPINNER[turn]))
        });
        self.news.clone().or(progress)
    }

    /// Edits the query. A key that means the same as ever, such as an arrow, is returned.
    fn type_key(&mut self, key: KeyEvent) -> Option<Action> {
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        let query = &mut self.top().query;
        match key.code {
            KeyCode::Char('u') if is_control => query.clear(),
            KeyCode::Char(c) if !is_control => query.push(c),
            KeyCode::Backspace => drop(query.pop()),
            KeyCode::Esc => query.clear(),
            KeyCode::Enter => {
                self.is_typing = false;
                return self.top().screen.searches().then_some(Action::Match(1));
            }
            _ => return keys::of_key(key),
        }
        self.is_typing = key.code != KeyCode::Esc;
        self.apply_query();
        None
    }

    fn apply_query(&mut self) {
        let Layer { screen, query } = self.top();
        screen.set_query(query);
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Quit => self.requests.push(Request::Quit),
            Action::Suspend => self.requests.push(Request::Suspend),
            Action::Tab(tab) => (self.tab, self.stack) = (tab, Vec::new()),
            Action::NextTab(step) => self
                .act(Action::Tab((self.tab + self.tabs.len()).wrapping_add_signed(step) % self.tabs.len())),
            Action::Click(at) if let Some(tab) = chrome::tab_at(at) => self.act(Action::Tab(tab)),
            Action::Back | Action::Help | Action::Details if self.top().screen.is_pager() => {
                drop(self.stack.pop())
            }
            Action::Back if self.top().query.is_empty() => drop(self.stack.pop()),
            Action::Back | Action::Query if !self.top().screen.is_pager() => {
                self.top().query.clear();
                self.apply_query();
                self.is_typing = action == Action::Query;
            }
            Action::Help => self.stack.push(screens::help(&self.model).into()),
            Action::Refresh | Action::Probe if self.busy.is_some() => {}
            Action::Refresh => {
                self.busy = Some(("Refreshing".to_owned(), Instant::now()));
                self.workers.refresh();
            }
            Action::Browse
            | Action::Ask(_)
            | Action::CopyBrief
            | Action::Copy
            | Action::Probe
            | Action::Details => {
                let subject = self.top().screen.subject();
                let done = subject.ok_or("Nothing is selected.").and_then(|it| self.act_on(&it, action));
                self.news = done.err().map(plain);
            }
            _ => match self.top().screen.act(action) {
                Some(Effect::Open(screen)) => {
                    screen.start(&mut self.workers);
                    self.stack.push(Layer::from(screen));
                }
                Some(Effect::Say(news)) => self.news = Some(plain(news)),
                None => {}
            },
        }
    }

    /// Does one of the things that any selected job or family allows, or says why not.
    fn act_on(&mut self, subject: &Subject, action: Action) -> Result<(), &'static str> {
        /// The most that GitHub takes in an issue.
        const ISSUE_BYTES: usize = 65_536;
        let report = &subject.model.report;
        let family = subject.family().ok_or("This job is in no family.");
        match action {
            Action::Browse => {
                let address = subject.job().and_then(|job| safe::web_address(job.url.as_ref()?));
                self.workers.browse(address.ok_or("This job has no web page.")?);
            }
            Action::Ask(topic) => {
                let question = subject.question(topic, self.top().screen.focus())?;
                let (screen, pending) = screens::AnswerScreen::awaiting(subject);
                self.workers.answer(Arc::clone(&subject.model), question, pending);
                self.stack.push(Layer::from(Box::new(screen) as Box<dyn Screen>));
            }
            Action::CopyBrief => {
                let question = subject.question(Topic::Brief, None)?;
                let otherwise = family.ok().map(|family| markdown::family(report, family, ISSUE_BYTES));
                self.workers.copy_brief(Arc::clone(&subject.model), question, otherwise);
            }
            Action::Copy => self.workers.copy(markdown::family(report, family?, ISSUE_BYTES)),
            Action::Probe => {
                let family = Some(family?).filter(|family| family.verdict.is_some());
                let family = family.ok_or("Only a GPU OOM has a verdict for a probe to confirm.")?;
                self.busy = Some((format!("Probing the GPU: {}", family.title), Instant::now()));
                self.workers.confirm(Arc::clone(&self.model), family.clone());
            }
            _ => self.stack.extend(screens::details(subject).map(Layer::from)),
        }
        Ok(())
    }
}
