//! A log host whose reply looks final and is not.

use super::{Stored, history, undisturbed};
use crate::{
    github::{Delivery, Github, Reply},
    support::Scratch,
};

const JOB: u64 = 21002;

fn cut_to(reply: &mut Reply, bytes: usize) {
    reply.body.truncate(bytes);
    reply.delivery = Delivery::Unmeasured;
}

/// Fetches while the log's host has this fault, and says how often the log was asked for.
fn fetch_with(github: &Github, scratch: &Scratch, fault: fn(&mut Reply)) -> usize {
    github.meddle(move |_, request, reply| {
        if request.path() == format!("/blobs/{JOB}") {
            fault(reply);
        }
    });
    github.fetch(scratch, &[]);
    github.take_requests().iter().filter(|path| path.ends_with(&format!("{JOB}/logs"))).count()
}

#[test]
fn the_fetch_after_a_bad_reply_gets_the_real_log() {
    let (sound, expected) = undisturbed(history(2));
    let jobs = sound.report(&["report"]).jobs;
    let faults: [fn(&mut Reply); 5] = [
        |reply| *reply = Reply::text(200, "\n<!DOCTYPE html><title>Sign in</title>"),
        |reply| *reply = Reply::text(200, r#"{"message": "Server Error"}"#),
        |reply| *reply = Reply::text(200, ""),
        |reply| *reply = Reply::text(404, ""),
        |reply| cut_to(reply, 2100),
    ];
    for fault in faults {
        let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
        fetch_with(&github, &scratch, fault);
        assert_ne!(scratch.report(&["report"]).jobs, jobs);
        assert_eq!([(); 2].map(|()| fetch_with(&github, &scratch, |_| {})), [1, 0]);
        Stored::of(&scratch).matches(&expected);
        assert_eq!(scratch.report(&["report"]).jobs, jobs);
    }
}

#[test]
fn a_log_that_stays_as_it_is_is_asked_for_three_times_at_most() {
    let assert_asked = |fault, expected| {
        let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
        assert_eq!([(); 4].map(|()| fetch_with(&github, &scratch, fault)), expected);
        assert_eq!(Stored::of(&scratch).gaps, [""; 0]);
    };
    assert_asked((|reply| *reply = Reply::text(404, "")) as fn(&mut Reply), [1, 1, 1, 0]);
    assert_asked(|reply| *reply = Reply::text(200, ""), [1, 1, 1, 0]);
    assert_asked(|reply| cut_to(reply, 2100), [1, 1, 1, 0]);
    assert_asked(|reply| *reply = Reply::text(410, ""), [1, 0, 0, 0]);
    assert_asked(|reply| reply.delivery = Delivery::Unmeasured, [1, 0, 0, 0]);
}

#[test]
fn a_worse_reply_does_not_replace_a_cut_log() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
    fetch_with(&github, &scratch, |reply| cut_to(reply, 2100));
    assert_eq!(Stored::of(&scratch).gaps, ["1 log may have arrived cut short; fetch again."]);
    fetch_with(&github, &scratch, |reply| cut_to(reply, 100));
    fetch_with(&github, &scratch, |reply| *reply = Reply::text(404, ""));
    assert_eq!(std::io::read_to_string(Stored::of(&scratch).store.log(JOB).unwrap()).unwrap().len(), 2100);
}
