//! The first fault and what it brought down, as one sentence.

use firstfault_report::{Effect, Job, Link, plural};

use super::words;
use crate::phrase::{Phrase, code, dim, join, plain, strong};

/// `rank 1 ran out of memory (line 412); rank 0 lost its connection (line 430)`.
///
/// `None` if the cause says it all, or if the job has a cascade, which is told in full.
pub(crate) fn tell(job: &Job) -> Option<Phrase> {
    let first = job.chain.first().filter(|_| job.onset().is_none())?;
    let has_news = job.chain.len() > 1 || first.process.is_some();
    let links = job.chain.iter().enumerate().map(|(at, link)| {
        let line = link.line.map(|line| dim(format!(" (line {line})")));
        self::link(link, at == 0) + line
    });
    has_news.then(|| join(links, "; "))
}

/// `rank 1 ran out of memory`.
pub(crate) fn link(link: &Link, is_first: bool) -> Phrase {
    subject(link, is_first) + " " + plain(verb(link))
}

fn subject(link: &Link, is_first: bool) -> Phrase {
    let peers = match &link.peers[..] {
        [] => None,
        [peer] => Some(plain(" and ") + strong(peer)),
        peers => Some(plain(format!(" and {}", plural(peers.len(), "other")))),
    };
    match (&link.test, &link.process, link.effect) {
        (Some(test), ..) if !is_first => code(words::short_test(test)),
        (_, Some(process), _) => strong(process) + peers,
        (_, None, Effect::Stopped) => plain("the launcher"),
        _ => plain("a process"),
    }
}

fn verb(link: &Link) -> &'static str {
    let is_one = link.peers.is_empty();
    match link.effect {
        Effect::OutOfMemory => "ran out of memory",
        Effect::GpuFault => "met a GPU fault",
        Effect::Crashed => "crashed",
        Effect::Killed if is_one => "was killed",
        Effect::Killed => "were killed",
        Effect::TimedOut => "timed out",
        Effect::LostConnection if is_one => "lost its connection",
        Effect::LostConnection => "lost their connections",
        Effect::Stopped => "stopped",
        _ => "failed",
    }
}
