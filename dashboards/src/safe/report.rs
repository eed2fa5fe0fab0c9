//! Masks the credentials in a whole report.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use firstfault_report::{Event, Family, Job, Platform, Report, Row, Verdict};

use super::masked;

/// Masks a report's quotes and names, before a drawing takes them apart.
///
/// No output relies on this list of fields: each masks whatever text it writes.
pub fn mask(report: &mut Report) {
    let mut shared = SharedTexts::default();
    report.jobs.iter_mut().for_each(|each| job(each, &mut shared));
    report.families.iter_mut().for_each(family);
    report.rows.iter_mut().for_each(row);
    report.runs.iter_mut().for_each(|run| text(&mut run.title));
    report.coverage.gaps.iter_mut().for_each(text);
}

fn text(text: &mut String) {
    if let Cow::Owned(clean) = masked(text) {
        *text = clean;
    }
}

fn job(job: &mut Job, shared: &mut SharedTexts) {
    [&mut job.name, &mut job.row]
        .into_iter()
        .chain(&mut job.source)
        .chain(&mut job.explanation)
        .for_each(text);
    if let Some(cause) = &mut job.cause {
        cause.test.iter_mut().chain(&mut cause.process).chain([&mut cause.text]).for_each(text);
    }
    for link in &mut job.chain {
        link.test
            .iter_mut()
            .chain(&mut link.process)
            .chain(&mut link.peers)
            .chain([&mut link.text])
            .for_each(text);
    }
    let Platform { os, gpu, driver, driver_mode, runner, image } = &mut job.platform;
    [os, gpu, driver, driver_mode, runner, image].into_iter().flatten().for_each(text);
    job.cascades.iter_mut().flat_map(|cascade| &mut cascade.verdict).for_each(verdict);
    job.notes.iter_mut().for_each(|note| text(&mut note.text));
    job.verdict.iter_mut().for_each(verdict);
    job.events.iter_mut().for_each(|each| event(each, shared));
}

fn event(event: &mut Event, shared: &mut SharedTexts) {
    let message = event.message.as_mut().map(|message| &mut message.text);
    event.test.iter_mut().chain(&mut event.process).chain(message).for_each(|text| shared.mask(text));
    if event.frames.iter().any(|frame| masked(frame) != **frame) {
        event.frames = event.frames.iter().map(|frame| masked(frame).into()).collect();
    }
}

fn verdict(verdict: &mut Verdict) {
    text(&mut verdict.summary);
    verdict.evidence.iter_mut().for_each(|quote| text(&mut quote.text));
}

fn family(family: &mut Family) {
    [&mut family.title, &mut family.reason]
        .into_iter()
        .chain(&mut family.tests)
        .chain(&mut family.rows)
        .chain(&mut family.state_reason)
        .chain(&mut family.suspects_basis)
        .chain(&mut family.began_with)
        .chain(family.runner.iter_mut().map(|runner| &mut runner.name))
        .chain(family.commits.iter_mut().map(|commit| &mut commit.title))
        .chain(family.environment.iter_mut().flat_map(|it| [&mut it.name, &mut it.from, &mut it.to]))
        .chain(family.explained_by.iter_mut().map(|axis| &mut axis.value))
        .chain(family.suspects.iter_mut().flat_map(|suspect| [&mut suspect.test, &mut suspect.reason]))
        .for_each(text);
    family.verdict.iter_mut().for_each(verdict);
}

fn row(row: &mut Row) {
    [&mut row.id, &mut row.name]
        .into_iter()
        .chain(row.axes.iter_mut().map(|axis| &mut axis.value))
        .chain(row.onsets.iter_mut().map(|onset| &mut onset.test))
        .chain(row.expected_failures.iter_mut().flat_map(|xfail| [&mut xfail.test, &mut xfail.reason]))
        .for_each(text);
}

/// Texts that many events share, by address, so that each is searched once. The original is kept beside its
/// masked form so that its address is not used again.
#[derive(Default)]
struct SharedTexts(HashMap<*const u8, [Arc<str>; 2]>);

impl SharedTexts {
    fn mask(&mut self, text: &mut Arc<str>) {
        let clean = |text: &Arc<str>| match masked(text) {
            Cow::Borrowed(_) => Arc::clone(text),
            Cow::Owned(clean) => clean.into(),
        };
        *text = if Arc::strong_count(text) == 1 {
            clean(text)
        } else {
            Arc::clone(&self.0.entry(text.as_ptr()).or_insert_with(|| [Arc::clone(text), clean(text)])[1])
        };
    }
}
