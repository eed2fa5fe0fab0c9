//! Error spellings, and the search for them.

mod calls;
mod keywords;
mod rule;
pub(crate) mod weight;

use std::cmp::Reverse;

use firstfault_report::Operation;
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

pub(crate) use self::rule::regex_fault;
pub use self::rule::{Rule, RuleError, Scope};
use self::{
    calls::{Call, Calls},
    keywords::Keywords,
};
use crate::log::{PARSER_VERSION, markers};

const DEFAULTS: [&str; 7] = [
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

/// The default rules, with a user's own.
#[derive(Debug)]
pub struct Rules {
    /// In order of precedence.
    rules: Vec<Rule>,
    calls: Calls,
    /// Every rule's keywords, followed by the reader's own markers.
    keywords: Keywords,
    /// For each rule's keyword, the index of the rule.
    owners: Vec<usize>,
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
        rules.sort_by_key(|rule| (rule.fallback, Reverse(rule.weight)));
        let (owners, words): (Vec<_>, Vec<_>) = (rules.iter().enumerate())
            .filter(|(_, rule)| rule.scope != Scope::Ending)
            .flat_map(|(index, rule)| rule.contains.iter().map(move |word| (index, word.as_str())))
            .unzip();
        let keywords = Keywords::new(&[words, markers().collect()].concat());
        Self { rules, calls: Calls::new(calls), keywords, owners, fingerprint: hasher.digest() }
    }

    /// Changes whenever the rules or the parser do. Facts cached under another value are stale.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Calls `found` with a position inside each keyword in `text`, in order, and whether that is a marker.
    pub(crate) fn each_keyword(&self, text: &str, mut found: impl FnMut(usize, bool)) {
        self.keywords.each(text.as_bytes(), |word, at| found(at, word >= self.owners.len()));
    }

    /// The heaviest rule that matches a line, and of those the earliest.
    pub(crate) fn find(&self, text: &str, scope: Scope) -> Option<&Rule> {
        self.find_among(text, scope, |_| true)
    }

    /// The same, of the rules that are `eligible`.
    pub(crate) fn find_among(
        &self,
        text: &str,
        scope: Scope,
        eligible: impl Fn(&Rule) -> bool,
    ) -> Option<&Rule> {
        if scope == Scope::Ending {
            return self
                .rules
                .iter()
                .find(|rule| rule.scope == scope && eligible(rule) && rule.matches(text));
        }
        let applies = |&&index: &&usize| [Scope::Anywhere, scope].contains(&self.rules[index].scope);
        let mut candidates = Vec::new();
        self.keywords
            .each(text.as_bytes(), |word, _| candidates.extend(self.owners.get(word).filter(applies)));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
            .into_iter()
            .map(|index: usize| &self.rules[index])
            .find(|rule| eligible(rule) && rule.accepts(text))
    }

    /// The request to the driver that an error's text or a function's name stands for.
    pub(crate) fn operation(&self, text: &str) -> Option<Operation> {
        self.calls.find(text)
    }
}

#[cfg(test)]
mod tests {
    use firstfault_report::Kind;

    use super::*;

    #[test]
    fn each_default_rule_wins_its_example() {
        let rules = Rules::builtin();
        for rule in &rules.rules {
            assert!(rule.weight <= 90, "{} would outweigh a user's rule", rule.name);
            assert!(rule.check().is_ok(), "{}: {:?}", rule.name, rule.check());
            let scope = if rule.scope == Scope::Anywhere { Scope::Output } else { rule.scope };
            assert_eq!(rules.find(&rule.example, scope).map(|found| &found.name), Some(&rule.name));
        }
    }

    #[test]
    fn no_default_keyword_is_short_enough_to_slow_the_search() {
        let rules = Rules::builtin();
        let mut words: Vec<&str> = markers().collect();
        words.extend(rules.rules.iter().flat_map(|rule| &rule.contains).map(String::as_str));
        assert_eq!(words.iter().find(|word| word.len() < keywords::FULL_SPEED), None);
    }

    #[test]
    fn every_library_s_oom_is_an_oom() {
        let rules = Rules::builtin();
        for text in [
            "CUDARuntimeError: cudaErrorMemoryAllocation: out of memory",
            "torch.AcceleratorError: CUDA error: out of memory",
            "RuntimeError: HIP out of memory. Tried to allocate 20.00 MiB",
            "RuntimeError: MPS backend out of memory (MPS allocated: 9.01 GB, max allowed: 9.07 GB)",
            "torch.cuda.OutOfMemoryError: Allocation on device 0 would exceed allowed memory. (out of memory)",
            "OutOfMemoryError: out of memory to allocate 1024 bytes (total 4096 bytes)",
            "RuntimeError: Resource exhausted: Out of memory while trying to allocate 512 bytes.",
            "ResourceExhaustedError: OOM when allocating tensor with shape[8,8] by allocator GPU_0_bfc",
            "Allocator (GPU_0_bfc) ran out of memory trying to allocate 16.00MiB (rounded to 16777216)",
            "Could not create cudnn handle: CUDNN_STATUS_ALLOC_FAILED",
            "NCCL WARN Failed to CUDA calloc 6291456 bytes",
            "(EngineCore_DP0 pid=7) ERROR ValueError: No available memory for the cache blocks.",
            "Warp CUDA error 2: out of memory (in function alloc_device)",
            "UCX  ERROR unable to allocate cuda memory of length 4096 bytes",
            "TODO(#12): Resolve Failed to allocate memory from pool",
        ] {
            assert_eq!(rules.find(text, Scope::Tests).map(Rule::kind), Some(Kind::Oom), "{text}");
        }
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
