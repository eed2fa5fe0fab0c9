//! All the rules together, and which of them wins a line.

use std::iter::successors;

use firstfault_report::{Kind, Operation};

use super::{
    calls::{Call, Calls},
    hit::{Cue, Hit},
    keywords::Keywords,
    rule::{Rule, Scope},
    search::Search,
};

/// The default rules, with a user's own.
#[derive(Debug)]
pub struct Rules {
    /// In order of precedence.
    pub(crate) rules: Vec<Rule>,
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
    /// `reader_cues` are searched for together with the rules' keywords.
    pub(crate) fn index(
        mut rules: Vec<Rule>,
        calls: Vec<Call>,
        reader_cues: &[(Cue, &str)],
        fingerprint: u64,
    ) -> Self {
        rules.sort_by_key(Rule::precedence);
        let (ending_rules, searched): (Vec<_>, Vec<_>) =
            (0..rules.len()).partition(|&index| rules[index].scope == Scope::Ending);
        let keywords_of =
            |index: usize| rules[index].contains.iter().map(move |word| (Cue::Rule(index), &**word));
        let (cues, words): (Vec<_>, Vec<_>) =
            searched.into_iter().flat_map(keywords_of).chain(reader_cues.iter().copied()).unzip();
        let keywords = Keywords::new(&words);
        Self { rules, calls: Calls::new(calls), keywords, cues, ending_rules, fingerprint }
    }

    /// Changes whenever the rules or the parser do. Facts cached under another value are stale.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Starts a search of a text's lines for every keyword and cue.
    pub(crate) fn search<'a>(&'a self, text: &'a str) -> Search<'a> {
        Search::new(&self.keywords, &self.cues, text)
    }

    /// The heaviest rule that matches a line, and of those the earliest.
    pub(crate) fn find(&self, text: &str, scope: Scope) -> Option<&Rule> {
        if scope == Scope::Ending {
            return self.find_in_ending(text, |_| true);
        }
        self.find_by_hits(text, self.search(text).hits_in(0..text.len()).iter(), scope, |_| true)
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
