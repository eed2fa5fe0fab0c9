//! A trace as text.

use std::fmt;

use firstfault_report::{plural, size};

use super::{
    Trace,
    changes::Change,
    entries::{Entry, Fate, Resource},
    event::{Oom, Origin, function},
    leaks::{self, Leak},
};
use crate::text::{percent, printable, table};

/// More cases of one test than this are counted, and not named.
const MOST_CASES: usize = 4;

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_totals(f)?;
        let unchecked = leaks::group(&self.entries, Fate::Unchecked);
        // What was undone can still have been in force when memory ran out.
        let is_shown = |change: &&Change| change.undone_in.is_none() || self.ooms > 0 || self.shows_all;
        let changes: Vec<_> = self.changes.iter().filter(is_shown).collect();
        if self.tests == self.skipped {
            writeln!(f, "\nNo test ran to its end, so nothing was checked.")?;
        } else if self.leaks.is_empty() && unchecked.is_empty() && changes.is_empty() {
            self.write_no_leak(f)?;
        }
        write_leaks(f, "Leaks, taken again each time the test runs:", &self.leaks)?;
        write_leaks(f, "Leaks or one-time costs; these tests could not be run again:", &unchecked)?;
        let alike = changes.chunk_by(|a, b| function(&a.test) == function(&b.test) && a.value == b.value);
        section(f, "Left changed:", alike.map(change_row).collect())?;
        section(f, "Not seen:", self.blind_spots.iter().map(|spot| [spot.clone()]).collect())?;
        self.write_harmless(f, self.ooms > 0 && self.leaks.is_empty() && changes.is_empty())
    }
}

impl Trace {
    fn checked(&self) -> String {
        plural(self.tests - self.skipped, "test")
    }

    fn write_totals(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let budget =
            self.budget.map(|bytes| format!(" under a budget of {}", size(bytes))).unwrap_or_default();
        let Self { failed, ooms, ended, .. } = self;
        writeln!(f, "{} ran{budget}: {failed} failed, {ooms} of them with an OOM ({ended})", self.checked())?;
        if self.skipped > 0 {
            writeln!(f, "skipped, and so not checked: {}", plural(self.skipped, "test"))?;
        }
        if let Some(oom) = &self.first_oom {
            writeln!(f, "first OOM: {}", printable(&oom.to_string()))?;
        }
        for test in &self.unfinished {
            writeln!(f, "never finished: {}", printable(test))?;
        }
        if !self.used_gpu {
            writeln!(f, "device memory: unavailable, since no test left a CUDA context")?;
        }
        Ok(())
    }

    fn write_no_leak(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest =
            if self.unfinished.is_empty() { "" } else { " The suite was cut short, so others may leak." };
        match self.ooms {
            0 => writeln!(f, "\nNo leak in the {} that ran.{rest}", self.checked()),
            _ => writeln!(f, "\nNothing that was measured explains the OOMs.{rest}"),
        }
    }

    /// Innocent tests are named only on request, or where nothing else explains an OOM.
    fn write_harmless(&self, f: &mut fmt::Formatter<'_>, is_wanted: bool) -> fmt::Result {
        let rows =
            |fate| self.entries.iter().filter(|entry| entry.fate == fate).map(entry_row).collect::<Vec<_>>();
        let (held, once) = (rows(Fate::Returned), rows(Fate::OneTime));
        if is_wanted || self.shows_all {
            section(f, "Held for a while:", held)?;
            section(f, "One-time costs, such as the context and the default pool:", once)
        } else if held.len() + once.len() > 0 {
            let count = plural(held.len() + once.len(), "one-time or passing cost");
            writeln!(f, "\nNot leaks: {count}, such as the CUDA context; --all lists them.")
        } else {
            Ok(())
        }
    }
}

fn section<const N: usize>(f: &mut fmt::Formatter<'_>, heading: &str, rows: Vec<[String; N]>) -> fmt::Result {
    if rows.is_empty() { Ok(()) } else { writeln!(f, "\n{heading}").and_then(|()| table(f, rows)) }
}

fn write_leaks(f: &mut fmt::Formatter<'_>, heading: &str, leaks: &[Leak]) -> fmt::Result {
    let lines = leaks.iter().flat_map(|Leak { cases, resource, bytes, origin, .. }| {
        let each = match cases.len() {
            1 => String::new(),
            count => format!(" ({} a case)", size(bytes / count as u64)),
        };
        let name = cases_name(&cases.iter().map(String::as_str).collect::<Vec<_>>());
        let headline = format!("{name}  {resource}  +{}{each}, never returned", size(*bytes));
        [Some(headline), origin.words().map(|words| format!("    {words}"))]
    });
    section(f, heading, lines.flatten().map(|line| [line]).collect())
}

/// `test_a[1]`, `test_a[1], [2]` or `test_a, 60 cases`.
fn cases_name(cases: &[&str]) -> String {
    let name = function(cases[0]);
    match cases.len() {
        ..=MOST_CASES => {
            name.to_owned() + &cases.iter().map(|case| &case[name.len()..]).collect::<Vec<_>>().join(", ")
        }
        count => format!("{name}, {count} cases"),
    }
}

fn change_row(alike: &[&Change]) -> [String; 2] {
    let Change { value, undone_in, .. } = alike[0];
    let until = undone_in.as_ref().map(|test| format!(", until {test}")).unwrap_or_default();
    [
        cases_name(&alike.iter().map(|change| change.test.as_str()).collect::<Vec<_>>()),
        format!("{value}{until}"),
    ]
}

fn entry_row(entry: &Entry) -> [String; 3] {
    let returned = entry.returned_in.as_ref().map(|test| format!(", returned in {test}")).unwrap_or_default();
    [entry.test.clone(), entry.resource.to_string(), format!("+{}{returned}", size(entry.bytes))]
}

impl Origin {
    /// `allocated at fw.py:8, from test_a.py:5; held by fw.KEPT`.
    pub(crate) fn words(&self) -> Option<String> {
        let lines = (!self.allocated_at.is_empty())
            .then(|| format!("allocated at {}", self.allocated_at.join(", from ")));
        let holder = self.held_by.as_ref().map(|holder| format!("held by {holder}"));
        [lines, holder].into_iter().flatten().reduce(|lines, holder| format!("{lines}; {holder}"))
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AddressSpace => "address space",
            Self::DeviceMemory => "device memory",
        })
    }
}

impl fmt::Display for Oom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [
            Some(self.test.clone()),
            self.call.as_ref().map(|call| format!("in {call}")),
            self.free
                .zip(self.total)
                .map(|(free, total)| format!("{} of the device free", percent(free, total))),
            self.address_space.map(|bytes| format!("{} of address space taken", size(bytes))),
        ];
        f.write_str(&facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
