//! Error spellings, and the search for them.

mod calls;
mod evidence;
mod keywords;
mod pattern;
mod rule;

use std::{iter::successors, ops::Range};

use firstfault_report::{Kind, Operation};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

pub(crate) use self::pattern::regex_fault;
use self::{
    calls::{Call, Calls},
    keywords::Keywords,
};
pub use self::{
    evidence::Evidence,
    rule::{Rule, RuleError, Scope},
};
use crate::log::{PARSER_VERSION, cues};

const DEFAULTS: [&str; 8] = [
    include_str!("../../data/processes.toml"),
    include_str!("../../data/gpu.toml"),
    include_str!("../../data/machine.toml"),
    include_str!("../../data/dependencies.toml"),
    include_str!("../../data/build.toml"),
    include_str!("../../data/lint.toml"),
    include_str!("../../data/tests.toml"),
    include_str!("../../data/general.toml"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
    #[serde(default)]
    call: Vec<Call>,
}

/// Why a word is searched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cue {
    /// The rule at this index may match.
    Rule(usize),
    /// One of the reader's own parts may have a use for the line.
    Marker,
    /// The line may be one that begins at the margin, so that whatever stands before it is a prefix.
    Opening,
}

/// A word that the search has found, and its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub start: usize,
    pub end: usize,
    pub cue: Cue,
}

impl Hit {
    /// The hits of a line that has lost its first bytes.
    pub fn after(bytes: usize, hits: &[Self]) -> Vec<Self> {
        let moved =
            |hit: &Self| Some(Self { start: hit.start.checked_sub(bytes)?, end: hit.end - bytes, ..*hit });
        hits.iter().filter_map(moved).collect()
    }
}

/// The default rules, with a user's own.
#[derive(Debug)]
pub struct Rules {
    /// In order of precedence.
    rules: Vec<Rule>,
    calls: Calls,
    /// Every rule's keywords, followed by the reader's own cues.
    keywords: Keywords,
    /// What each of those stands for.
    cues: Vec<Cue>,
    /// The indices of the rules for a step's last lines.
    ending_rules: Vec<usize>,
    fingerprint: u64,
}

impl Rules {
    /// The default rules.
    pub fn builtin() -> Self {
        Self::with(Vec::new())
    }

    /// The default rules, after these, which should have passed [`Rule::check`].
    pub fn with(mut rules: Vec<Rule>) -> Self {
        let own = rules.len();
        let mut calls = Vec::new();
        let mut hasher = Xxh3::with_seed(PARSER_VERSION.into());
        rules.iter().for_each(|rule| hasher.update(rule.definition().as_bytes()));
        for text in DEFAULTS {
            let mut file: RuleFile = toml::from_str(text).expect("a test parses the default rules");
            file.rule.retain(|default| rules[..own].iter().all(|rule| rule.name != default.name));
            rules.extend(file.rule);
            calls.extend(file.call);
            hasher.update(text.as_bytes());
        }
        rules.sort_by_key(Rule::precedence);
        let (ending_rules, searched): (Vec<_>, Vec<_>) =
            (0..rules.len()).partition(|&index| rules[index].scope == Scope::Ending);
        let keywords_of =
            |index: usize| rules[index].contains.iter().map(move |word| (Cue::Rule(index), &**word));
        let (cues, words): (Vec<_>, Vec<_>) =
            searched.into_iter().flat_map(keywords_of).chain(cues()).unzip();
        let keywords = Keywords::new(&words);
        Self { rules, calls: Calls::new(calls), keywords, cues, ending_rules, fingerprint: hasher.digest() }
    }

    /// Changes whenever the rules or the parser do. Facts cached under another value are stale.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Finds every keyword and cue in a text, in order.
    pub(crate) fn search(&self, text: &str, hits: &mut Vec<Hit>) {
        hits.clear();
        self.keywords.each(text.as_bytes(), |word, Range { start, end }| {
            hits.push(Hit { start, end, cue: self.cues[word] });
        });
        hits.sort_by_key(|hit| hit.start);
    }

    /// The heaviest rule that matches a line, and of those the earliest.
    pub(crate) fn find(&self, text: &str, scope: Scope) -> Option<&Rule> {
        if scope == Scope::Ending {
            return self.find_in_ending(text, |_| true);
        }
        let mut hits = Vec::new();
        self.search(text, &mut hits);
        self.find_by_hits(text, hits.iter(), scope, |_| true)
    }

    /// The same for a line that has been searched, of the rules that are `eligible`.
    pub(crate) fn find_by_hits<'h>(
        &self,
        text: &str,
        hits: impl Iterator<Item = &'h Hit> + Clone,
        scope: Scope,
        eligible: impl Fn(&Rule) -> bool,
    ) -> Option<&Rule> {
        let owners = hits.filter_map(|hit| if let Cue::Rule(index) = hit.cue { Some(index) } else { None });
        // A line has a few hits, so this is quicker than sorting them.
        let in_order = successors(owners.clone().min(), |last| owners.clone().filter(|it| it > last).min());
        in_order.map(|index| &self.rules[index]).find(|rule| {
            [Scope::Anywhere, scope].contains(&rule.scope)
                && eligible(rule)
                && rule.accepts(text)
                && !(is_gpu_s(rule) && is_about_a_name(text))
        })
    }

    /// The same for one of a failing step's last lines, whose rules are not in the search.
    pub(crate) fn find_in_ending(&self, text: &str, eligible: impl Fn(&Rule) -> bool) -> Option<&Rule> {
        let lower_case = text.to_ascii_lowercase();
        let mut rules = self.ending_rules.iter().map(|&index| &self.rules[index]);
        rules.find(|rule| eligible(rule) && rule.has_keyword_in(&lower_case) && rule.accepts(text))
    }

    /// The request to the driver that an error's text or a function's name stands for.
    pub(crate) fn operation(&self, text: &str) -> Option<Operation> {
        self.calls.find(text)
    }
}

fn is_gpu_s(rule: &Rule) -> bool {
    matches!(rule.kind(), Kind::Oom | Kind::GpuFault) || rule.knock_on
}

/// Whether an error is about a name in the code. A GPU's error code in it is only that name.
fn is_about_a_name(text: &str) -> bool {
    let classes = ["AttributeError: ", "KeyError: ", "NameError: ", "TypeError: ", "SyntaxError: "];
    let phrases = [
        "cannot import name",
        "is not a valid ",
        "is not in list",
        "undeclared",
        "not declared",
        "is undefined",
    ];
    classes.iter().chain(&phrases).any(|words| text.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A rule's own example, and its lines in `tests/spellings.txt`.
    fn examples(rule: &Rule) -> Vec<&str> {
        let sections = include_str!("../../tests/spellings.txt").split("\n@@@ ").map(str::lines);
        let own = sections.filter_map(|mut lines| (lines.next() == Some(&rule.name)).then_some(lines));
        own.flatten().chain([rule.example.as_str()]).collect()
    }

    #[test]
    fn each_default_rule_wins_an_example_of_each_of_its_keywords() {
        let (rules, mut faults) = (Rules::builtin(), Vec::new());
        for rule in &rules.rules {
            assert!(rule.weight <= 90, "{} would outweigh a user's rule", rule.name);
            assert!(rule.check().is_ok(), "{}: {:?}", rule.name, rule.check());
            let scope = if rule.scope == Scope::Anywhere { Scope::Output } else { rule.scope };
            for example in examples(rule) {
                let winner = rules.find(example, scope).map(|found| &found.name);
                faults.extend(
                    (winner != Some(&rule.name)).then(|| format!("{}: {winner:?} wins {example}", rule.name)),
                );
            }
            let all = examples(rule).join("\n").to_ascii_lowercase();
            let unseen = rule.contains.iter().filter(|keyword| !all.contains(*keyword));
            faults.extend(unseen.map(|keyword| format!("{}: no example has {keyword:?}", rule.name)));
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    #[test]
    fn no_default_keyword_is_short_enough_to_slow_the_search() {
        let rules = Rules::builtin();
        let mut words: Vec<&str> = cues().map(|(_, word)| word).collect();
        words.extend(
            rules
                .rules
                .iter()
                .filter(|rule| rule.scope != Scope::Ending)
                .flat_map(|rule| &rule.contains)
                .map(String::as_str),
        );
        assert_eq!(words.iter().find(|word| word.len() < keywords::FULL_SPEED), None);
    }

    #[test]
    fn lookalikes_are_neither_ooms_nor_faults() {
        let rules = Rules::builtin();
        for text in [
            "MemoryError: std::bad_alloc: CUDA error (failed to allocate 64 bytes)",
            "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.",
            "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: too many resources requested",
            "UCX  ERROR Failed to allocate memory pool (name=rc_recv) chunk: Out of memory",
            "RuntimeError: Failed to allocate 64 bytes on device 'cuda:0'",
            "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a1",
            "Error 805: MPS client failed to connect to the MPS control daemon",
        ] {
            let kind = rules.find(text, Scope::Tests).map(Rule::kind);
            assert!(!matches!(kind, Some(Kind::Oom | Kind::GpuFault)), "{text}");
        }
    }

    #[test]
    fn a_failing_test_s_name_may_be_in_any_script() {
        let rules = Rules::builtin();
        for text in ["  ✗ écrit le fichier", "FAIL: 保存する"] {
            assert_eq!(
                rules.find(text, Scope::Ending).map(|rule| &*rule.name),
                Some("verdict-word"),
                "{text}"
            );
        }
    }

    #[test]
    fn a_user_s_rule_replaces_its_namesake_and_changes_the_fingerprint() {
        let rule = "name = 'pool-oom'\ncategory = 'other'\ncontains = ['pool gone']\nexample = 'Pool gone'";
        let rules = Rules::with(vec![toml::from_str(rule).unwrap()]);
        assert!(rules.find("POOL GONE", Scope::Output).is_some());
        assert!(rules.find("Failed to allocate memory from pool", Scope::Output).is_none());
        assert_ne!(rules.fingerprint(), Rules::builtin().fingerprint());
    }
}
