//! A few words that tell a family from the others.

use firstfault_report::{Category, Event, Family, Job, Kind, plural};

use super::{
    group::{Group, Shape, without_class_parameters},
    record::Record,
    table::commonest,
};

const ERROR_IN_TITLE: usize = 60;

/// `tests` are the family's, commonest first, and `event` is in its example `job`.
pub(super) fn title(
    record: &Record,
    group: &Group,
    tests: &[String],
    job: &Job,
    event: Option<&Event>,
) -> String {
    let text = match event {
        Some(event) => event.message.as_ref().map(|message| &*message.text),
        None => job.cause.as_ref().map(|cause| cause.text.as_str()),
    };
    let error = text.map(clip).unwrap_or_default();
    let is_bare = error.split_whitespace().count() < 2;
    let detail = if is_bare { String::new() } else { format!(": {error}") };
    let runner = group.sole_runner(record).filter(|_| !group.merged.is_empty() && tests.len() > 2);
    let is_scattered = |_: &u32| group.members().all(|member| 2 * member.len() <= tests.len());
    let place = match runner.filter(is_scattered) {
        Some(runner) => format!(" on the runner {}", record.runners[runner as usize]),
        None => place(tests),
    };
    match (group.signature.shape, group.signature.kind) {
        (Shape::Cascade, Kind::Oom) => "GPU OOM cascade".to_owned(),
        (Shape::Cascade, Kind::GpuFault) => "GPU fault cascade".to_owned(),
        (Shape::Cascade, Kind::Unknown) => "Cascade of unknown kind".to_owned(),
        (Shape::Cascade, _) if is_bare => format!("Cascade{place}"),
        (Shape::Cascade, _) => format!("Cascade{detail}"),
        (Shape::Step(Category::RunnerLost), _) => "Lost runner".to_owned(),
        (Shape::Hidden, _) => format!("Hidden OOM in {}", plural(tests.len().max(1), "xfailed test")),
        (Shape::Failure, _) if group.signature.is_blank() => "Failures with no name or error".to_owned(),
        (Shape::Step(_) | Shape::Failure, _) if tests.is_empty() && text.is_some() => match is_bare {
            true => format!("{} in {}", error.trim_end_matches(':'), job.name),
            false => error,
        },
        (_, Kind::Crash) => format!("Crash{place}"),
        (_, Kind::Timeout) => format!("Timeout{place}"),
        (_, Kind::Oom) => format!("GPU OOM{place}"),
        (_, Kind::GpuFault) if tests.len() > 1 => format!("GPU fault{place}{detail}"),
        (_, Kind::GpuFault) => format!("GPU fault{place}"),
        _ => format!("Failure{place}{detail}"),
    }
}

fn place(tests: &[String]) -> String {
    let tests: Vec<_> = commonest(tests.iter().map(|test| without_class_parameters(test)))
        .into_iter()
        .map(|it| it.0)
        .collect();
    let files = commonest(tests.iter().map(|test| short(test).split("::").next().unwrap_or(test)));
    match (&tests[..], &files[..]) {
        ([test], _) => format!(" in {}", short(test)),
        (_, []) => String::new(),
        (_, [(file, _)]) => format!(" in {} of {file}", plural(tests.len(), "test")),
        (_, [(file, _), others @ ..]) => {
            format!(
                " in {} of {file} and {}",
                plural(tests.len(), "test"),
                plural(others.len(), "other file")
            )
        }
    }
}

/// A test without its folders.
fn short(test: &str) -> &str {
    let file = test.split("::").next().unwrap_or(test);
    &test[file.rfind('/').map_or(0, |slash| slash + 1)..]
}

/// Where families have one title, adds the first of these that differs: a test, a branch, a row, the id.
pub(super) fn tell_apart(families: &mut [Family]) {
    let marks: [fn(&Family) -> Option<String>; 4] = [
        |it| {
            let test = without_class_parameters(it.tests.first()?);
            Some(short(&test)).filter(|test| !it.title.contains(test)).map(|test| format!("from {test}"))
        },
        |it| it.branch.as_ref().map(|branch| format!("on {branch}")),
        |it| it.rows.first().map(|row| format!("on {row}")),
        |it| it.id.get(..6).map(|id| format!("({id})")),
    ];
    let mut order: Vec<_> = (0..families.len()).collect();
    for mark in marks {
        order.sort_by_key(|&at| &families[at].title);
        let twins: Vec<_> = order.chunk_by(|&a, &b| families[a].title == families[b].title).collect();
        for twins in twins {
            let found: Vec<_> = twins.iter().map(|&at| mark(&families[at])).collect();
            if found.iter().any(|other| *other != found[0]) {
                for (&at, mark) in twins.iter().zip(found) {
                    families[at].title.extend(mark.map(|mark| format!(" {mark}")));
                }
            }
        }
    }
}

/// Cuts between words, so that no part of a credential is left for the drawings' masks to miss.
fn clip(text: &str) -> String {
    let mut clipped = String::new();
    for word in text.trim_start_matches("##[error]").split_whitespace().skip_while(|&word| word == "E") {
        if clipped.len() >= ERROR_IN_TITLE {
            return clipped + "...";
        }
        clipped.extend([word, " "]);
    }
    clipped.trim_end().to_owned()
}
