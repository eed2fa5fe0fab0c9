//! What is new, worse or fixed since the last report was published.

use firstfault_dashboards::safe;
use firstfault_report::{Family, Nature, Rate, Report, Rise, Scope, State, plural};
use jiff::Timestamp;

use crate::store::{Seen, Snapshot};

/// The families that are followed, by priority. Their snapshot has to fit into the issue.
const FOLLOWED: usize = 400;

/// The most changes that are listed.
const LISTED: usize = 20;

/// How a family has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    New,
    Worse,
    Fixed,
    Silenced,
}

/// A report, compared with the one published before.
#[derive(Debug)]
pub struct News<'a> {
    /// What to compare the next report with.
    pub snapshot: Snapshot,
    /// When the one before was published, if there was one.
    since: Option<Timestamp>,
    /// Each with the counts behind it.
    changes: Vec<(Change, &'a Family, String)>,
}

impl<'a> News<'a> {
    /// Compares a report with a snapshot. Without one, every family is new.
    pub fn since(before: Option<&Snapshot>, report: &'a Report, now: Timestamp) -> Self {
        let mut snapshot = Snapshot { at: now, ..Snapshot::default() };
        let mut changes = Vec::new();
        // A branch's own mistakes are no news to the maintainers.
        let shared = report.families.iter().filter(|family| family.scope != Some(Scope::Branch));
        for family in shared.take(FOLLOWED) {
            let seen = before.and_then(|before| family.ids().find_map(|id| before.families.get(id)));
            let change = change(seen, family);
            let risen_to = match (&change, &family.rise) {
                (Some(_), rise) => rise.as_ref().map(|rise| percent(share(rise.after.hits, rise.after.of))),
                (None, _) => seen.and_then(|seen| seen.risen_to),
            };
            let Rate { hits, of, .. } = family.rate;
            let now = Seen { state: family.state, nature: family.nature, hits, of, risen_to };
            snapshot.families.insert(family.id.clone(), now);
            changes.extend(change.map(|(change, detail)| (change, family, detail)));
        }
        // A family that a partial report lacks will not be new when the rest is fetched.
        for (id, seen) in
            before.iter().filter(|_| report.coverage.partial).flat_map(|before| &before.families)
        {
            if snapshot.families.len() < FOLLOWED {
                snapshot.families.entry(id.clone()).or_insert(*seen);
            }
        }
        changes.sort_by_key(|&(change, ..)| change);
        Self { snapshot, since: before.map(|before| before.at), changes }
    }

    /// How many families have changed in this way.
    pub fn count(&self, change: Change) -> usize {
        self.changes.iter().filter(|(own, ..)| *own == change).count()
    }

    pub(super) fn change_of(&self, family: &Family) -> Option<Change> {
        self.changes.iter().find(|(_, own, _)| own.id == family.id).map(|&(change, ..)| change)
    }

    pub(super) fn markdown(&self, max_bytes: usize) -> String {
        /// Enough for the line that counts the rest.
        const RESERVE: usize = 40;
        let Some(since) = self.since else { return String::new() };
        let mut text = format!("## Since {}\n\n", since.strftime("%F %R UTC"));
        let mut rest = self.changes.len();
        for (change, family, detail) in self.changes.iter().take(LISTED) {
            let (title, id, detail) =
                (safe::prose(&family.title), safe::code(&family.id), safe::prose(detail));
            let line = format!("- **{change:?}:** {title} ({id}): {detail}\n");
            if text.len() + line.len() + RESERVE > max_bytes {
                break;
            }
            text += &line;
            rest -= 1;
        }
        match rest {
            _ if self.changes.is_empty() => text + "Nothing is new, worse or fixed.\n\n",
            0 => text + "\n",
            rest => format!("{text}- Left out: {}.\n\n", plural(rest, "more change")),
        }
    }
}

fn change(before: Option<&Seen>, family: &Family) -> Option<(Change, String)> {
    let now = format!("{} of {}", family.rate.hits, plural(family.rate.of, "job"));
    let ended = || family.state_reason.clone().unwrap_or_else(|| format!("it was in {now}"));
    Some(match (before, family.state) {
        (Some(before), state @ (State::Fixed | State::Silenced)) if before.state == state => return None,
        (_, State::Fixed) => (Change::Fixed, ended()),
        (_, State::Silenced) => (Change::Silenced, ended()),
        (None, _) => (Change::New, format!("{}, in {now}", family.nature)),
        (Some(_), State::Quiet) => return None,
        (Some(before), State::Active) if matches!(before.state, State::Fixed | State::Silenced) => {
            (Change::Worse, format!("it was {}, and is back, in {now}", before.state))
        }
        (Some(before), _) if family.nature == Nature::Regression && before.nature != Nature::Regression => {
            (Change::Worse, format!("it was {}, and is now a regression, in {now}", before.nature))
        }
        // The whole report's rate drifts as clean days leave its window, so only a rise within it counts.
        (Some(Seen { risen_to, .. }), _) => {
            let is_news = |rise: &&Rise| risen_to.is_none_or(|said| said < percent(rise.after.low));
            let Rise { before, after, .. } = family.rise.as_ref().filter(is_news)?;
            let (jobs, earlier) = (plural(after.of, "job"), format!("{} of {}", before.hits, before.of));
            (Change::Worse, format!("in {} of {jobs} on its rows, up from {earlier}", after.hits))
        }
    })
}

fn percent(share: f64) -> u8 {
    (100.0 * share).ceil() as u8
}

fn share(hits: u32, of: u32) -> f64 {
    f64::from(hits) / f64::from(of.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A flaky family in `hits` of 100 jobs, give or take five.
    fn flaky(hits: u32, state: State) -> Family {
        let rate = Rate { hits, of: 100, low: share(hits, 100) - 0.05, high: share(hits, 100) + 0.05 };
        Family { id: "a".to_owned(), nature: Nature::Flaky, state, rate, ..Family::default() }
    }

    /// What each report in turn says about its one family. A report without it is partial.
    fn changes<const N: usize>(families: [Option<Family>; N]) -> [Option<Change>; N] {
        let mut before = None;
        families.map(|family| {
            let mut report = Report { families: Vec::from_iter(family), ..Report::default() };
            report.coverage.partial = report.families.is_empty();
            let news = News::since(before.as_ref(), &report, Timestamp::UNIX_EPOCH);
            before = Some(news.snapshot);
            news.changes.first().map(|&(change, ..)| change)
        })
    }

    #[test]
    fn a_rise_is_news_until_it_has_been_told_and_a_drifting_rate_is_none() {
        let risen = |hits| {
            let family = flaky(hits, State::Active);
            Family { rise: Some(crate::filled::filled!(Rise { after: family.rate })), ..family }
        };
        let reports = [flaky(10, State::Active), flaky(30, State::Active), risen(30), risen(33), risen(40)];
        let worse = Some(Change::Worse);
        assert_eq!(changes(reports.map(Some)), [Some(Change::New), None, worse, None, worse]);
    }

    #[test]
    fn an_end_is_news_once_and_so_is_a_return() {
        use State::{Active, Fixed, Quiet, Silenced};
        let states = [Active, Quiet, Fixed, Fixed, Active, Silenced].map(|state| Some(flaky(10, state)));
        let expected = [None, Some(Change::Fixed), None, Some(Change::Worse), Some(Change::Silenced)];
        assert_eq!(changes(states)[1..], expected);
    }

    #[test]
    fn a_partial_report_neither_fixes_a_family_nor_makes_it_new_again() {
        let family = flaky(10, State::Active);
        let regression = Family { nature: Nature::Regression, ..family.clone() };
        let reports = [Some(family.clone()), None, Some(family), Some(regression)];
        assert_eq!(changes(reports)[1..], [None, None, Some(Change::Worse)]);
    }
}
