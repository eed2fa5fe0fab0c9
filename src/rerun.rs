//! Starts the attempts that are worth it, within a limit on attempts and a budget of runner minutes.

use firstfault_report::Outlook;
use jiff::{SignedDuration, Timestamp};

use crate::{
    github::{self, Github, Start},
    store::{Attempt, Claim, Store},
};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// An attempt whose request got no reply is not asked for again for this long, in case it has yet to show.
const DOUBT_LASTS: SignedDuration = SignedDuration::from_mins(10);

/// How far `rerun` may go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The most attempts of a run, with its first.
    pub attempts: u32,
    /// The most runner minutes that the repository's re-runs may take in a day, whoever started them.
    pub minutes: f64,
}

impl Limits {
    /// Starts a run's next attempt, or says in its outlook why not. Tells whether one is under way, or in a dry
    /// run would be. The caller holds the store's lock.
    pub fn start(
        self,
        github: &Github,
        store: &Store,
        outlook: &mut Outlook,
        is_dry: bool,
    ) -> github::Result<bool> {
        let now = Timestamp::now();
        let mut claims = store.claims();
        claims.retain(|claim| claim.at > now - DAY);
        let claim =
            Claim { run: outlook.run, attempt: outlook.attempt + 1, at: now, minutes: outlook.minutes };
        let is_same = |other: &Claim| (other.run, other.attempt) == (claim.run, claim.attempt);
        if claims.iter().any(|other| is_same(other) && other.at > now - DOUBT_LASTS) {
            outlook.obstacle = Some(format!("Attempt {} has just been asked for.", claim.attempt));
            return Ok(true);
        }
        claims.retain(|other| !is_same(other));
        let spent = spent(&store.attempts(None)?.attempts, &claims, now - DAY);
        outlook.obstacle = outlook.obstacle.take().or_else(|| self.obstacle(outlook, spent));
        if outlook.obstacle.is_some() || is_dry {
            return Ok(outlook.obstacle.is_none());
        }
        store.save_claims(&[&claims[..], &[claim]].concat())?;
        let start = github.rerun_failed_jobs(store, outlook.run, outlook.attempt);
        let may_have_started =
            start.as_ref().map_or_else(github::Error::is_passing, |&start| start == Start::Started);
        if !may_have_started {
            store.save_claims(&claims)?;
        }
        outlook.started = start? == Start::Started;
        outlook.obstacle =
            (!outlook.started).then(|| "It is running, or has been run again, already.".to_owned());
        Ok(true)
    }

    fn obstacle(self, outlook: &Outlook, spent: f64) -> Option<String> {
        if outlook.attempt >= self.attempts {
            return Some(format!("It has had the {} attempts that --max-attempts allows.", outlook.attempt));
        }
        let left = (self.minutes - spent).max(0.0);
        (outlook.minutes > left).then(|| {
            format!(
                "It takes {:.0} runner minutes, and {left:.0} of the day's --budget are left.",
                outlook.minutes
            )
        })
    }
}

/// The minutes of the re-runs since a time: as GitHub lists them, or as expected of those that have not ended.
fn spent(attempts: &[Attempt], claims: &[Claim], since: Timestamp) -> f64 {
    let jobs = attempts.iter().filter(|attempt| attempt.attempt > 1).flat_map(|attempt| &attempt.jobs);
    let seconds: f64 =
        jobs.filter(|job| job.started_at > since).filter_map(|job| job.seconds).map(f64::from).sum();
    let is_open =
        |claim: &&Claim| attempts.iter().all(|it| (it.run, it.attempt) != (claim.run, claim.attempt));
    seconds / 60.0 + claims.iter().filter(is_open).map(|claim| claim.minutes).sum::<f64>()
}
