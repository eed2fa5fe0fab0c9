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
    let Ok(mut command) = shlex::try_join(words) else { return Ok(None) };
    if keeps_order {
        let path = Path::new(ROOT).join(KEEP_ORDER).with_extension("py");
        fs::write(&path, include_str!("../../python/firstfault_keep_order.py"))
            .map_err(Error::io(format!("write {}", path.display())))?;
        command = format!("PYTHONPATH={ROOT}${{PYTHONPATH:+:$PYTHONPATH}} {command}");
    }
    if let Some(bytes) = budget {
        command = format!("(ulimit -Sv {} && {command})", bytes >> 10);
    }
    Ok(Some(command))
}
