//! A known error excuses a failure only if that is like the known ones: in its tests, its size and its values.

use std::{borrow::Cow, sync::LazyLock};

use firstfault_engine::classify::test_function;
use firstfault_report::{Category, Event, Kind, Nature, Ruling, plural};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::ruling::{Precedent, Ruled};
use crate::history::group::{Shape, Sighting, general};

/// A value may lie this many times beyond the known ones, or as far again as those are spread.
const LEEWAY: f64 = 3.0;

/// What has been the same in this many jobs is part of the fault.
const JOBS_OF_A_CONSTANT: usize = 3;

/// A step that prints more than this reports its progress too, which a change may add to.
const LINES_OF_A_LIST: u64 = 20;

/// How many of the newest known jobs' logs are compared with a job's.
const LOGS_COMPARED: usize = 10;

impl<'a> Precedent<'a> {
    /// The ruling on a job's sightings, if they are unlike the known ones.
    pub(super) fn unlike(&self, member: &[Sighting]) -> Option<Ruled> {
        match self.group.signature.shape {
            Shape::Cascade => self.larger_cascade(member),
            Shape::Step(Category::Timeout) => self.earlier_hang(member[0].job),
            // Their numbers are those of lines, and each of their errors is accounted for by itself.
            Shape::Step(Category::Lint | Category::Build) | Shape::Hidden => None,
            Shape::Step(_) => {
                self.other_cause(member[0].job).or_else(|| self.longer_complaint(member[0].job))
            }
            Shape::Failure => {
                self.other_tests(member).or_else(|| self.events(member).find_map(|it| self.other_values(it)))
            }
        }
    }

    fn events(&self, member: &[Sighting]) -> impl Iterator<Item = &'a Event> {
        member.iter().filter_map(|it| it.event(self.record))
    }

    fn tests(&self, member: &[Sighting]) -> FxHashSet<&'a str> {
        self.events(member).filter_map(|event| event.test.as_deref()).collect()
    }

    /// A cascade's victims are a matter of chance, but not their number.
    fn larger_cascade(&self, member: &[Sighting]) -> Option<Ruled> {
        let most = self.known.iter().map(|known| known.len()).max()?;
        let reason =
            format!("The cascade is known, with at most {most} failures, but here it has {}.", member.len());
        (member.len() > 2 * most + 2).then_some((Ruling::New, reason))
    }

    fn earlier_hang(&self, job: usize) -> Option<Ruled> {
        let progress =
            |job| Some(self.change.facts(job)?.steps.iter().rfind(|step| step.stop.is_some())?.output_lines);
        let known = self.known.iter().rev().take(LOGS_COMPARED).filter_map(|member| progress(member[0].job));
        let (least, own) = (known.min()?, progress(job)?);
        let reason = format!(
            "The known hang comes after {least} or more lines of its step, and this one after {own}."
        );
        (2 * own < least).then_some((Ruling::New, reason))
    }

    /// Tests do not vouch for each other, nor do parameters, unless a flake is known to wander among those.
    fn other_tests(&self, member: &[Sighting]) -> Option<Ruled> {
        let (own, known): (_, Vec<_>) =
            (self.tests(member), self.known.iter().map(|it| self.tests(it)).collect());
        let wanders = |function: &str| {
            let cases =
                known.iter().map(|tests| tests.iter().filter(|test| test_function(test) == function).min());
            self.judgement.nature == Nature::Flaky && cases.flatten().collect::<FxHashSet<_>>().len() > 1
        };
        let is_new =
            |test: &&&str| known.iter().all(|tests| !tests.contains(**test)) && !wanders(test_function(test));
        if let Some(test) = own.iter().filter(is_new).min() {
            return Some((
                Ruling::New,
                format!("The error is known, but {test} has never failed without this change."),
            ));
        }
        let most = known.iter().map(FxHashSet::len).max()?;
        let reason = format!(
            "The error is known in at most {} of a job, but here it is in {}.",
            plural(most, "test"),
            own.len()
        );
        (own.len() > most + most / 2).then_some((Ruling::New, reason))
    }

    /// A script can list its complaints in any words, but one more of them is one more line.
    fn longer_complaint(&self, job: usize) -> Option<Ruled> {
        let length =
            |job| Some(self.change.facts(job)?.steps.iter().find(|step| step.failed())?.output_lines);
        let known = self.known.iter().rev().take(LOGS_COMPARED).filter_map(|member| length(member[0].job));
        let (known, own): (Vec<_>, _) = (known.collect(), length(job)?);
        let &usual = known.first().filter(|&&usual| usual <= LINES_OF_A_LIST && own > usual)?;
        let reason = format!(
            "This failure is known, but its step always printed {}, and here {own}.",
            plural(usual, "line")
        );
        (known.len() >= JOBS_OF_A_CONSTANT && known.iter().all(|&it| it == usual))
            .then_some((Ruling::Unknown, reason))
    }

    fn other_cause(&self, job: usize) -> Option<Ruled> {
        let cause = |job: usize| Some(self.record.jobs()[job].cause.as_ref()?.text.as_str());
        let known: Vec<_> = self.known.iter().filter_map(|member| cause(member[0].job)).collect();
        compare(cause(job)?, &known).filter(|&(ruling, _)| ruling == Ruling::New)
    }

    fn other_values(&self, event: &Event) -> Option<Ruled> {
        let own = stated(event).filter(|_| event.kind == Kind::Failure)?;
        let same_test = |member: &&[Sighting]| {
            self.events(member).find(|known| known.test == event.test).and_then(stated)
        };
        let known: Vec<_> = self.known.iter().filter_map(same_test).collect();
        compare(own, &known)
    }
}

/// The ruling on an error, if its words or its numbers are unlike those of the known ones.
fn compare(own: &str, known: &[&str]) -> Option<Ruled> {
    let wordings: FxHashSet<_> = known.iter().map(|text| general(text)).collect();
    let example = known.last()?;
    let doubt = |ruling, what: &str| Some((ruling, format!("This failure is known, but {what}.")));
    if !wordings.contains(&general(own)) && 2 * wordings.len() <= known.len() {
        return doubt(Ruling::New, "in other words");
    }
    let is_steady =
        known.len() >= JOBS_OF_A_CONSTANT && known.iter().all(|text| essence(text) == essence(example));
    let other_particulars = (is_steady && essence(own) != essence(example))
        .then(|| doubt(Ruling::Unknown, "always in the very same words, and these differ"))
        .flatten();
    let (own, usual) = (numbers(own), numbers(example).len());
    let known: Vec<_> = known.iter().map(|text| numbers(text)).filter(|it| it.len() == own.len()).collect();
    let other_number = own.iter().enumerate().filter(|_| usual == own.len()).find_map(|(at, &value)| {
        let values = || known.iter().map(|numbers| numbers[at]);
        let (low, high) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let leeway = if low > 0.0 { LEEWAY.max(high / low) } else { LEEWAY };
        if value > high * leeway && value > high + 1.0 || high > 0.0 && value < low / leeway {
            let range = if low == high { format!("{low}") } else { format!("{low} to {high}") };
            return doubt(Ruling::New, &format!("with {range} where this has {value}"));
        }
        let is_constant = low == high && known.len() >= JOBS_OF_A_CONSTANT;
        (is_constant && value != low)
            .then(|| doubt(Ruling::Unknown, &format!("always with {low} where this has {value}")))?
    });
    other_number.or(other_particulars)
}

/// An error without its addresses, its folders and its files' line numbers.
fn essence(text: &str) -> Cow<'_, str> {
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^E\s+|0x[0-9a-fA-F]+|[^\s'\x22]*[/\\]|\.[a-z]+:[0-9]+|line [0-9]+")
            .expect("the pattern is a constant")
    });
    INCIDENTAL.replace_all(text, "")
}

/// An event's error, if its own log has it.
fn stated(event: &Event) -> Option<&str> {
    event.message.as_ref().filter(|message| message.line.is_some()).map(|message| &*message.text)
}

/// The sizes of the numbers in an error, without those in paths, addresses and names.
fn numbers(text: &str) -> Vec<f64> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:e[+-][0-9]|[\w./\\:])+").expect("the pattern is a constant"));
    let words = WORD.find_iter(text).map(|word| word.as_str().trim_end_matches(['.', ':']));
    let without_units =
        words.map(|word| word.strip_suffix("ms").or_else(|| word.strip_suffix('s')).unwrap_or(word));
    without_units
        .filter(|word| word.starts_with(|it: char| it.is_ascii_digit()))
        .filter_map(|word| word.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_and_addresses_paths_and_names_are_not() {
        let text =
            "assert 1.5e-03 < 100 for <Buffer at 0x7f3a> in /tmp/pytest-3/a.py:12, float32, after 250ms.";
        assert_eq!(numbers(text), [0.0015, 100.0, 250.0]);
    }
}
