//! `firstfault grep`.

use anyhow::{Result, ensure};
use firstfault_dashboards::answer;
use firstfault_report::{Category, answer::JobRef};

use super::{Printing, Stored};
use crate::{
    answers::{self, Query},
    cli::{
        exit::Exit,
        globals::Globals,
        output::{self, Format},
    },
    history,
};

/// How many of a log's matches are quoted: by default, and where everything is asked for.
const FEW: u64 = 3;
const MANY: u64 = 100;

/// Search the stored logs, and say since when, where and in which jobs a line shows
///
/// Lines are searched without their timestamps and colours. The flags for matching are ripgrep's.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault grep 'ECC error'
  firstfault grep -i -C2 'xid [0-9]+' --since 7d --row h100
  firstfault grep -F 'no licence seat' --rule=network >> firstfault.toml")]
pub(in crate::cli) struct Args {
    /// A regular expression, in the syntax of Rust's regex crate
    #[arg(required_unless_present = "regexp")]
    pattern: Option<String>,
    /// Search only the rows whose names have this text
    #[arg(long, value_name = "TEXT")]
    row: Option<String>,
    /// Search only this branch
    #[arg(long, value_name = "BRANCH")]
    branch: Option<String>,
    /// Print a [[rule]] for firstfault.toml that gives such lines this category
    #[arg(long, value_name = "CATEGORY", num_args = ..=1, require_equals = true, default_missing_value = "other")]
    #[arg(conflicts_with_all = ["invert_match", "count", "files_with_matches", "format", "max_bytes"])]
    rule: Option<Category>,
    #[command(flatten)]
    stored: Stored,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    matching: Matching,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Matching")]
struct Matching {
    /// Another pattern, which may start with a dash; can be repeated
    #[arg(long, short = 'e', value_name = "PATTERN", allow_hyphen_values = true)]
    regexp: Vec<String>,
    /// Take the patterns as plain text
    #[arg(long, short = 'F')]
    fixed_strings: bool,
    /// Ignore case
    #[arg(long, short)]
    ignore_case: bool,
    /// Ignore case, unless a pattern has a capital
    #[arg(long, short = 'S')]
    smart_case: bool,
    /// Match only whole words
    #[arg(long, short)]
    word_regexp: bool,
    /// Match only whole lines
    #[arg(long, short = 'x')]
    line_regexp: bool,
    /// Find the lines that do not match
    #[arg(long, short = 'v')]
    invert_match: bool,
    /// Show this many lines after each match
    #[arg(long, short = 'A', value_name = "N")]
    after_context: Option<u16>,
    /// Show this many lines before each match
    #[arg(long, short = 'B', value_name = "N")]
    before_context: Option<u16>,
    /// Show this many lines before and after each match
    #[arg(long, short = 'C', value_name = "N")]
    context: Option<u16>,
    /// Leave each log after this many matches
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_count: Option<u64>,
    /// List the jobs and how many of their lines match, and not the lines
    #[arg(long, short)]
    count: bool,
    /// The same
    #[arg(long, short = 'l')]
    files_with_matches: bool,
    /// Accepted for habit's sake: lines always have their numbers
    #[arg(long, short = 'n', hide = true)]
    line_number: bool,
}

impl Args {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let query = self.query();
        ensure!(
            query.patterns.iter().all(|it| !it.is_empty()),
            "the pattern is empty, and would match every line"
        );
        let (store, history) = self.stored.open(globals)?;
        history.gaps.iter().for_each(output::warning);
        let mut jobs = history::job_list(&history, &store, &globals.config()?);
        jobs.retain(|job| self.includes(job));
        ensure!(!jobs.is_empty(), "no stored job is on that row and branch; check --row and --branch");
        let search = answers::search(&query, &jobs, &store)?;
        let Some(category) = self.rule else {
            return self.printing.print(&search, || answer::search(&search));
        };
        let rule = answers::rule(&query, &search, category)?;
        self.printing.output.write(|out| out.write_all(rule.as_bytes()))?;
        Ok(Exit::Done)
    }

    fn includes(&self, job: &JobRef) -> bool {
        self.row.as_ref().is_none_or(|text| job.row.to_lowercase().contains(&text.to_lowercase()))
            && (self.branch.is_none() || job.branch == self.branch)
    }

    fn query(&self) -> Query {
        let flags = &self.matching;
        let patterns: Vec<_> = self.pattern.iter().chain(&flags.regexp).cloned().collect();
        // The capital of `\S` is not a letter to be matched.
        let has_capital = |pattern: &String| {
            let is_escaped = |at: usize| !flags.fixed_strings && pattern[..at].ends_with('\\');
            pattern.char_indices().any(|(at, c)| c.is_uppercase() && !is_escaped(at))
        };
        Query {
            is_literal: flags.fixed_strings,
            ignores_case: flags.ignore_case || flags.smart_case && !patterns.iter().any(has_capital),
            whole_words: flags.word_regexp,
            whole_lines: flags.line_regexp,
            is_inverted: flags.invert_match,
            lines_before: flags.before_context.or(flags.context).unwrap_or(0).into(),
            lines_after: flags.after_context.or(flags.context).unwrap_or(0).into(),
            most_matches: flags.max_count,
            quoted_matches: match self.printing.format() {
                _ if flags.count || flags.files_with_matches => 0,
                format if format == Format::Json || self.printing.output.all => {
                    flags.max_count.unwrap_or(MANY)
                }
                _ => FEW,
            },
            patterns,
        }
    }
}
