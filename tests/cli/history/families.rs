//! What a family says, on small histories with one point each.

use firstfault::config::Config;
use firstfault_engine::log::{Facts, Signal};
use firstfault_report::{Category, Nature, Role, State, Triage};

use super::{
    FAIL, ROWS, TEST, fails_if, one_test,
    simulate::{Ci, Fate, Push, log, sha, with_driver},
};

/// One row, and a letter for each commit: pass, Fail, skip, Rerun, or Killed before the test.
fn commits(letters: &str) -> Ci {
    let mut ci = Ci::new(0, &ROWS[..1]);
    for (commit, letter) in letters.chars().enumerate() {
        ci.run(Push::main(commit, 1), |_, _| match letter {
            'F' => one_test(FAIL),
            's' => one_test(Fate::Skip),
            'R' => one_test(Fate::Rerun),
            'K' => log([("tests/test_a.py::test_a", Fate::Crash), (TEST, FAIL)]),
            _ => one_test(Fate::Pass),
        });
    }
    ci
}

#[test]
fn natures_follow_the_pattern_along_the_default_branch() {
    for (letters, nature) in [
        (".....FFF", Nature::Regression),
        ("FFFF", Nature::Regression),
        ("....FFFF......FFFF...", Nature::Regression),
        ("..F...F.....F..F..F..FFFFFFFFFFFF", Nature::Regression),
        ("..F...F..F.", Nature::Flaky),
        ("....R...", Nature::Flaky),
        (".......F", Nature::Unknown),
        ("...F....", Nature::Unknown),
    ] {
        assert_eq!(commits(letters).family().nature, nature, "{letters}");
    }
}

#[test]
fn a_regression_is_dated_and_linked() {
    let family = commits("......FFFF..").sampled().family();
    assert_eq!(
        [family.last_good, family.first_bad, family.fixed_at],
        [5, 6, 10].map(|commit| Some(sha(commit)))
    );
    assert_eq!(
        family.compare_url.unwrap(),
        format!("https://github.test/example/sim/compare/{}...{}", sha(5), sha(6))
    );
    assert_eq!((family.state, family.rate.hits, family.rate.of), (State::Fixed, 4, 12));
}

#[test]
fn a_job_that_died_before_the_test_is_left_out_of_its_denominator() {
    let families = commits(".....FKFKFKF").report().families;
    let family = families.iter().find(|family| family.tests == [TEST]).unwrap();
    assert_eq!((family.nature, family.rate.hits, family.rate.of), (Nature::Regression, 4, 9));
}

#[test]
fn a_skipped_test_is_silenced_and_not_fixed() {
    let family = commits(".....FFFFssssssss").sampled().family();
    assert_eq!((family.nature, family.state, family.fixed_at), (Nature::Regression, State::Silenced, None));
}

#[test]
fn an_apparent_fix_says_how_many_more_clean_jobs_would_prove_it() {
    let record = "F.F..F.F.F";
    let family = commits(&format!("{record}.....")).family();
    assert_eq!((family.state, family.fixed_at), (State::Quiet, None));
    assert!(family.state_reason.unwrap().ends_with("7 more clean jobs would prove a fix."));
    let after = |clean| commits(&format!("{record}{}", ".".repeat(clean))).family().fixed_at;
    assert_eq!([after(11), after(12)], [None, Some(sha(10))]);
}

#[test]
fn a_failure_on_one_branch_is_that_branchs_own() {
    let mut ci = commits("......");
    ci.run(Push { branch: "pull-request/7", ..Push::main(50, 2) }, |_, _| fails_if(true));
    let family = ci.family();
    assert_eq!((family.branch.as_deref(), family.first_bad), (Some("pull-request/7"), None));
    assert!(family.reason.contains("one branch's own") && family.explained_by.is_empty());
}

#[test]
fn a_forks_main_is_not_the_default_branch() {
    let mut ci = commits("......FFFF");
    ci.history.attempts[6..].iter_mut().for_each(|attempt| attempt.from_fork = true);
    assert_eq!(ci.family().first_bad, None);
}

#[test]
fn a_driver_update_is_named_and_the_commit_is_not_blamed() {
    let mut ci = Ci::new(0, &ROWS[..2]);
    for night in 0..10 {
        let facts = || with_driver(fails_if(night >= 7), if night >= 7 { "590.10" } else { "580.95" });
        ci.run(Push::main(night.min(4), 1), |_, _| facts());
    }
    let family = ci.sampled().family();
    assert_eq!((family.nature, family.first_bad), (Nature::Regression, None));
    assert_eq!(family.began_with.unwrap(), "driver 580.95 to 590.10");
}

#[test]
fn a_test_that_always_fails_on_one_trigger_is_not_flaky() {
    let mut ci = Ci::new(0, &ROWS[..2]);
    for commit in 0..12 {
        ci.run(Push::main(commit, 1), |_, _| fails_if(false));
        ci.run(Push { event: "schedule", ..Push::main(commit, 1) }, |_, _| fails_if(true));
    }
    let family = ci.family();
    assert_eq!(
        (family.nature, &*family.explained_by[0].axis, &*family.explained_by[0].value),
        (Nature::Regression, "event", "schedule")
    );
}

/// A fault that strikes half the jobs of the rows whose names have all these words.
fn striking(rows: &[&str], words: &[&str]) -> Ci {
    let mut ci = Ci::new(1, rows);
    for commit in 0..40 {
        ci.run(Push::main(commit, 1), |rng, row| {
            fails_if(words.iter().all(|word| row.contains(word)) && rng.bool())
        });
    }
    ci.sampled()
}

#[test]
fn it_can_take_two_axes_together() {
    let rows: Vec<_> = (0..8)
        .map(|n| {
            format!(
                "test ({}, {}, {})",
                ["red", "blue"][n & 1],
                ["round", "flat"][n >> 1 & 1],
                ["old", "new"][n >> 2]
            )
        })
        .collect();
    let family = striking(&rows.iter().map(String::as_str).collect::<Vec<_>>(), &["red", "flat"]).family();
    let terms: Vec<_> = family
        .explained_by
        .iter()
        .map(|it| (&*it.value, it.inside.of, it.outside.hits, it.outside.of))
        .collect();
    assert_eq!(terms, [("red", 80, 0, 240), ("flat", 80, 0, 240)]);
}

#[test]
fn axes_that_pick_the_same_jobs_cannot_be_told_apart() {
    let family =
        striking(&["test (red, flat)", "test (blue, round)", "test (green, round)"], &["red"]).family();
    let [term] = &family.explained_by[..] else { panic!("{family:#?}") };
    let mut values: Vec<_> = term.confounded_with.iter().map(|it| &it.value).chain([&term.value]).collect();
    values.sort();
    assert_eq!(values, ["flat", "red"]);
}

#[test]
fn one_bad_runner_is_infrastructure() {
    let mut ci = Ci::new(0, &ROWS);
    let mut job = 0;
    for commit in 0..20 {
        ci.run(Push::main(commit, 1), |_, _| {
            job += 1;
            fails_if(job % 7 == 0)
        });
    }
    let jobs = ci.history.attempts.iter_mut().flat_map(|attempt| &mut attempt.jobs);
    jobs.for_each(|job| job.runner = Some(format!("gpu-{}", job.id % 7)));
    let family = ci.sampled().family();
    assert_eq!((family.nature, &*family.explained_by[0].value), (Nature::Infrastructure, "gpu-0"));
}

fn offline() -> Facts {
    let text = "curl: (6) Could not resolve host: files.test".into();
    let signal = Signal { line: 3, text, category: Some(Category::Network), weight: 80, ..Signal::default() };
    Facts { sessions: Vec::new(), signals: vec![signal], ..one_test(FAIL) }
}

#[test]
fn one_outage_blames_no_axis_and_is_not_fixed_by_a_commit() {
    let mut ci = Ci::new(0, &ROWS);
    for commit in 0..20 {
        let event = if commit == 5 { "schedule" } else { "push" };
        ci.run(Push { event, ..Push::main(commit, 2) }, |rng, _| (commit == 5 && rng.bool()).then(offline));
    }
    let family = ci.family();
    assert_eq!(
        (family.nature, family.state, family.explained_by),
        (Nature::Infrastructure, State::Quiet, vec![])
    );
}

#[test]
fn failures_with_no_name_or_error_are_never_flaky() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    let mut cut_short = log([(TEST, FAIL), ("t.py::last", Fate::Crash)]);
    cut_short.sessions[0].results[0].test = None;
    let mut logs = [Some(cut_short), None].into_iter().cycle();
    (0..4).for_each(|commit| ci.run(Push::main(commit, 2), |_, _| logs.next().unwrap()));
    let natures: Vec<_> = ci.report().families.into_iter().map(|it| (it.title, it.nature)).collect();
    assert!(natures.contains(&("Failures with no name or error".into(), Nature::Unknown)), "{natures:?}");
}

#[test]
fn a_network_error_is_infrastructure_unless_it_never_ends() {
    for (down, nature) in [(5..6, Nature::Infrastructure), (5..12, Nature::Regression)] {
        let mut ci = Ci::new(0, &ROWS);
        (0..12).for_each(|commit| ci.run(Push::main(commit, 1), |_, _| down.contains(&commit).then(offline)));
        let family = ci.family();
        assert_eq!((family.nature, family.first_bad.is_some()), (nature, nature == Nature::Regression));
    }
}

#[test]
fn a_cuda_bump_does_not_cut_a_rows_history() {
    let mut ci = commits(".....FFFFF");
    for (nth, attempt) in ci.history.attempts.iter_mut().enumerate() {
        let cuda = if nth < 5 { "13.2.1" } else { "13.4.2" };
        attempt.jobs[0].name = format!("Test linux-64 / Python 3.14, CUDA {cuda} (wheels), GPU l4");
    }
    let report = ci.report();
    assert_eq!((report.rows.len(), report.rows[0].jobs, report.rows[0].failed), (1, 10, 5));
    assert_eq!(report.families[0].first_bad, Some(sha(5)));
}

fn cascade(victims: &[&'static str], last: Fate) -> Facts {
    log([("t.py::first", Fate::Pass)]
        .into_iter()
        .chain(victims.iter().map(|&test| (test, Fate::Oom)))
        .chain([("t.py::last", last)]))
}

#[test]
fn a_cascade_keeps_its_id_and_its_fragments_whichever_victim_comes_first() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    ci.run(Push::main(0, 1), |_, _| cascade(&["t.py::a", "t.py::b", "t.py::c"], Fate::Pass));
    let id = ci.family().id;
    ci.run(Push::main(1, 1), |_, _| cascade(&["t.py::d", "t.py::c", "t.py::e[1]"], Fate::Pass));
    ci.run(Push::main(2, 1), |_, _| cascade(&["t.py::e[2]", "t.py::f", "t.py::a"], Fate::Crash));
    ci.run(Push::main(3, 1), |_, _| cascade(&["t.py::b"], Fate::Pass));
    let family = ci.family();
    assert_eq!((&family.id, &family.jobs[..], family.inferred), (&id, &[1, 2, 3, 4][..], 2));
    ci.history.since = Some(ci.history.attempts[1].created_at);
    assert_eq!(ci.family().id, id);
}

#[test]
fn cascades_with_victims_of_their_own_are_two_families() {
    let mut ci = Ci::new(0, &ROWS[..2]);
    for commit in 0..4 {
        ci.run(Push::main(commit, 1), |_, row| match row == ROWS[0] {
            true => cascade(&["a.py::x", "a.py::y", "a.py::z"], Fate::Pass),
            false => cascade(&["b.py::x", "b.py::y", "b.py::z"], Fate::Pass),
        });
    }
    let [one, other] = &ci.report().families[..] else { panic!() };
    assert!(one.id != other.id && one.jobs.len() == 4 && other.jobs.len() == 4);
}

#[test]
fn a_window_without_a_green_log_learns_its_background_from_older_ones() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    for (commit, fate) in [Fate::Pass, FAIL].into_iter().enumerate() {
        ci.run(Push::main(commit, 1), |_, _| log([("t.py::big", Fate::HiddenOom), (TEST, fate)]));
    }
    ci.history.since = Some(ci.history.attempts[1].created_at);
    let report = ci.report();
    assert_eq!((report.jobs.len(), report.jobs[0].events[0].role), (1, Role::Background));
    assert_eq!(report.families[1].nature, Nature::Background);
}

#[test]
fn a_job_with_two_faults_shares_its_cost_between_them() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    let mut fates = [
        [FAIL, FAIL],
        [FAIL, Fate::Pass],
        [Fate::Pass; 2],
        [FAIL, Fate::Pass],
        [Fate::Pass; 2],
        [Fate::Pass; 2],
    ]
    .into_iter();
    for commit in 0..3 {
        ci.run(Push::main(commit, 3), |_, _| {
            log(["t.py::often", "t.py::once"].into_iter().zip(fates.next().unwrap()))
        });
    }
    let costs: Vec<_> = ci
        .report()
        .families
        .iter()
        .map(|it| (it.cost.minutes, it.cost.reruns, it.cost.attempts_until_green, it.cost.pass_rate_gain))
        .collect();
    assert_eq!(costs, [(12.5, 3, Some(2.5), 0.3333), (2.5, 1, Some(3.0), 0.0)]);
}

/// A flake on every row, and from commit 20 a regression in the same words on some rows for some commits.
fn flake_and_regression(rows: &[&str], until: usize) -> Ci {
    let mut ci = Ci::new(0, &ROWS);
    let mut job = 0;
    for commit in 0..30 {
        ci.run(Push::main(commit, 2), |_, row| {
            job += 1;
            fails_if(job % 11 == 0 || (20..until).contains(&commit) && rows.contains(&row))
        });
    }
    ci.sampled()
}

#[test]
fn a_flake_does_not_hide_a_regression_in_the_same_test() {
    // No axis value picks out these two rows.
    let family = flake_and_regression(&[ROWS[0], ROWS[5]], 30).family();
    assert_eq!(family.nature, Nature::Regression, "{}", family.reason);
    let family = flake_and_regression(&ROWS, 22).family();
    assert_eq!(family.nature, Nature::Unknown);
    assert!(family.reason.starts_with("It failed 24 jobs in a row from 0000020 on"), "{}", family.reason);
    assert_eq!(flake_and_regression(&[], 30).family().nature, Nature::Flaky);
}

#[test]
fn accepting_a_flake_does_not_accept_a_regression_on_top_of_it() {
    let mut config = Config::default();
    let id = flake_and_regression(&[], 30).family().id;
    config.triage.insert(id, Triage { accepted: true, ..Triage::default() });
    let is_accepted = |rows| {
        let Ci { history, logs, .. } = flake_and_regression(rows, 30);
        let report = firstfault::history::report(history, &logs, &config).unwrap();
        report.families[0].triage.as_ref().unwrap().accepted
    };
    assert_eq!([&[][..], &[ROWS[0], ROWS[5]]].map(is_accepted), [true, false]);
}

#[test]
fn green_jobs_too_brief_to_have_run_the_tests_do_not_make_a_regression_flaky() {
    let mut ci = commits("......FF.FF.FF.F");
    for attempt in [8, 11, 14] {
        let job = &mut ci.history.attempts[attempt].jobs[0];
        job.seconds = Some(9);
        ci.logs.remove(&job.id);
    }
    let family = ci.family();
    assert_eq!((family.nature, family.rate.hits, family.rate.of), (Nature::Regression, 7, 13));
}

#[test]
fn victims_whose_errors_every_crash_took_are_known_from_other_cascades() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    ci.run(Push::main(0, 1), |_, _| cascade(&["t.py::a", "t.py::b", "t.py::c"], Fate::Pass));
    for commit in 1..3 {
        ci.run(Push::main(commit, 1), |_, _| cascade(&["t.py::a", "t.py::b", "t.py::mute[1]"], Fate::Crash));
    }
    ci.run(Push::main(3, 1), |_, _| cascade(&["t.py::mute[1]", "t.py::mute[2]", "t.py::a"], Fate::Crash));
    let job = ci.report().jobs.remove(3);
    let onset = job.onset().unwrap();
    assert_eq!((onset.test.as_deref(), onset.inferred), (Some("t.py::mute[1]"), true));
    assert_eq!(job.category, Some(Category::GpuOom));
}

#[test]
fn a_cascade_can_begin_in_a_test_that_no_other_job_shows_failing() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    ci.run(Push::main(0, 1), |_, _| cascade(&[], Fate::Pass));
    ci.run(Push::main(1, 1), |_, _| cascade(&["t.py::a", "t.py::b", "t.py::c"], Fate::Pass));
    ci.run(Push::main(2, 1), |_, _| cascade(&["t.py::mute", "t.py::a", "t.py::b"], Fate::Crash));
    let job = ci.report().jobs.remove(2);
    assert_eq!(
        (job.onset().unwrap().test.as_deref(), job.category),
        (Some("t.py::mute"), Some(Category::GpuOom))
    );
}

#[test]
fn a_cascades_example_is_the_job_that_shows_the_most() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    for (commit, victims) in [3, 4, 3].into_iter().enumerate() {
        let victims = &["t.py::a", "t.py::b", "t.py::c", "t.py::d"][..victims];
        ci.run(Push::main(commit, 1), |_, _| cascade(victims, Fate::Pass));
    }
    assert_eq!(ci.family().example, 1);
}

#[test]
fn a_run_is_listed_once_though_another_began_between_its_attempts() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    (0..2).for_each(|commit| ci.run(Push::main(commit, 2), |_, _| fails_if(commit == 0)));
    ci.history.attempts[1].created_at =
        ci.history.attempts[2].created_at + jiff::SignedDuration::from_hours(1);
    let runs: Vec<_> = ci.report().runs.iter().map(|run| (run.id, run.attempts)).collect();
    assert_eq!(runs, [(1, 2), (2, 1)]);
}

#[test]
fn tiny_histories_claim_nothing() {
    assert!(commits("").report().families.is_empty() && commits(".").report().families.is_empty());
    for letters in ["F", "FF", ".F", "F."] {
        let family = commits(letters).family();
        assert_eq!(
            (family.nature, family.first_bad, family.fixed_at),
            (Nature::Unknown, None, None),
            "{letters}"
        );
    }
}

#[test]
fn a_crash_that_no_cascade_escapes_belongs_to_it_even_where_it_comes_first() {
    for (after_the_last, families) in [(Fate::Crash, 1), (Fate::Pass, 2)] {
        let mut ci = Ci::new(0, &ROWS[..1]);
        let victims = ["t.py::a", "t.py::b", "t.py::c"];
        for (commit, last) in [Fate::Crash, Fate::Crash, after_the_last].into_iter().enumerate() {
            ci.run(Push::main(commit, 1), |_, _| cascade(&victims, last));
        }
        (3..9).for_each(|commit| ci.run(Push::main(commit, 1), |_, _| cascade(&[], Fate::Crash)));
        assert_eq!(ci.report().families.len(), families);
    }
}
