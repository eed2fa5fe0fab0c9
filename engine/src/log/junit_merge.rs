//! Fills in what a log lacks of its tests, from the JUnit reports that its job uploaded.

use firstfault_report::Status;

use super::{
    facts::{Facts, Purpose, Session, TestResult},
    test_order::Turnout,
};

impl Facts {
    /// Whether a JUnit report could tell more: the log shows no session, or one that lacks names or errors.
    #[doc(hidden)]
    pub fn lacks_tests(&self) -> bool {
        self.sessions.is_empty() || self.sessions.iter().any(is_lacking)
    }

    /// Takes in the facts of JUnit reports. Each comes with the number of lines that go before it, since its
    /// errors are cited as if it followed the log. What the log itself says is kept.
    #[doc(hidden)]
    pub fn supplement(&mut self, reports: impl IntoIterator<Item = (u64, Facts)>) {
        let reports = reports.into_iter().flat_map(|(offset, facts)| {
            facts.sessions.into_iter().map(move |session| moved_down(session, offset))
        });
        if self.sessions.is_empty() {
            return self.adopt(reports.collect());
        }
        let mut is_taken = vec![false; self.sessions.len()];
        for report in reports {
            let likeness = |index: usize| likeness(&self.sessions[index], &report);
            let twin = (0..is_taken.len())
                .filter(|&it| !is_taken[it] && likeness(it) > 0)
                .max_by_key(|&it| (likeness(it), self.sessions[it].finished));
            if let Some(index) = twin {
                is_taken[index] = true;
                complete(&mut self.sessions[index], report);
            }
        }
    }

    /// Makes them sessions of a log whose runner was not understood. One with failures is of the step that failed.
    fn adopt(&mut self, mut reports: Vec<Session>) {
        let failed =
            self.steps.iter().filter(|step| step.failed()).min_by_key(|it| it.purpose != Purpose::Test);
        for session in &mut reports {
            let step = failed.or(self.steps.last()).filter(|_| failures(session).next().is_some());
            let (line, end_line) =
                step.map_or((self.lines, self.lines), |it| (it.line, it.end_line.max(it.line)));
            (session.line, session.end_line, session.last_pass) = (line, end_line, 0);
            session.results.iter_mut().for_each(|result| result.line = end_line);
        }
        self.sessions = reports;
    }
}

fn is_lacking(session: &Session) -> bool {
    let is_whole =
        |result: &&TestResult| result.test.is_some() && result.error.as_ref().is_some_and(|it| !it.cut);
    let told = failures(session).filter(is_whole).count();
    let counted =
        (session.counts.failed.saturating_add(session.counts.errors) as usize).max(failures(session).count());
    !session.finished || told < counted || !names_passes(session)
}

fn names_passes(session: &Session) -> bool {
    session.counts.passed == 0 || session.order.iter().any(|reached| reached.turnout == Turnout::Passed)
}

fn failures(session: &Session) -> impl Iterator<Item = &TestResult> {
    session.results.iter().filter(|result| result.status.is_failure())
}

fn moved_down(mut report: Session, offset: u64) -> Session {
    for result in &mut report.results {
        (result.report, result.since, result.status_text) = (None, None, None);
        if let Some(error) = &mut result.error {
            error.line += offset;
            error.call.iter_mut().for_each(|call| call.1.line += offset);
        }
    }
    report
}

/// How surely a report is of a session, or 0 if it is of another.
fn likeness(session: &Session, report: &Session) -> u32 {
    let has = |name: &str| report.order.iter().any(|reached| reached.test == name);
    let named = session.order.iter().map(|it| it.test).next();
    let shares_a_name =
        named.or_else(|| failures(session).find_map(|it| it.test.as_deref())).is_some_and(has);
    let size = report.order.iter().count() as u32;
    let is_as_large =
        session.planned == Some(size) || session.finished && session.reached() == report.reached();
    let fails_alike =
        session.finished && failures(report).count() as u32 == session.counts.failed + session.counts.errors;
    let mut logged = failures(session).filter(|it| it.test.is_some() && it.status != Status::Died);
    let has_its_failures = logged.all(|own| failures(report).any(|it| it.test == own.test));
    let shows_nothing = !session.finished && session.order.is_empty() && session.planned.is_none();
    match (shares_a_name || is_as_large, session.finished) {
        (true, true) if !fails_alike => 0,
        (true, false) if !has_its_failures => 0,
        (true, _) => 2 + u32::from(shares_a_name) + u32::from(is_as_large),
        (false, _) => shows_nothing.into(),
    }
}

fn complete(session: &mut Session, report: Session) {
    if !is_lacking(session) {
        return;
    }
    // A report is written when its session ends, so it was only the output that stopped.
    if report.finished && !session.finished {
        session.results.retain(|result| result.status != Status::Died || result.error.is_some());
        (session.finished, session.counts) = (true, report.counts);
        session.planned = session.planned.or(report.planned);
        session.order = report.order;
    } else if !names_passes(session) {
        session.order = report.order;
    }
    let mut spare: Vec<_> = report.results.into_iter().map(Some).collect();
    // Named results choose first, and then the nth without a name takes the nth that is left of its status.
    for by_name in [true, false] {
        for result in session.results.iter_mut().filter(|result| result.test.is_some() == by_name) {
            let is_its = |it: &TestResult| it.status == result.status && (!by_name || it.test == result.test);
            let Some(told) = spare.iter_mut().find_map(|it| it.take_if(|it| is_its(it))) else { continue };
            (result.test, result.phase) = (told.test, result.phase.or(told.phase));
            if told.error.is_some() && result.error.as_ref().is_none_or(|error| error.cut) {
                result.error = told.error;
            }
        }
    }
    // With as many failures in the log, those left are the same ones under other names.
    let counted = session.counts.failed.saturating_add(session.counts.errors) as usize;
    if failures(session).count() < counted {
        let line = session.end_line;
        session.results.extend(spare.into_iter().flatten().map(|result| TestResult { line, ..result }));
    }
}
