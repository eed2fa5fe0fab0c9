//! Runs the host's slow calls on threads of their own.

use std::{
    sync::{Arc, OnceLock, mpsc::Sender},
    thread,
};

use firstfault_report::{Family, Report, plural};
use ratatui::crossterm::event::Event;

use super::{Host, HostError, Question, log_text::LogText, model::Model};
use crate::{
    answer::{BRIEF_BYTES, Sheet},
    description::family,
    markdown,
    phrase::{Phrase, Tone, plain, toned},
};

/// A log, or why it could not be read, once its thread is done.
pub(super) type PendingLog = Arc<OnceLock<Result<LogText, String>>>;

/// The same for an answer.
pub(super) type PendingAnswer = Arc<OnceLock<Result<Sheet, String>>>;

/// What wakes the dashboard.
pub(super) enum Update {
    Input(Event),
    Progress(String),
    /// A refresh or a probe has ended, with what to tell the user.
    Finished(Option<Box<Model>>, Phrase),
    /// A lesser task has.
    Done(Option<Phrase>),
    /// The desktop has no clipboard, so this text is for the terminal's.
    NotCopied(String),
}

pub(super) struct Workers {
    pub host: Arc<dyn Host>,
    pub updates: Sender<Update>,
    /// Tasks that have not yet reported their end.
    pub running: usize,
}

impl Workers {
    pub fn load_log(&mut self, model: Arc<Model>, job: usize, log: PendingLog) {
        self.spawn(move |host, _| {
            let mut text = LogText::default();
            let read = host.log(&model.report.jobs[job], &mut text);
            log.get_or_init(|| read.map(|()| text.finish()).map_err(|error| error.to_string()));
            Update::Done(None)
        });
    }

    pub fn refresh(&mut self) {
        self.spawn(|host, updates| {
            let updates = updates.clone();
            let progress = move |words: &str| drop(updates.send(Update::Progress(words.to_owned())));
            finished(host.refresh(Box::new(progress)).map(|report| {
                let news = plain(format!("Refreshed: {}.", plural(report.jobs.len(), "job")));
                let gap = report.coverage.gaps.first().filter(|_| report.coverage.partial);
                let news = news + gap.map(|gap| toned(Tone::Warning, format!(" {gap}")));
                (report, news)
            }))
        });
    }

    pub fn confirm(&mut self, current: Arc<Model>, family: Family) {
        self.spawn(move |host, _| {
            finished(host.confirm(&family).map(|mut probe| {
                let news = plain("Probe ") + family::answer(&probe) + ": " + plain(&probe.summary);
                let mut report = current.report.clone();
                probe.family = Some(family.id);
                report.probes.push(probe);
                (report, news)
            }))
        });
    }

    pub fn browse(&mut self, address: String) {
        self.spawn(move |host, _| {
            Update::Done(Some(match host.browse(&address) {
                Ok(()) => plain(format!("Opened {address}")),
                Err(error) => failure(&error) + plain(format!(" {address}")),
            }))
        });
    }

    pub fn answer(&mut self, model: Arc<Model>, question: Question, answer: PendingAnswer) {
        self.spawn(move |host, _| {
            answer.get_or_init(|| host.answer(&model.report, &question).map_err(|error| error.to_string()));
            Update::Done(None)
        });
    }

    pub fn copy(&mut self, text: String) {
        self.spawn(move |host, _| copied(host, text, "Copied the family as Markdown."));
    }

    /// Where the host has no brief to give, the family's description is copied.
    pub fn copy_brief(&mut self, model: Arc<Model>, question: Question, family: Option<String>) {
        let options = markdown::Options { all: true, max_bytes: BRIEF_BYTES };
        self.spawn(move |host, _| match (host.answer(&model.report, &question), family) {
            (Ok(brief), _) => copied(host, brief.markdown(options), "Copied the brief as Markdown."),
            (Err(error), Some(text)) => copied(host, text, &format!("Copied only the family: {error}.")),
            (Err(error), None) => Update::Done(Some(failure(&error))),
        });
    }

    fn spawn(&mut self, task: impl FnOnce(&dyn Host, &Sender<Update>) -> Update + Send + 'static) {
        let (host, updates) = (Arc::clone(&self.host), self.updates.clone());
        self.running += 1;
        // If the dashboard has closed meanwhile, nobody wants the result.
        thread::spawn(move || drop(updates.send(task(&*host, &updates))));
    }
}

fn copied(host: &dyn Host, text: String, news: &str) -> Update {
    match host.copy(&text) {
        Ok(()) => Update::Done(Some(plain(news))),
        Err(_) => Update::NotCopied(text),
    }
}

fn finished(result: Result<(Report, Phrase), HostError>) -> Update {
    match result {
        Ok((report, news)) => Update::Finished(Some(Box::new(Model::new(report))), news),
        Err(error) => Update::Finished(None, failure(&error)),
    }
}

fn failure(error: &HostError) -> Phrase {
    toned(Tone::Bad, "error:") + plain(format!(" {error}"))
}
