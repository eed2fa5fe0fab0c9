//! A job's notes.

use firstfault_report::{Note, Role, plural};

use crate::classify::remarks::{Remark, Trouble};

pub(in crate::classify) fn note(remark: &Remark<'_>) -> Note {
    let at = |line: u64, text: String| Note { text, line: Some(line) };
    match *remark {
        Remark::MachineFault(line) => {
            let text =
                "This is the machine's fault, and not the code's. Check the runner, its GPU and its driver.";
            Note { text: text.into(), line }
        }
        Remark::AllowedFailure { line, code } => {
            at(line, format!("A step exited with code {code}, and the job went on as if that is allowed."))
        }
        Remark::EarlierError { line, effect } => {
            at(line, format!("This error came first, and the {} is taken to be its effect.", noun(effect)))
        }
        Remark::CommonFault { line, count, failures } => {
            at(line, format!("This one fault explains {count} of the {failures} failures."))
        }
        Remark::MisleadingBanner { line, test, role } => at(line, misleading_banner(test, role)),
        Remark::LostTracebacks { line, count } => at(line, lost_tracebacks(count)),
        Remark::HiddenOoms(count) => Note { text: hidden_ooms(count), line: None },
        Remark::UncheckedOnset => {
            let text =
                "With no green log of this row (--baseline), a background error could pass for the onset.";
            Note { text: text.into(), line: None }
        }
        Remark::LateFault { line, passed_before, switch } => at(line, late_fault(passed_before, switch)),
        Remark::Truncated(text) => Note { text: text.into(), line: None },
    }
}

pub(super) fn noun(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::Timeout => "timeout",
        Trouble::Death => "death",
        Trouble::Failure => "failure",
    }
}

fn misleading_banner(test: &str, role: Option<Role>) -> String {
    let reason = match role {
        Some(Role::Background) => "it fires once, and was spent on that background error",
        Some(Role::Victim) => "it ignores xfails, and that test is already a victim",
        _ => "it fires once, and was spent on that unrelated error",
    };
    format!("The log's own \"first OOM\" banner names {test}, which is not the onset: {reason}.")
}

fn lost_tracebacks(count: usize) -> String {
    format!(
        "The process died before it printed the tracebacks of {}, so their part in the cascade is inferred.",
        plural(count, "failure")
    )
}

fn hidden_ooms(count: usize) -> String {
    format!(
        "{} hid an OOM before the onset. A green log of this row (--baseline) would show whether that is background.",
        plural(count, "xfail")
    )
}

fn late_fault(passed_before: Option<&[Box<str>]>, switch: &str) -> String {
    let earlier = match passed_before {
        Some(tests @ [_, ..]) => format!("in a test that passed just before it: {}", tests.join(", ")),
        Some([]) => "in a test that passed just before it".to_owned(),
        None => "earlier than its stack shows".to_owned(),
    };
    format!(
        "The GPU reports faults late, so this one may have begun {earlier}. Run again with `{switch}` to see where."
    )
}
