//! Text from a log stays text in every drawing.

use firstfault_dashboards::{html, markdown, safe, text};
use firstfault_report::Report;
use serde_json::Value;

use crate::{driver::Driver, sample};

fn secret() -> String {
    "a1B2".repeat(9)
}

/// The samples, with `mischief` before each text whose field is `wanted`, and that the report's types allow it in.
fn tainted(mischief: &str, wanted: fn(&str) -> bool) -> [Report; 2] {
    fn paths(value: &Value, path: String, found: &mut Vec<String>) {
        match value {
            Value::String(_) => found.push(path),
            Value::Array(items) => {
                (0..).zip(items).for_each(|(at, item)| paths(item, format!("{path}/{at}"), found))
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, item)| paths(item, format!("{path}/{key}"), found))
            }
            _ => {}
        }
    }
    const WORDS: [&str; 10] =
        ["outcome", "category", "log", "kind", "status", "role", "phase", "mechanism", "nature", "state"];
    [sample::history(3, 8), sample::file()].map(|report| {
        let (mut value, mut found) = (serde_json::to_value(report).unwrap(), Vec::new());
        paths(&value, String::new(), &mut found);
        for path in found {
            let field = path.rsplit('/').find(|part| part.parse::<u32>().is_err()).unwrap();
            if !WORDS.contains(&field) && wanted(field) {
                let text = value.pointer_mut(&path).unwrap();
                *text = format!("{mischief}{}", text.as_str().unwrap()).into();
            }
        }
        serde_json::from_value(value).unwrap()
    })
}

fn hostile() -> [Report; 2] {
    let mischief =
        format!("::stop::\x1b[2J\u{9b}H\r\n::error::` @team <img> | ##[error] [a](b) ghp_{} ", secret());
    tainted(&mischief, |_| true)
}

#[track_caller]
fn assert_inert(drawing: &str) {
    assert!(drawing.contains("team"), "the text itself is kept:\n{drawing}");
    assert!(!drawing.contains(|c: char| c.is_control() && c != '\n'), "{drawing}");
    assert!(!drawing.contains("##[") && !drawing.contains(&secret()), "{drawing}");
    assert!(!drawing.lines().any(|line| line.trim_start().starts_with("::")), "{drawing}");
}

#[test]
fn in_text_wherever_the_lines_break() {
    for report in hostile() {
        for width in 40..70 {
            assert_inert(&text::report(&report, text::Options { width, all: width % 2 == 0, color: false }));
        }
    }
}

#[test]
fn in_markdown_as_a_parser_reads_it() {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    for report in hostile() {
        let drawing = markdown::report(&report, markdown::Options { all: true, ..Default::default() });
        assert_inert(&drawing);
        for event in Parser::new_ext(&drawing, Options::ENABLE_TABLES) {
            match event {
                Event::Text(text) => assert!(!text.contains(['@', '|', '<']), "{text}\n{drawing}"),
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                    panic!("{event:?}\n{drawing}")
                }
                _ => {}
            }
        }
    }
}

#[test]
fn in_html() {
    for report in hostile() {
        let page = html::report(&report, true);
        assert_inert(&page);
        assert!(!page.contains("<img") && !page.contains("href=\":"));
    }
}

#[test]
fn on_every_screen_of_the_dashboard() {
    let [history, _] = hostile();
    for keys in ["", "2", "3", "4", "\n", "\n\n", " ", "?"] {
        let mut driver = Driver::new(history.clone());
        driver.size = (300, 60);
        let screen = driver.press(keys);
        assert!(screen.contains("␛[2J") || screen.contains("team"), "{screen}");
        assert!(
            !screen.contains(|c: char| c.is_control() && c != '\n') && !screen.contains(&secret()),
            "{screen}"
        );
    }
}

#[test]
fn masking_a_report_reaches_every_field_that_quotes_a_log() {
    let quotes_log = |field: &str| {
        ["text", "test", "tests", "frames", "title", "reason", "summary", "source", "row", "rows", "value"]
            .contains(&field)
    };
    for mut report in tainted(&format!("ghp_{} ", secret()), quotes_log) {
        safe::mask(&mut report);
        let json = serde_json::to_string(&report).unwrap();
        assert!(json.contains("ghp_***") && !json.contains(&secret()));
    }
}
