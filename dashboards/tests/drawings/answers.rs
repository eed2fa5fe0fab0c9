//! The keys that ask about a failure, and the health.

use std::{io::Write, sync::mpsc};

use firstfault_dashboards::{
    answer::{self, Sheet},
    tui::{Host, HostError, OnProgress, Question},
};
use firstfault_report::{Confirmation, Family, Job, Report};
use serde_json::{from_value, json};

use crate::{
    driver::{Driver, assert_shows},
    sample,
};

/// Tells the test what it is asked and given to copy, and answers with a search that has 40 jobs.
struct Witness(mpsc::Sender<String>);

impl Host for Witness {
    fn log(&self, _: &Job, _: &mut dyn Write) -> Result<(), HostError> {
        Err("no log".into())
    }

    fn refresh(&self, _: OnProgress) -> Result<Report, HostError> {
        Ok(with_health(5))
    }

    fn confirm(&self, _: &Family) -> Result<Confirmation, HostError> {
        Err("no GPU".into())
    }

    fn browse(&self, _: &str) -> Result<(), HostError> {
        Err("no browser".into())
    }

    fn copy(&self, text: &str) -> Result<(), HostError> {
        Ok(self.0.send(text.to_owned())?)
    }

    fn answer(&self, _: &Report, question: &Question) -> Result<Sheet, HostError> {
        self.0.send(format!("{question:?}"))?;
        let jobs: Vec<_> =
            (0..40).map(|id| json!({"job": {"id": id, "name": format!("row-{id}")}, "matches": 1})).collect();
        Ok(answer::search(&from_value(json!({"patterns": ["needle"], "searched": 50, "jobs": jobs}))?))
    }
}

fn with_health(weeks: u32) -> Report {
    let week = |nth: u32| {
        let day =
            |nth: u32| jiff::Timestamp::from_second(1_767_225_600 + i64::from(nth) * 7 * 86_400).unwrap();
        json!({
            "from": day(nth), "to": day(nth + 1), "green": 0.95 - 0.15 * f64::from(nth), "runs": 200,
            "first_attempt_passes": 120 + 5 * nth, "queue_entries": 40, "ejections": 9 - nth, "hours": 500.0,
            "hours_lost": 60.0, "mends": 4, "hours_to_mend": 2.0 + f64::from(nth),
        })
    };
    let health = json!({"weeks": (0..weeks).map(week).collect::<Vec<_>>(), "worse": ["green"]});
    Report { health: Some(from_value(health).unwrap()), ..sample::history(6, 12) }
}

fn witnessed() -> (Driver, mpsc::Receiver<String>) {
    let (sender, heard) = mpsc::channel();
    (Driver::with_host(with_health(2), Witness(sender)), heard)
}

#[test]
fn each_key_asks_about_what_is_selected_and_esc_returns() {
    let report = sample::history(6, 12);
    let family = &report.families[0];
    let (mut driver, heard) = witnessed();
    for (keys, asked) in [
        ("t", format!("Test({:?})", family.tests[0])),
        ("d", "FamilyDiff(0)".to_owned()),
        ("s", "Search(".to_owned()),
        ("b", format!("Brief({}, Some(0))", family.example)),
        ("\nd", format!("JobDiff({})", family.example)),
        (
            "Gt",
            format!("Test({:?})", report.jobs[family.example].events.last().unwrap().test.as_ref().unwrap()),
        ),
    ] {
        assert_shows(&driver.press(keys), &["Search for needle"]);
        assert_shows(&heard.try_recv().unwrap(), &[&asked]);
        assert!(!driver.press("\x1b").contains("needle"));
    }
}

#[test]
fn y_copies_the_brief_and_its_capital_the_family() {
    let (mut driver, heard) = witnessed();
    assert_shows(&driver.press("y"), &["Copied the brief"]);
    assert_shows(&heard.try_iter().collect::<String>(), &["Brief(", "## Search for `needle`"]);
    assert_shows(&driver.press("Y"), &["Copied the family"]);
    assert_shows(&heard.try_recv().unwrap(), &["GPU OOM cascade"]);
}

#[test]
fn an_answer_shows_all_on_request_and_can_be_filtered() {
    let mut driver = witnessed().0;
    assert_shows(&driver.press("s"), &["No answer"]);
    let (mut driver, _heard) = witnessed();
    assert_shows(&driver.press("sG"), &["Left out: 20 jobs. Press a for more."]);
    let filtered = driver.press("a/row-39\n");
    assert!(filtered.contains("job 39") && !filtered.contains("row-38"), "{filtered}");
}

#[test]
fn the_health_screen_follows_a_refresh() {
    let mut driver = witnessed().0;
    insta::assert_snapshot!("health_80x24", driver.press("5"));
    assert_shows(&driver.press("r"), &["5 weeks", "35%"]);
    assert_shows(&Driver::new(sample::file()).press("5"), &["not on files"]);
}
