//! The progress and totals of pytest-sugar, whose totals pytest-pretty prints too.

use firstfault_report::{Counts, Status};

use super::syntax::{self, Word};

pub const SUGAR_HEADER: &str = "Test session starts (platform: ";
/// What sugar draws on both sides of a traceback's heading.
pub const SUGAR_RAIL: char = '―';

/// A row of sugar's progress. It draws the row anew for each result.
pub struct Row<'a> {
    /// The file, or with `-v` the test. Empty where a long row goes on.
    pub name: &'a str,
    pub latest: Word,
    pub percent: u8,
}

impl<'a> Row<'a> {
    /// Reads ` tests/test_a.py ✓✓⨯   33% ███▍`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let before_bar = text.trim_end_matches(|it| it == ' ' || ('█'..='▏').contains(&it));
        let (results, percent) = before_bar.strip_suffix('%')?.rsplit_once(' ')?;
        let percent = percent.parse().ok()?;
        // An error outside the test's body gets no mark. sugar's summary calls it a failure.
        let Some((name, marks)) = results.trim_end().rsplit_once(' ') else {
            let is_blank = results.trim().is_empty() && before_bar.len() < text.len();
            return is_blank.then_some(Self { name: "", latest: Word::Other(Status::Failed), percent });
        };
        let words = marks.chars().map(|mark| match mark {
            '✓' => Some(Word::Passed),
            '⨯' | 'ₓ' => Some(Word::Other(Status::Failed)),
            's' | 'x' | 'X' | 'R' => syntax::letter(mark),
            _ => None,
        });
        let latest = words.reduce(Option::and)??;
        Some(Self { name: name.trim_start(), latest, percent })
    }
}

/// Whether a line is `Results (0.08s):`, under which the totals stand.
pub fn opens_totals(text: &str) -> bool {
    text.starts_with("Results (") && text.ends_with("):")
}

/// Reads a line under that, such as `   5 failed` or the place of a failure. False if the totals are over.
pub fn read_total(text: &str, counts: &mut Counts) -> bool {
    let Some((number, word)) = text.trim_start().split_once(' ').filter(|_| text.starts_with(' ')) else {
        return false;
    };
    if let Some((number, count)) = number.parse().ok().zip(syntax::count_of(word, counts)) {
        *count = number;
    }
    number == "-" || number.parse::<u32>().is_ok()
}
