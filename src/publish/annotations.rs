//! The workflow commands that put families on a run's page.

use firstfault_dashboards::safe;
use firstfault_report::{Family, Nature, Report, Scope, State, plural};

use super::{Change, News};

/// GitHub shows no more than this many of a step's annotations of one level.
const MOST: usize = 10;

/// In characters, of which each is at most two of the 4,096 UTF-16 units that GitHub keeps.
const MESSAGE_LENGTH: usize = 2000;

/// A command for each family that is active, not accepted and no branch's own, those in the news first.
pub fn annotations(report: &Report, news: &News<'_>) -> Vec<String> {
    let mut families: Vec<_> = report.families.iter().collect();
    families.retain(|family| {
        family.state == State::Active && !family.is_accepted() && family.scope != Some(Scope::Branch)
    });
    families
        .sort_by_cached_key(|family| !matches!(news.change_of(family), Some(Change::New | Change::Worse)));

    let mut commands: Vec<_> = families.iter().take(MOST).map(|family| annotation(report, family)).collect();
    if families.len() > MOST {
        let rest = plural(families.len() - MOST, "more active family");
        commands.push(command("notice", "firstfault", &[format!("Left out: {rest}. See the job summary.")]));
    }
    if report.coverage.partial {
        commands.push(command("notice", "The report is partial", &report.coverage.gaps));
    }
    commands
}

fn annotation(report: &Report, family: &Family) -> String {
    let level = if family.nature == Nature::Regression { "error" } else { "warning" };
    let count =
        format!("Family {}, in {} of {}.", family.id, family.rate.hits, plural(family.rate.of, "job"));
    let example = report.jobs.get(family.example).and_then(|job| safe::web_address(job.url.as_deref()?));
    let lines: Vec<_> = [count, family.reason.clone()].into_iter().chain(example).collect();
    command(level, &format!("{}: {}", family.nature, family.title), &lines)
}

fn command(level: &str, title: &str, lines: &[String]) -> String {
    let lines: Vec<_> = lines.iter().map(|line| safe::line(line)).collect();
    let title = escape(&safe::line(title), 250).replace(':', "%3A").replace(',', "%2C");
    format!("::{level} title={title}::{}", escape(&lines.join("\n"), MESSAGE_LENGTH))
}

fn escape(text: &str, most: usize) -> String {
    let mark = text.chars().nth(most).map(|_| '…');
    text.chars().take(most).chain(mark).collect::<String>().replace('%', "%25").replace('\n', "%0A")
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn a_logs_text_cannot_end_a_command_or_begin_one() {
        assert_eq!(
            command(
                "error",
                "a::b, 5%\r\n::stop",
                &["x\n::add-mask::y ##[error]%0A".to_owned(), "z".to_owned()]
            ),
            r"::error title=a%3A%3Ab%2C 5%25  %3A%3Astop::x ::add-mask::y ##\[error]%250A%0Az"
        );
    }

    #[test]
    fn there_are_no_more_than_github_shows() {
        let family = |id: u8| Family { id: id.to_string(), reason: "😀".repeat(5000), ..Family::default() };
        let report = Report { families: (0..13).map(family).collect(), ..Report::default() };
        let commands = annotations(&report, &News::since(None, &report, Timestamp::UNIX_EPOCH));
        assert_eq!(commands.len(), 11);
        assert!(commands[10].contains("Left out: 3 more active families"));
        assert!(commands[0].encode_utf16().count() < 4096 && commands[0].ends_with('…'));
    }
}
