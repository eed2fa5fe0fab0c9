//! A GitHub that falters.

use std::{collections::HashSet, io, time::Duration};

use super::{Stored, history, undisturbed};
use crate::{
    github::{Delivery, Github, Job, Log, REPOSITORY, Reply, Run},
    support::{Ran, Scratch},
};

#[test]
fn each_kind_of_passing_fault_costs_nothing() {
    let (_scratch, expected) = undisturbed(history(2));
    let faults: [fn(&mut Reply); 5] = [
        |reply| *reply = Reply::error(502, "Server Error"),
        |reply| *reply = Reply::text(500, ""),
        |reply| reply.delivery = Delivery::CutOff,
        |reply| {
            *reply = Reply::error(403, "You have exceeded a secondary rate limit.").header("retry-after", 0)
        },
        |reply| *reply = Reply::text(429, "").header("retry-after", 0),
    ];
    for fault in faults {
        let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
        let mut seen = HashSet::new();
        github.meddle(move |_, request, reply| {
            if seen.insert(request.path().to_owned()) {
                fault(reply);
            }
        });
        github.fetch(&scratch, &[]);
        Stored::of(&scratch).matches(&expected);
    }
}

#[test]
fn silence_times_out_before_a_reply_and_within_one() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
    let mut silences = vec![("/runs/1/jobs", Delivery::Never), ("/blobs/21002", Delivery::Stalled)];
    github.meddle(move |_, request, reply| {
        if let Some(at) = silences.iter().position(|(path, _)| request.path().ends_with(path)) {
            reply.delivery = silences.remove(at).1;
        }
    });
    Ran::from(github.aim(scratch.command(&["fetch", REPOSITORY])).env("FIRSTFAULT_TIMEOUT_MS", "500"))
        .succeeded();
    Stored::of(&scratch).matches(&undisturbed(history(2)).1);
}

#[test]
fn a_page_that_is_too_large_is_asked_for_in_smaller_ones() {
    let wide = Run::new(200, (0..130).map(|row| Job::passed(&format!("test ({row})"))));
    let (scratch, github) = (Scratch::new(), Github::serving(history(110).into_iter().chain([wide])));
    github.meddle(|_, request, reply| {
        if request.number("per_page") > Some(80) && request.number("page") == Some(2) {
            *reply = Reply::error(502, "Server Error");
        }
    });
    github.fetch(&scratch, &["--green", "0"]);
    let stored = Stored::of(&scratch);
    assert_eq!((stored.jobs.len(), stored.gaps.len()), (110 * 3 + 27 + 130, 0));
}

#[test]
fn what_keeps_failing_is_reported_and_the_next_fetch_mends_it() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(4)));
    github.meddle(|_, request, reply| match request.path().rsplit_once("/actions/") {
        Some((_, "runs/3/jobs" | "jobs/21002/logs")) => *reply = Reply::error(503, "Unavailable"),
        _ if request.path() == "/blobs/41002" => reply.delivery = Delivery::CutOff,
        _ => {}
    });
    let ran = github.fetch(&scratch, &[]);
    assert!(ran.stderr.contains("warning: 1 run could not be fetched: GitHub answered 503"));
    assert!(ran.stderr.contains("warning: 2 logs could not be fetched"), "{}", ran.stderr);
    assert_eq!(github.take_requests().iter().filter(|path| path.ends_with("21002/logs")).count(), 5);
    assert!(!Stored::of(&scratch).logs().contains(&41002));

    github.meddle(|_, _, _| {});
    github.fetch(&scratch, &["--green", "all"]);
    let stored = Stored::of(&scratch);
    assert_eq!((stored.logs().len(), stored.gaps.len()), (13, 0));
}

#[test]
fn an_outage_ends_the_fetch_early() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(100)));
    github.meddle(|_, request, reply| {
        if request.path().ends_with("/jobs") {
            *reply = Reply::error(500, "Server Error");
        }
    });
    assert!(github.fetch(&scratch, &[]).stderr.contains("A fetch stopped at the runs of"));
    assert_eq!(github.take_requests().into_iter().collect::<HashSet<_>>().len(), 2 + 16);
}

#[test]
fn refused_annotations_cost_one_request_a_fetch_until_the_token_may_read_them() {
    let annotations = vec!["The job has exceeded the maximum execution time of 1h0m0s".to_owned()];
    let cancelled =
        |name| Job { conclusion: "cancelled", annotations: annotations.clone(), ..Job::passed(name) };
    let (scratch, github) = (Scratch::new(), Github::serving([Run::new(1, ["a", "b"].map(cancelled))]));
    github.meddle(|_, request, reply| {
        if request.path().ends_with("/annotations") {
            *reply = Reply::error(403, "Resource not accessible by integration");
        }
    });
    for _ in 0..2 {
        assert_eq!(github.fetch(&scratch, &[]).stderr.matches("checks=read").count(), 1);
        assert_eq!(github.take_requests().iter().filter(|path| path.ends_with("/annotations")).count(), 1);
        assert_eq!(Stored::of(&scratch).logs().len(), 2);
    }

    github.meddle(|_, _, _| {});
    github.fetch(&scratch, &[]);
    let stored = Stored::of(&scratch);
    assert!(stored.ids().into_iter().all(|job| stored.store.annotations(job) == annotations));
}

fn fetch_with(github: &Github, scratch: &Scratch, name: &str, value: &str) {
    Ran::from(github.aim(scratch.command(&["fetch", REPOSITORY])).env(name, value)).succeeded();
}

#[test]
fn a_huge_log_loses_its_middle_and_keeps_its_line_numbers() {
    let Log::Text(ending) = Job::failed("a").log else { unreachable!() };
    let whole = format!("{}\n", "waiting ".repeat(12)).repeat(20_000) + &ending;
    let job = Job::new("a", "failure", Log::Text(whole.as_str().into()));
    let (scratch, github) = (Scratch::new(), Github::serving([Run::new(1, [job])]));
    fetch_with(&github, &scratch, "FIRSTFAULT_MAX_LOG_MIB", "1");

    let kept = io::read_to_string(Stored::of(&scratch).store.log(11000).unwrap()).unwrap();
    assert!(kept.contains("[firstfault left out") && kept.len() < (1 << 20) + 20_000);
    let report = scratch.report(&["report"]);
    let line = report.jobs[0].cause.as_ref().unwrap().line.unwrap() as usize;
    assert!(whole.lines().nth(line - 1).unwrap().ends_with("assert 3 == 4"));
    assert_eq!(
        report.coverage.gaps,
        ["Part of 1 log was left out for length; the newest is that of job 11000."]
    );
}

#[test]
fn no_reply_holds_a_fetch_for_ever() {
    let endless = |body: &str, pause| Reply {
        delivery: Delivery::Endless(Duration::from_millis(pause)),
        ..Reply::text(200, body)
    };
    let flood = endless(&"waiting\n".repeat(10_000), 0);
    for (path, bad_reply, setting, gap) in [
        ("/blobs/21002", flood.clone(), ("FIRSTFAULT_MAX_LOG_MIB", "1"), "left out for length"),
        ("/runs/2/jobs", flood, ("FIRSTFAULT_MAX_LOG_MIB", "1"), "far too long"),
        ("/blobs/21002", endless("x", 20), ("FIRSTFAULT_TIMEOUT_MS", "500"), "too slowly"),
    ] {
        let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
        github.meddle(move |_, request, reply| {
            if request.path().ends_with(path) {
                *reply = bad_reply.clone();
            }
        });
        fetch_with(&github, &scratch, setting.0, setting.1);
        let gaps = Stored::of(&scratch).gaps;
        assert!(gaps.len() == 1 && gaps[0].contains(gap), "{gaps:?}");
    }
}

#[test]
fn a_link_that_leads_nowhere_costs_one_request() {
    for location in ["/blobs/21002", "file:///blobs/21002"] {
        let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
        github.meddle(move |_, request, reply| {
            if request.path().ends_with("/21002") {
                *reply = Reply::redirect(302, format!("{location}?link=0"));
            }
        });
        assert!(github.fetch(&scratch, &[]).stderr.contains("its redirects lead nowhere"));
        assert_eq!(github.take_requests().iter().filter(|path| path.ends_with("21002/logs")).count(), 1);
    }
}
