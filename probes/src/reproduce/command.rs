//! The shell command that shows the fault with just its culprits.

use std::{fs, path::Path};

use super::folder::ROOT;
use crate::Error;

const KEEP_ORDER: &str = "firstfault_keep_order";

/// `runner` followed by `tests`, under the budget. To keep their order, it loads a plugin, which this writes.
pub(super) fn shell(
    runner: &[String],
    tests: &[String],
    keeps_order: bool,
    budget: Option<u64>,
) -> Result<Option<String>, Error> {
    let plugin = ["-p", KEEP_ORDER].into_iter().filter(|_| keeps_order);
    let words = runner.iter().map(String::as_str).chain(plugin).chain(tests.iter().map(String::as_str));
    let command = if cfg!(windows) { for_cmd(words) } else { shlex::try_join(words).ok() };
    let Some(mut command) = command else { return Ok(None) };
    if keeps_order {
        let path = Path::new(ROOT).join(KEEP_ORDER).with_extension("py");
        fs::write(&path, include_str!("../../python/firstfault_keep_order.py"))
            .map_err(Error::io(format!("write {}", path.display())))?;
        command = if cfg!(windows) {
            format!("set \"PYTHONPATH={ROOT};%PYTHONPATH%\" && {command}")
        } else {
            format!("PYTHONPATH={ROOT}${{PYTHONPATH:+:$PYTHONPATH}} {command}")
        };
    }
    if let Some(bytes) = budget.filter(|_| cfg!(unix)) {
        command = format!("(ulimit -Sv {} && {command})", bytes >> 10);
    }
    Ok(Some(command))
}

/// Words as Windows' shells read them. `None` if one has a character that quotes do not protect there.
fn for_cmd<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
    let quoted = |word: &str| {
        let is_plain =
            !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || r"-_=.:/\".contains(it));
        let is_safe = !word.contains(['"', '%', '$', '`', '\n']) && !word.ends_with('\\');
        if is_plain { Some(word.to_owned()) } else { is_safe.then(|| format!("\"{word}\"")) }
    };
    Some(words.map(quoted).collect::<Option<Vec<_>>>()?.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tests_name_stays_one_word_on_windows() {
        let words = ["pytest", r"tests\a.py::test_b[x & y]"];
        assert_eq!(for_cmd(words.into_iter()).unwrap(), r#"pytest "tests\a.py::test_b[x & y]""#);
        assert_eq!(for_cmd([r#"a[" & b]"#].into_iter()), None);
    }
}
