//! What an exit code stands for.

use firstfault_report::Category::{self, Crash, Dependency, HostOom, Timeout};

use crate::log::Facts;

/// The signals whose numbers Linux and macOS share, and Linux's SIGBUS.
const SIGNALS: [(i64, &str, Option<Category>); 13] = [
    (1, "SIGHUP", None),
    (2, "SIGINT", None),
    (3, "SIGQUIT", None),
    (4, "SIGILL", Some(Crash)),
    (5, "SIGTRAP", Some(Crash)),
    (6, "SIGABRT", Some(Crash)),
    (7, "SIGBUS", Some(Crash)),
    (8, "SIGFPE", Some(Crash)),
    (9, "SIGKILL", Some(HostOom)),
    (11, "SIGSEGV", Some(Crash)),
    (13, "SIGPIPE", None),
    (14, "SIGALRM", Some(Timeout)),
    (15, "SIGTERM", None),
];

const STATUSES: [(u32, &str, Option<Category>); 17] = [
    (0x8000_0003, "STATUS_BREAKPOINT", Some(Crash)),
    (0xC000_0005, "STATUS_ACCESS_VIOLATION", Some(Crash)),
    (0xC000_0006, "STATUS_IN_PAGE_ERROR", Some(Crash)),
    (0xC000_0017, "STATUS_NO_MEMORY", Some(HostOom)),
    (0xC000_001D, "STATUS_ILLEGAL_INSTRUCTION", Some(Crash)),
    (0xC000_007B, "STATUS_INVALID_IMAGE_FORMAT", Some(Dependency)),
    (0xC000_008E, "STATUS_FLOAT_DIVIDE_BY_ZERO", Some(Crash)),
    (0xC000_0094, "STATUS_INTEGER_DIVIDE_BY_ZERO", Some(Crash)),
    (0xC000_00FD, "STATUS_STACK_OVERFLOW", Some(Crash)),
    (0xC000_012D, "STATUS_COMMITMENT_LIMIT", Some(HostOom)),
    (0xC000_0135, "STATUS_DLL_NOT_FOUND", Some(Dependency)),
    (0xC000_0139, "STATUS_ENTRYPOINT_NOT_FOUND", Some(Dependency)),
    (0xC000_013A, "STATUS_CONTROL_C_EXIT", None),
    (0xC000_0142, "STATUS_DLL_INIT_FAILED", Some(Crash)),
    (0xC000_0374, "STATUS_HEAP_CORRUPTION", Some(Crash)),
    (0xC000_0409, "STATUS_STACK_BUFFER_OVERRUN", Some(Crash)),
    (0xE06D_7363, "an uncaught C++ exception", Some(Crash)),
];

/// What an exit code stands for on the log's system, and the category that it suggests.
pub(super) fn decode(code: i64, facts: &Facts) -> Option<(&'static str, Option<Category>)> {
    let signal = |number: i64| SIGNALS.iter().find(|it| it.0 == number).map(|it| (it.1, it.2));
    match code {
        124 => Some(("the `timeout` command's limit", Some(Timeout))),
        126 => Some(("not executable", None)),
        // Git's bash turns every NTSTATUS that it has no signal for into 127.
        127 if facts.platform.os.as_deref() == Some("windows") => {
            Some(("a native crash under bash, or a command not found", Some(Crash)))
        }
        127 => Some(("command not found", None)),
        129..=143 => signal(code - 128),
        // Python's way to say it. -1 and -2 are more often plain failures.
        -15..=-3 => signal(-code),
        // A wait status that was not shifted, from a Cygwin program.
        1024..=2816 if code % 256 == 0 => signal(code / 256),
        _ => {
            let status = u32::try_from(code).ok().or(i32::try_from(code).ok().map(i32::cast_unsigned))?;
            let known = STATUSES.iter().find(|it| it.0 == status).map(|it| (it.1, it.2));
            known.or((status >> 16 == 0xC000).then_some(("an NTSTATUS error", Some(Crash))))
        }
    }
}

/// The category that an exit code suggests.
pub(super) fn category(code: i64, facts: &Facts) -> Option<Category> {
    decode(code, facts)?.1
}
