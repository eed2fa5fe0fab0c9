//! The options of `publish` that keep an issue for each costly family.

use anyhow::Result;
use firstfault_dashboards::{answer, markdown};
use firstfault_report::{Family, Report, plural};

use crate::{
    answers::Sources,
    cli::{fetch::progress_bar, globals::Globals, output},
    github::Issue,
    publish::family_issue::{self, FAMILY_MARKER, Mark, Step},
    store::Store,
};

#[derive(Debug, clap::Args)]
pub(super) struct FamilyIssues {
    /// Keep an issue for each family of the default branch that has cost this many runner minutes
    #[arg(long = "family-issues", value_name = "MINUTES", group = "any_issue")]
    minutes: Option<u32>,
    /// The most such issues to open in one run
    #[arg(long, value_name = "N", default_value_t = 3, requires = "minutes")]
    max_new: usize,
    /// Notify each family's owners, by mentioning them in its issue
    #[arg(long, requires = "minutes")]
    mention: bool,
}

impl FamilyIssues {
    pub(super) fn keep(
        &self,
        globals: &Globals,
        store: &Store,
        report: &Report,
        labels: &[String],
        is_dry: bool,
    ) -> Result<()> {
        let Some(minutes) = self.minutes else { return Ok(()) };
        let (github, config) =
            (globals.connect(&store.origin().repository.name.parse()?, progress_bar())?, globals.config()?);
        let mut issues = github.find_issues(store, FAMILY_MARKER)?;
        issues.sort_by_key(|issue| issue.number);
        let body = |family: &Family| {
            let sources = Sources { report, archive: store, rules: &config.rules };
            let brief = answer::brief(report, &sources.brief(family.example, Some(family), None)?);
            let brief = brief.markdown(markdown::Options { all: true, max_bytes: answer::BRIEF_BYTES });
            anyhow::Ok(family_issue::body(family, &brief, self.mention))
        };
        let verb = |done: &'static str, wish: &'static str| if is_dry { wish } else { done };
        let (mut opened, mut waiting) = (0, 0);
        for family in &report.families {
            let own: Vec<_> = issues.iter().filter_map(|issue| Existing::of(issue, family)).collect();
            if own.is_empty() && family_issue::deserves_one(family, minutes) {
                if opened == self.max_new {
                    waiting += 1;
                    continue;
                }
                opened += 1;
                if !is_dry {
                    let (title, marker) = (family_issue::title(family), family_issue::marker(family));
                    github.create_marked_issue(store, &title, &body(family)?, labels, &marker)?;
                }
                output::note(format_args!(
                    "{} an issue for family {}",
                    verb("opened", "would open"),
                    family.id
                ));
            }
            for Existing { number, preface, text, step } in own {
                let Some(step) = step else { continue };
                let new = body(family)?;
                if step == Step::Update && new.trim_end() == text.trim_end() {
                    continue;
                }
                match step {
                    _ if is_dry => {}
                    Step::Close => drop(github.close_issue(store, number, &format!("{preface}{new}"))?),
                    _ => drop(github.update_issue(
                        store,
                        number,
                        &format!("{preface}{new}"),
                        step == Step::Reopen,
                    )?),
                }
                let verb = match step {
                    Step::Update => verb("updated", "would update"),
                    Step::Close => verb("closed", "would close"),
                    Step::Reopen => verb("reopened", "would reopen"),
                };
                output::note(format_args!("{verb} issue {number}, of family {}", family.id));
            }
        }
        if waiting > 0 {
            output::note(format_args!("--max-new leaves {} for the next run", plural(waiting, "family")));
        }
        Ok(())
    }
}

/// An issue that a family has.
struct Existing<'a> {
    number: u64,
    /// What people have written above the marker.
    preface: &'a str,
    text: &'a str,
    step: Option<Step>,
}

impl<'a> Existing<'a> {
    fn of(issue: &'a Issue, family: &Family) -> Option<Self> {
        let (preface, text) = issue.split_at(FAMILY_MARKER)?;
        let mark = Mark::parse(text).filter(|mark| family.ids().any(|id| id == mark.id))?;
        Some(Self { number: issue.number, preface, text, step: mark.step(family, issue.is_closed()) })
    }
}
