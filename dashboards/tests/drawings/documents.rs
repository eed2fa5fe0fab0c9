//! The text, Markdown and HTML reports.

use firstfault_dashboards::{html, markdown, text};
use firstfault_report::{Family, Nature, Report, Standing, State, Status, Suspect};

use crate::{driver::assert_shows, sample};

/// A history with many rows and many families.
fn crowded() -> Report {
    let mut report = sample::history(65, 12);
    let copy = |(family, nth): (&Family, u32)| Family { id: format!("{nth:08x}"), ..family.clone() };
    report.families = report.families.iter().cycle().zip(0..40).map(copy).collect();
    report
}

#[test]
fn a_history_and_a_file_in_text_and_markdown() {
    for (name, report) in [("history", sample::history(6, 12)), ("file", sample::file())] {
        insta::assert_snapshot!(format!("{name}_text"), text::report(&report, text::Options::default()));
        insta::assert_snapshot!(
            format!("{name}_markdown"),
            markdown::report(&report, markdown::Options::default())
        );
    }
}

#[test]
fn text_is_a_screenful_at_any_width_and_says_what_it_left_out() {
    let history = crowded();
    let files = Report { repository: None, ..history.clone() };
    for (report, left_out) in [(history, "more rows"), (files, "more logs")] {
        for width in [80, 110, 140] {
            let text = text::report(&report, text::Options { width, ..Default::default() });
            assert!(text.lines().count() <= 50, "{text}");
            assert!(text.lines().all(|line| line.chars().count() <= width), "{text}");
            assert_shows(&text, &["more families", left_out, "--all"]);
        }
    }
}

#[test]
fn background_is_mentioned_however_low_it_ranks() {
    let mut report = crowded();
    report.families.sort_by_key(|family| family.nature == Nature::Background);
    assert_shows(
        &text::report(&report, text::Options { width: 80, ..Default::default() }),
        &["\n31 BACKGROUND"],
    );
}

#[test]
fn all_leaves_nothing_out() {
    let text = text::report(&crowded(), text::Options { all: true, ..Default::default() });
    let markdown = markdown::report(&crowded(), markdown::Options { all: true, ..Default::default() });
    assert_shows(&text, &["\n40 BACKGROUND", "py3.74"]);
    assert_shows(&markdown, &["### 40. BACKGROUND", "py3.74"]);
    assert!(!text.contains("Left out") && !markdown.contains("Left out"));
}

#[test]
fn markdown_keeps_to_its_budget_and_says_that_it_was_cut() {
    let report = crowded();
    for max_bytes in [200, 600, 1000] {
        let whole = markdown::report(&report, markdown::Options { all: true, max_bytes });
        for text in [whole, markdown::family(&report, &report.families[0], max_bytes)] {
            assert!(text.len() <= max_bytes && text.matches("```").count() % 2 == 0, "{text}");
            assert_shows(text.lines().last().unwrap(), &["Cut to fit"]);
        }
    }
}

#[test]
fn html_links_to_every_job_and_asks_for_nothing() {
    let report = sample::history(6, 12);
    let page = html::report(&report, false);
    for job in &report.jobs {
        assert_shows(&page, &[&format!("href=\"{}\"", job.url.as_ref().unwrap())]);
    }
    assert_shows(
        &page,
        &["default-src 'none'", "<svg", "onset at 52%, 24 victims, died at 93%", "HIDES OOM"],
    );
    for request in ["<script", "src=", "url(", "@import", "stylesheet"] {
        assert!(!page.contains(request), "{request}");
    }
}

#[test]
fn a_heading_takes_one_line_and_all_gives_the_rest_of_it_below() {
    let (mut history, mut file) = (sample::history(6, 12), sample::file());
    history.families[0].title = format!("{}end", "long ".repeat(30));
    file.jobs[0].name = history.families[0].title.clone();
    for (report, all) in [(&history, false), (&history, true), (&file, false), (&file, true)] {
        let text = text::report(report, text::Options { width: 80, all, ..Default::default() });
        let after = text.lines().skip_while(|line| !line.contains("long")).nth(1).unwrap();
        assert!(after.starts_with("  "), "{text}");
        assert_eq!(text.contains("long end"), all, "{text}");
    }
}

#[test]
fn a_family_that_no_axis_explains_says_where_it_was_seen() {
    let mut report = sample::history(6, 12);
    for (rows, words) in [
        (&[1][..], "only on test (linux, py3.11)"),
        (&[0, 1], "on 2 of 6 rows: test (linux, py3.11), test (windows, py3.10)"),
        (&[0, 1, 2, 3, 4, 5], "8 of 83 jobs; since"),
    ] {
        report.families[1].rows = rows.iter().map(|&row: &usize| report.rows[row].id.clone()).collect();
        assert_shows(&text::report(&report, text::Options { width: 140, ..Default::default() }), &[words]);
    }
}

#[test]
fn a_cascade_names_three_suspects_and_a_death_that_its_example_lacks() {
    let mut report = sample::history(6, 12);
    let family = &mut report.families[0];
    family.suspects =
        (0..5).map(|nth| Suspect { test: format!("test_{nth}"), ..Suspect::default() }).collect();
    family.suspects_basis = Some("Try `firstfault probe trace`.".into());
    report.jobs[family.example].events.pop();
    let text = text::report(&report, text::Options::default());
    assert_shows(&text, &["test_2\n", "top 3 of 5", "died in 9 of 10 jobs, as in run 12 at 93%"]);
    assert_shows(
        &markdown::report(&report, markdown::Options::default()),
        &["Try `firstfault probe trace`."],
    );
}

#[test]
fn a_failure_that_the_healthy_row_shares_is_called_background() {
    let mut report = sample::file();
    report.jobs[0].events[0].status = Status::Failed;
    let text = text::report(&report, text::Options::default());
    assert_shows(&text, &["background the row's usual OOM failed 1 test, at 11%"]);
    assert!(!text.contains("outside the cascade"), "{text}");
}

#[test]
fn fixed_families_and_branches_own_are_folded_and_the_backlog_is_told_once() {
    use Standing::{Backlog, Blocking, Branch, Mended};
    let mut report = sample::history(6, 12);
    let family = |(nth, standing)| Family {
        title: format!("{standing} {nth}"),
        standing: Some(standing),
        tests: vec![format!("test_{nth}")],
        state: State::Active,
        ..report.families[1].clone()
    };
    report.families =
        [Blocking, Backlog, Backlog, Mended, Branch].into_iter().enumerate().map(family).collect();
    let text = text::report(&report, text::Options { width: 140, ..Default::default() });
    for page in [text, markdown::report(&report, markdown::Options::default())] {
        assert_shows(
            &page,
            &["1 family failing, a backlog of 2 tests", "1 fixed", "blocking 0", "backlog 1"],
        );
        assert!(["backlog 2", "mended 3", "branch 4"].iter().all(|title| !page.contains(title)), "{page}");
    }
    assert_shows(&html::report(&report, false), &["<summary>2 more families", "branch 4"]);
}
