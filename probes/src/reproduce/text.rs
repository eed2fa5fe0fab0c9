//! A reproduction as text.

use std::fmt;

use firstfault_report::{Reproduction, plural};

use crate::text::printable;

pub(crate) struct Text<'a>(pub(crate) &'a Reproduction);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Reproduction {
            summary,
            victim,
            error,
            culprits,
            also_needed,
            clues,
            command,
            notes,
            runs,
            seconds,
            ..
        } = self.0;
        writeln!(f, "{}", printable(summary))?;
        let clue = |test: &String| clues.iter().find(|clue| clue.test == *test).map(|clue| clue.text.clone());
        let with_clues =
            |tests: &[String]| tests.iter().map(|test| (test.clone(), clue(test))).collect::<Vec<_>>();
        let sections = [
            ("Victim:", vec![(victim.clone(), error.clone())]),
            (if culprits.len() == 1 { "Culprit:" } else { "Culprits:" }, with_clues(culprits)),
            ("Also needed, but not to blame:", with_clues(also_needed)),
            ("To see it:", command.iter().map(|command| (command.clone(), None)).collect()),
        ];
        for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
            writeln!(f, "\n{heading}")?;
            for (item, detail) in items {
                writeln!(f, "  {}", printable(item))?;
                detail.iter().try_for_each(|detail| writeln!(f, "      {}", printable(detail)))?;
            }
        }
        writeln!(f, "\n{} in {seconds:.1} s.", plural(runs, "run"))?;
        notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}
