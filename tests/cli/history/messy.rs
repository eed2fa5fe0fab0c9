//! Histories as real projects have them: always red, with jobs that die early, sick runners and new releases.

use firstfault::{
    config::Config,
    history::History,
    store::{Origin, Store},
};
use firstfault_engine::log::Facts;
use firstfault_report::{Family, Nature, Report, Scope, Standing, State, Triage, VersionChange};

use super::{
    FAIL, ROWS, TEST, failed_steps, fails_if, one_test, over_seeds, percent,
    simulate::{Ci, Fate, Push, log, sha},
};

const NAMES: [&str; 6] =
    ["a.py::test_0", "a.py::test_1", "b.py::test_2", "b.py::test_3", "c.py::test_4", "c.py::test_5"];

fn suite(mut fate: impl FnMut(usize) -> Fate) -> Facts {
    log(NAMES.iter().enumerate().map(|(nth, &name)| (name, fate(nth))))
}

/// The same as dots show it, with no test that passed named.
fn in_dots(mut facts: Facts) -> Facts {
    let named = std::mem::take(&mut facts.sessions[0].order);
    let failed = named.iter().filter(|it| it.turnout == firstfault_engine::log::Turnout::Failed);
    failed.for_each(|reached| facts.sessions[0].order.push(reached));
    facts.sessions[0].planned = None;
    facts
}

#[track_caller]
fn with_test<'a>(report: &'a Report, test: &str) -> &'a Family {
    report.families.iter().find(|family| family.tests.iter().any(|own| own == test)).unwrap()
}

#[test]
fn on_an_always_red_main_with_jobs_that_die_early_a_regression_comes_first_and_is_dated() {
    let results = over_seeds(100, |seed| {
        let mut ci = Ci::new(seed, &ROWS[..1]);
        let (begins, mut first_seen) = (ci.rng.usize(15..30), None);
        for night in 0..45 {
            ci.run(Push { event: "schedule", ..Push::main(night, 1) }, |rng, _| match rng.usize(..10) {
                0 if night > 0 => failed_steps(&[("pip install .", "error: subprocess-exited-with-error")]),
                1 if night > 0 => in_dots(log([(NAMES[0], FAIL)])),
                _ => {
                    first_seen = first_seen.or((night >= begins).then_some(night));
                    in_dots(suite(|nth| match nth {
                        0 | 1 => FAIL,
                        2 if night >= begins => Fate::Fail("KeyError: 'grid'"),
                        _ => Fate::Pass,
                    }))
                }
            });
        }
        let report = ci.report();
        let (new, old) = (with_test(&report, NAMES[2]), with_test(&report, NAMES[1]));
        (new.priority, new.standing, &new.first_bad) == (1, Some(Standing::Blocking), &first_seen.map(sha))
            && (old.standing, &old.first_bad, old.tests.len()) == (Some(Standing::Backlog), &None, 2)
    });
    assert!(percent("always red: backlog and regression right", results) >= 95.0);
}

#[test]
fn jobs_that_die_early_neither_mend_a_regression_nor_make_it_flaky() {
    let results = over_seeds(100, |seed| {
        let mut ci = Ci::new(seed, &ROWS);
        for commit in 0..20 {
            ci.run(Push::main(commit, 2), |rng, _| match rng.usize(..4) == 0 || commit > 17 {
                true => log([("a.py::test_first", Fate::Crash)]),
                false => fails_if(commit >= 10),
            });
        }
        let report = ci.report();
        let family = with_test(&report, TEST);
        (family.nature, family.state, &family.first_bad)
            == (Nature::Regression, State::Active, &Some(sha(10)))
    });
    assert_eq!(percent("early deaths: regression right", results), 100.0);
}

#[test]
fn tests_that_break_together_are_one_family_that_each_of_their_ids_finds() {
    let history = |broken: &'static [usize]| {
        let mut ci = Ci::new(0, &ROWS[..2]);
        let errors = ["KeyError: 'grid'", "assert 1 == 2", "TypeError: no kernel"];
        for commit in 0..12 {
            let fails = |nth| broken.contains(&nth) && commit >= 6;
            ci.run(Push::main(commit, 1), |_, _| {
                suite(|nth| if fails(nth) { Fate::Fail(errors[nth]) } else { Fate::Pass })
            });
        }
        ci
    };
    let ci = history(&[0, 1, 2]);
    assert_eq!(ci.family().tests.len(), 3);
    for alone in [&[0], &[1], &[2]] {
        let mut config = Config::default();
        config
            .triage
            .insert(history(alone).family().id, Triage { note: Some("ours".into()), ..Triage::default() });
        let report = firstfault::history::report(ci.history.clone(), &ci.logs, &config).unwrap();
        assert!(report.families[0].triage.is_some());
    }
}

#[test]
fn tests_with_one_error_in_shared_code_that_broke_apart_are_dated_apart() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    for commit in 0..24 {
        ci.run(Push::main(commit, 1), |_, _| {
            let fails = |nth| nth < 2 && commit >= 8 * (nth + 1);
            let mut facts = suite(|nth| if fails(nth) { Fate::Fail("KeyError: 'grid'") } else { Fate::Pass });
            for error in facts.sessions[0].results.iter_mut().flat_map(|result| &mut result.error) {
                error.frames = ["launch (lib.py:3)".into()].into();
            }
            facts
        });
    }
    let report = ci.report();
    assert_eq!(
        [0, 1].map(|nth| with_test(&report, NAMES[nth]).first_bad.clone()),
        [8, 16].map(|it| Some(sha(it)))
    );
}

#[test]
fn a_broken_test_whose_error_changes_is_dated_from_its_first_failure_unless_it_passed_between() {
    let dates = |passes_at| {
        let mut ci = Ci::new(0, &ROWS[..2]);
        for commit in 0..24 {
            let error = Fate::Fail(if commit < 14 { "KeyError: 'grid'" } else { "TypeError: no kernel" });
            ci.run(Push::main(commit, 1), |_, _| {
                one_test(if commit < 10 || commit == passes_at { Fate::Pass } else { error })
            });
        }
        ci.report().families.into_iter().flat_map(|family| family.first_bad).collect::<Vec<_>>()
    };
    assert_eq!(dates(0), [sha(10)]);
    assert_eq!(dates(14), [sha(15), sha(10)]);
}

#[test]
fn a_regression_that_came_back_keeps_its_first_date() {
    let mut ci = Ci::new(0, &ROWS[..2]);
    for commit in 0..30 {
        ci.run(Push::main(commit, 1), |_, _| fails_if((8..14).contains(&commit) || commit >= 22));
    }
    let family = ci.family();
    assert_eq!((family.first_bad, family.state), (Some(sha(8)), State::Active));
}

/// From commit 10 on, the first of a row's runners fails one of the tests in every job.
fn with_a_sick_runner(runners: usize) -> Report {
    let mut ci = Ci::new(0, &ROWS[..1]);
    for commit in 0..40 {
        let is_sick = commit % runners == 0 && commit >= 10;
        ci.run(Push::main(commit, 1), |rng, _| {
            let struck = rng.usize(..NAMES.len());
            suite(|nth| {
                if is_sick && nth == struck { Fate::Fail("OSError: the bus fell silent") } else { Fate::Pass }
            })
        });
        ci.newest().jobs[0].runner = Some(format!("gpu-{}", commit % runners));
    }
    ci.report()
}

#[test]
fn a_runner_that_fails_random_tests_is_one_family_but_a_rows_only_runner_is_not_blamed() {
    let [family] = &with_a_sick_runner(3).families[..] else { panic!("there are several families") };
    let runner = family.runner.as_ref().unwrap();
    assert_eq!((family.nature, &*runner.name, runner.drain), (Nature::Infrastructure, "gpu-0", true));
    assert_eq!((runner.own.hits, runner.own.of, runner.siblings.hits, runner.siblings.of), (10, 10, 0, 18));
    assert!(
        with_a_sick_runner(1)
            .families
            .iter()
            .all(|it| it.runner.is_none() && it.nature != Nature::Infrastructure)
    );
}

#[test]
fn two_sick_runners_are_named_together() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    for commit in 0..60 {
        ci.run(Push::main(commit, 1), |_, _| fails_if(commit % 5 < 2 && commit >= 20));
        ci.newest().jobs[0].runner = Some(format!("gpu-{}", commit % 5));
    }
    let family = ci.family();
    assert_eq!((family.nature, family.runner.unwrap().name), (Nature::Infrastructure, "gpu-0, gpu-1".into()));
}

#[test]
fn a_release_is_blamed_and_not_the_commit_that_had_passed_nor_the_projects_own_version() {
    let history = |commit_of: fn(usize) -> usize| {
        let mut ci = Ci::new(0, &ROWS[..2]);
        for night in 0..8 {
            ci.run(Push { event: "schedule", ..Push::main(commit_of(night), 1) }, |_, _| {
                let numpy = if night < 6 { "2.1.0" } else { "2.2.0" };
                let versions =
                    [("numpy", numpy.to_owned()), ("own", sha(commit_of(night))), ("pytest", "9.0".into())];
                Facts {
                    versions: versions.map(|(name, it)| (name.to_owned(), it)).into(),
                    ..fails_if(night >= 6)
                }
            });
        }
        ci.family()
    };
    let change =
        [serde_json::from_str::<VersionChange>(r#"{"name": "numpy", "from": "2.1.0", "to": "2.2.0"}"#)
            .unwrap()];
    let frozen = history(|night| night.min(5));
    assert_eq!(
        (frozen.nature, &frozen.first_bad, &frozen.environment[..]),
        (Nature::Regression, &None, &change[..])
    );
    let moving = history(|night| night);
    assert_eq!((moving.first_bad, &moving.environment[..]), (Some(sha(6)), &change[..]));
}

#[test]
fn no_commit_is_the_fix_if_a_merge_with_it_failed_and_a_branchs_mistake_comes_last() {
    let mut ci = Ci::new(0, &ROWS);
    for commit in 0..40 {
        let mut flaky = (commit < 10 && commit % 2 == 0).then_some(ROWS[commit % 6]).into_iter();
        ci.run(Push::main(commit, 2), |_, row| {
            fails_if(flaky.clone().any(|it| it == row) && flaky.next().is_some())
        });
        let pull = Push { branch: "topic", event: "pull_request", ..Push::main(100 + commit, 1) };
        match commit {
            14 => ci.run(pull, |_, row| fails_if(row == ROWS[0])),
            30 => ci.run(pull, |_, _| one_test(Fate::Fail("NameError: name 'x' is not defined"))),
            _ => {}
        }
    }
    let [flake, mistake] = &ci.report().families[..] else { panic!("there are not two families") };
    assert_eq!((flake.state, &flake.fixed_at), (State::Fixed, &Some(sha(15))));
    assert_eq!([flake.scope, mistake.scope], [Some(Scope::DefaultBranch), Some(Scope::Branch)]);
}

#[test]
fn a_steady_flake_seldom_seems_to_rise_and_a_fivefold_one_does() {
    let rises = |later: f64| {
        over_seeds(100, move |seed| {
            let mut ci = Ci::new(seed, &ROWS);
            for commit in 0..70 {
                let rate = [0.0, 0.08, 0.08, later][commit / 18];
                ci.run(Push::main(commit, 1), |rng, _| fails_if(rng.f64() < rate));
            }
            ci.report().families.pop().is_some_and(|family| family.rise.is_some())
        })
    };
    assert!(percent("a steady rate called a rise", rises(0.08)) <= 3.0);
    assert!(percent("a fivefold rise found", rises(0.4)) >= 95.0);
}

#[test]
fn the_stored_record_of_trials_changes_no_report_and_follows_the_facts() {
    let mut ci = Ci::new(0, &ROWS);
    (0..20).for_each(|commit| ci.run(Push::main(commit, 1), |_, _| fails_if(commit >= 15)));
    let (root, config) = (tempfile::tempdir().unwrap(), Config::default());
    let origin = Origin {
        repository: ci.history.repository.clone(),
        api_url: "http://127.0.0.1:1".into(),
        ..Origin::default()
    };
    let store = Store::create(root.path(), origin).unwrap();
    ci.logs.iter().for_each(|(&job, facts)| store.save_facts(job, &config.rules, facts).unwrap());
    let families =
        |history: &History| firstfault::history::report(history.clone(), &store, &config).unwrap().families;
    let first = families(&ci.history);
    let mut files = walkdir::WalkDir::new(root.path()).into_iter().flatten();
    let record = files.find(|file| file.file_name().to_string_lossy().starts_with("trials")).unwrap();
    assert_eq!(families(&ci.history), first);

    std::fs::write(record.path(), "damaged").unwrap();
    assert_eq!(families(&ci.history), first);
    let job = ci.newest().jobs[0].id;
    store
        .save_facts(job, &config.rules, &one_test(Fate::Fail("KeyError: 'a quite different error'")))
        .unwrap();
    assert_eq!(families(&ci.history).len(), 2);
}
