//! The text, Markdown and HTML reports.

use firstfault_dashboards::{html, markdown, text};
use firstfault_report::{Family, Nature, Report};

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
            assert!(text.lines().count() <= 48, "{text}");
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
