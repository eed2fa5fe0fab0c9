//! The files that a family is about.

use firstfault_report::{Family, Report};

/// The files of a family's tests, commonest first; or else the one that its error names.
pub(super) fn own_files<'a>(report: &'a Report, family: &'a Family) -> Vec<&'a str> {
    let of_tests = family.tests.iter().filter_map(|test| test.split("::").next());
    let cause = report
        .jobs
        .get(family.example)
        .and_then(|job| job.cause.as_ref())
        .filter(|_| family.tests.is_empty());
    let in_error = cause.into_iter().flat_map(|cause| cause.text.split([' ', ':', '(', '"', '\'']));
    let mut files = Vec::new();
    for file in of_tests.chain(in_error.filter(|word| word.contains('/')).take(1)) {
        let has_extension = file.rsplit('/').next().is_some_and(|name| name.contains('.'));
        if has_extension && !file.starts_with("//") && !files.contains(&file) {
            files.push(file);
        }
    }
    files
}
