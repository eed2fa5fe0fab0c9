//! The one thing to do next about a family.

use firstfault_report::{Answer, Category, Family, Mechanism, Nature, Report, Standing, State, short_sha};

use super::lookup::{probe, short_id};
use crate::phrase::{Phrase, code, dim, plain};

pub(super) fn step(report: &Report, family: &Family) -> Option<Phrase> {
    let id = short_id(report, family);
    let is_probed = probe(report, family).is_some_and(|probe| probe.answer != Answer::Unavailable);
    let has_claim = family.verdict.as_ref().is_some_and(|it| it.mechanism != Mechanism::Undetermined);
    let is_proved = report
        .reproductions
        .iter()
        .any(|it| it.family.as_ref() == Some(&family.id) && !it.culprits.is_empty());
    let reproduce = || code(format!("firstfault reproduce {id} -- COMMAND"));
    report.repository.as_ref()?;
    Some(match family.standing.unwrap_or(Standing::Intermittent) {
        _ if family.state == State::Fixed => plain("nothing; it is fixed"),
        Standing::Branch => plain("nothing; it is for the branch's author to fix"),
        _ if family.state == State::Silenced => {
            plain("run its tests again, or say why not in ") + code("firstfault.toml")
        }
        _ if let Some(runner) = family.runner.as_ref().filter(|it| it.drain) => {
            plain("drain ") + code(&runner.name)
        }
        Standing::Dormant => plain("nothing, unless it comes back"),
        _ if family.nature == Nature::Background => {
            plain("find out why it is there in green jobs, or accept it in ") + code("firstfault.toml")
        }
        Standing::Backlog => plain("fix its tests or mark them xfail, so that new failures stand out"),
        _ if is_proved => {
            plain("fix the culprits, then ") + code(format!("firstfault reproduce {id} --verify -- COMMAND"))
        }
        _ if has_claim && !is_probed => code(format!("firstfault probe confirm {id}")) + dim(" (on a GPU)"),
        _ if let Some(change) = what_changed(family) => change,
        _ if family.nature == Nature::Infrastructure => plain(match family.category {
            Some(Category::Network) => "retry or cache the download",
            Some(Category::DiskFull) => "free some space on the runners",
            _ => "show the example to whoever looks after the runners",
        }),
        _ if family.nature == Nature::Unknown => {
            plain("re-run the example, to tell a flake from a regression")
        }
        _ if family.nature == Nature::Flaky && !family.tests.is_empty() => {
            reproduce() + dim(" (is it the order of the tests?)")
        }
        _ => plain("read the example's log"),
    })
}

fn what_changed(family: &Family) -> Option<Phrase> {
    let likely = family.commits.first().filter(|it| !it.touches.is_empty() || family.commits.len() == 1);
    match (likely, &family.compare_url, &family.environment[..]) {
        (Some(commit), ..) => {
            Some(plain("look at ") + code(short_sha(&commit.sha)).linked(commit.url.as_deref()))
        }
        (_, Some(url), _) => Some(plain("read what changed: ") + code(url).linked(Some(url))),
        (.., [only]) => Some(
            plain("go back to ") + code(format!("{} {}", only.name, only.from)) + ", or adapt to the new one",
        ),
        (.., [_, ..]) => Some(plain("go back to the old versions, one at a time")),
        _ => None,
    }
}
