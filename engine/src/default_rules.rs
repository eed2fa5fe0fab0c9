//! The rules in `data/`, and how a user's own join them.

use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use crate::{
    log::{self, PARSER_VERSION},
    rules::{Call, Rule, Rules},
};

const DEFAULTS: [&str; 8] = [
    include_str!("../data/processes.toml"),
    include_str!("../data/gpu.toml"),
    include_str!("../data/machine.toml"),
    include_str!("../data/dependencies.toml"),
    include_str!("../data/build.toml"),
    include_str!("../data/lint.toml"),
    include_str!("../data/tests.toml"),
    include_str!("../data/general.toml"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
    #[serde(default)]
    call: Vec<Call>,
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
        Self::index(rules, calls, &log::cues(), hasher.digest())
    }
}

#[cfg(test)]
mod tests {
    use firstfault_report::Kind;

    use super::*;
    use crate::rules::{FULL_SPEED, Scope};

    /// A rule's own example, and its lines in `tests/spellings.txt`.
    fn examples(rule: &Rule) -> Vec<&str> {
        let sections = include_str!("../tests/spellings.txt").split("\n@@@ ").map(str::lines);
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
        let mut words: Vec<&str> = log::cues().into_iter().map(|(_, word)| word).collect();
        words.extend(
            rules
                .rules
                .iter()
                .filter(|rule| rule.scope != Scope::Ending)
                .flat_map(|rule| &rule.contains)
                .map(String::as_str),
        );
        assert_eq!(words.iter().find(|word| word.len() < FULL_SPEED), None);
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
    fn a_user_s_short_keyword_is_found_on_its_own_line() {
        let rule = "name = 'xid'\ncategory = 'gpu_fault'\ncontains = ['Xid']\nexample = 'XID 79'";
        let log =
            "starting\nNVRM: XID 79\nNo space left on device\n##[error]Process completed with exit code 1.\n";
        let facts = log::read(log.as_bytes(), &Rules::with(vec![toml::from_str(rule).unwrap()])).unwrap();
        let own = facts.signals.iter().filter(|signal| signal.rule.as_deref() == Some("xid"));
        assert_eq!(own.map(|signal| signal.line).collect::<Vec<_>>(), [2]);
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
