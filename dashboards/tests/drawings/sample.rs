//! A constructed history, of any size: a cascade on some rows, a hidden OOM, a regression and a lost download.

use std::io::Write;

use firstfault_dashboards::tui::{Host, HostError, OnProgress};
use firstfault_report::*;

const ONSET_TEST: &str = "tests/test_graph.py::test_export[async]";
const OOM: &str = "CUDAError: CUDA_ERROR_OUT_OF_MEMORY: cuMemPoolCreate failed";
const ONSET_LINE: u64 = 412;

/// Every third row is on Windows, and has the cascade in every other run from the fourth.
pub fn history(rows: usize, runs: u64) -> Report {
    let mut report = Report {
        repository: Some(Repository {
            name: "example/gpulib".into(),
            url: "https://github.test/example/gpulib".into(),
            default_branch: "main".into(),
        }),
        notice: Some("A constructed history.".into()),
        runs: (1..=runs).map(run).collect(),
        rows: (0..rows).map(row).collect(),
        ..Report::default()
    };
    for run in 1..=runs {
        for (index, row) in report.rows.iter().enumerate() {
            let is_windows = index % 3 == 0;
            let attempts = match (is_windows, index, run) {
                (true, _, 4..) if run % 2 == 0 => vec![cascade(), green(true)],
                (false, 1, 2) => {
                    vec![failure(Category::Network, "curl: (56) Connection reset by peer"), green(false)]
                }
                (false, 2, 5) => vec![failure(Category::Crash, "Fatal Python error: Aborted")],
                (false, _, 7..=8) => vec![failure(Category::TestFailure, "AssertionError: assert 3 == 4")],
                _ => vec![green(is_windows)],
            };
            for (attempt, job) in (1..).zip(attempts) {
                let id = 1000 + report.jobs.len() as u64;
                report.jobs.push(Job {
                    id: Some(id),
                    name: row.name.clone(),
                    row: row.id.clone(),
                    run: Some(run),
                    attempt: Some(attempt),
                    commit: Some(commit(run)),
                    url: Some(format!("https://github.test/job/{id}")),
                    ..job
                });
            }
        }
    }
    total(&mut report);
    report.families = families(&report);
    report
}

/// One log, as `analyze` reports it.
pub fn file() -> Report {
    let job = Job { name: "test (windows, py3.10)".into(), source: Some("job.log".into()), ..cascade() };
    Report { jobs: vec![job], ..Report::default() }
}

fn commit(run: u64) -> String {
    format!("{:07x}{}", run.wrapping_mul(0x3f9_c2e1) % 0xfff_ffff, "0".repeat(33))
}

fn run(number: u64) -> Run {
    let (title, branch) = (format!("Change {number}"), Some("main".into()));
    Run { id: number, number, title, commit: commit(number), branch, ..Run::default() }
}

fn row(index: usize) -> Row {
    let (os, python) =
        (if index.is_multiple_of(3) { "windows" } else { "linux" }, format!("py3.{}", 10 + index));
    let axes = [("os", os), ("python", &python)]
        .map(|(axis, value)| Axis { axis: axis.into(), value: value.into() });
    let name = format!("test ({os}, {python})");
    Row { id: name.clone(), name, axes: axes.into(), ..Row::default() }
}

fn event(role: Role, status: Status, percent: u8, test: &str) -> Event {
    let (test, line) = (Some(test.into()), ONSET_LINE + u64::from(percent) * 4 - 52 * 4);
    Event {
        kind: Kind::Oom,
        status,
        role,
        test,
        line,
        session: Some(0),
        percent: Some(percent),
        ..Event::default()
    }
}

fn green(hides_oom: bool) -> Job {
    let hidden = [11, 12, 14].map(|at| {
        event(Role::Background, Status::Xfailed, at, &format!("tests/test_pool.py::test_grow_{at}"))
    });
    Job {
        outcome: Outcome::Passed,
        events: hidden.into_iter().filter(|_| hides_oom).collect(),
        ..Job::default()
    }
}

fn failure(category: Category, text: &str) -> Job {
    let cause = Some(Cause { process: None, line: Some(90), text: text.into(), test: None });
    Job { outcome: Outcome::Failed, category: Some(category), cause, ..Job::default() }
}

fn cascade() -> Job {
    let said = |line, text: &str| Some(Message { line: Some(line), text: text.into() });
    let onset = event(Role::Onset, Status::Error, 52, ONSET_TEST);
    let onset = Event { phase: Some(Phase::Teardown), message: said(ONSET_LINE, OOM), ..onset };
    let victims = (0..24).map(|nth| {
        event(
            Role::Victim,
            Status::Failed,
            54 + nth / 2 + nth / 6 * 7,
            &format!("tests/test_memory.py::test_copy[{nth}]"),
        )
    });
    let death = Event {
        kind: Kind::Crash,
        message: said(577, "Windows fatal exception: access violation"),
        frames: ["close (pool.py:88)".into(), "test_release (test_stream.py:31)".into()].into(),
        ..event(Role::Terminal, Status::Died, 93, "tests/test_stream.py::test_release")
    };
    let counts = Counts { passed: 580, failed: 24, errors: 1, xfailed: 3, ..Counts::default() };
    Job {
        cause: Some(Cause {
            process: None,
            line: Some(ONSET_LINE),
            text: OOM.into(),
            test: Some(ONSET_TEST.into()),
        }),
        sessions: vec![Session { runner: "pytest".into(), counts, planned: Some(654), ..Session::default() }],
        events: green(true).events.into_iter().chain([onset]).chain(victims).chain([death]).collect(),
        verdict: Some(verdict()),
        notes: vec![Note {
            text: "The OOM banner names test_grow_11, which is not the onset.".into(),
            line: Some(249),
        }],
        ..failure(Category::GpuOom, OOM)
    }
}

fn verdict() -> Verdict {
    Verdict {
        mechanism: Mechanism::AddressSpace,
        summary: "Creating a pool failed with 21.4 GiB of 22 GiB free.".into(),
        evidence: vec![Quote { line: 414, text: "free 21.4 GiB of 22 GiB".into() }],
        remedy: Some("Cap each pool's size, and close pools in teardown.".into()),
        ..Verdict::default()
    }
}

fn total(report: &mut Report) {
    for (index, job) in report.jobs.iter().enumerate() {
        let row = report.rows.iter_mut().find(|row| row.id == job.row).unwrap();
        let (failed, cascaded) =
            (u32::from(job.outcome == Outcome::Failed), u32::from(job.onset().is_some()));
        (row.jobs, row.logs, row.failed) = (row.jobs + 1, row.logs + 1, row.failed + failed);
        (row.cascades, row.crashes) = (row.cascades + cascaded, row.crashes + cascaded);
        report.coverage.failed_jobs += failed;
        report.coverage.green_jobs += 1 - failed;
        if cascaded > 0 {
            let xfail = |test: &str, reason: &str| ExpectedFailure {
                test: test.into(),
                reason: reason.into(),
                example: index,
                ..Default::default()
            };
            row.onsets = vec![Onset { test: ONSET_TEST.into(), jobs: row.cascades, percent: Some(52) }];
            (row.xfails, row.hidden_ooms) = (3, 1);
            row.expected_failures = vec![
                ExpectedFailure {
                    xfailed: row.logs,
                    ..xfail("tests/test_ipc.py::test_share", "not supported")
                },
                ExpectedFailure {
                    xpassed: 5,
                    now_passes: true,
                    ..xfail("tests/test_jit.py::test_link", "old driver")
                },
                ExpectedFailure {
                    xfailed: row.logs,
                    hides_oom: true,
                    ..xfail("tests/test_pool.py::test_grow_11", OOM)
                },
            ];
        }
    }
    let coverage = &mut report.coverage;
    (coverage.failed_logs, coverage.green_logs) = (coverage.failed_jobs, coverage.green_jobs);
}

fn families(report: &Report) -> Vec<Family> {
    let rate = |hits: usize, of: usize| Rate { hits: hits as u32, of: of as u32, low: 0.2, high: 0.5 };
    let family = |id: &str, title: &str, nature, is_member: &dyn Fn(&Job) -> bool| {
        let members: Vec<_> =
            (0..report.jobs.len()).filter(|&index| is_member(&report.jobs[index])).collect();
        let slices = report.jobs.chunks(report.jobs.len().div_ceil(8));
        let example = &report.jobs[members[0]];
        Family {
            id: id.into(),
            title: title.into(),
            nature,
            reason: format!("It is {nature} by construction."),
            rate: rate(members.len(), report.jobs.len()),
            trend: slices
                .map(|jobs| rate(jobs.iter().filter(|job| is_member(job)).count(), jobs.len()))
                .collect(),
            rows: vec![example.row.clone()],
            example: members[0],
            example_line: example.cause.as_ref().map_or(Some(248), |cause| cause.line),
            members,
            ..Family::default()
        }
    };
    let of = |category| move |job: &Job| job.category == Some(category);
    let cascade = family("7be1c0de", "GPU OOM cascade", Nature::Flaky, &of(Category::GpuOom));
    let on_windows = report.jobs.iter().filter(|job| job.name.contains("windows")).count();
    let finding = SourceFinding {
        file: "tests/test_graph.py".into(),
        line: 40,
        message: "an uncapped pool is never closed".into(),
    };
    vec![
        Family {
            cascade: true,
            tests: vec![ONSET_TEST.into()],
            explained_by: vec![Concentration {
                axis: "os".into(),
                value: "windows".into(),
                inside: rate(cascade.members.len(), on_windows),
                outside: rate(0, report.jobs.len() - on_windows),
                ..Concentration::default()
            }],
            first_bad: Some(commit(4)),
            suspects: vec![Suspect {
                test: "tests/test_graph.py::test_array".into(),
                reason: "ran before every onset".into(),
                findings: vec![finding],
            }],
            verdict: Some(verdict()),
            cost: Cost { minutes: 310.0, reruns: 10, ..Cost::default() },
            ..cascade
        },
        Family {
            first_bad: Some(commit(7)),
            fixed_at: Some(commit(9)),
            state: State::Fixed,
            ..family("7be2aaaa", "AssertionError in test_sum", Nature::Regression, &of(Category::TestFailure))
        },
        Family {
            triage: Some(Triage {
                note: Some("The mirror is unreliable.".into()),
                issue: None,
                accepted: true,
            }),
            ..family("11aa22bb", "Connection reset by peer", Nature::Infrastructure, &of(Category::Network))
        },
        Family {
            kind: Kind::Oom,
            ..family("90ff90ff", "OOM in 3 xfailed tests", Nature::Background, &|job| !job.events.is_empty())
        },
    ]
}

/// Serves a log of this many lines that agrees with the job, and has a GPU that confirms everything.
pub struct Logs(pub u64);

impl Host for Logs {
    fn log(&self, job: &Job, text: &mut dyn Write) -> Result<(), HostError> {
        for line in 1..=self.0 {
            write!(text, "2026-01-02T03:04:05.0000000Z ")?;
            let event = job.events.iter().find(|event| event.line == line);
            match (job.cause.as_ref().filter(|cause| cause.line == Some(line)), event) {
                (Some(cause), _) => writeln!(text, "E   {} {}", cause.text, "and it goes on".repeat(8))?,
                (_, Some(event)) => {
                    writeln!(text, "{} {}", event.test.as_deref().unwrap_or(""), event.status)?
                }
                _ => writeln!(text, "tests/test_other.py::test_number_{line} \x1b[32mPASSED\x1b[0m")?,
            }
        }
        Ok(())
    }

    fn refresh(&self, progress: OnProgress) -> Result<Report, HostError> {
        progress("3 of 9 logs");
        let mut report = history(6, 14);
        report.families.reverse();
        Ok(report)
    }

    fn confirm(&self, _family: &Family) -> Result<Confirmation, HostError> {
        Ok(Confirmation {
            answer: Answer::Confirmed,
            summary: "only address space fits.".into(),
            ..Default::default()
        })
    }

    fn browse(&self, _address: &str) -> Result<(), HostError> {
        Ok(())
    }

    fn copy(&self, _text: &str) -> Result<(), HostError> {
        Ok(())
    }
}
