//! What GitHub's runner says about the job and the machine.

use firstfault_report::Platform;

use crate::log::{facts::Facts, limits::excerpt};

/// Reads a line of the set-up step.
pub fn read(text: &str, facts: &mut Facts) {
    if let Some(name) = text.strip_prefix("Complete job name: ") {
        facts.job_name = Some(excerpt(name).to_owned());
    } else if let Some(name) = text.strip_prefix("Runner name: ") {
        facts.platform.runner = Some(excerpt(name).trim_matches('\'').to_owned());
    }
}

/// Reads a line of the groups that describe a hosted runner.
pub fn read_machine(text: &str, platform: &mut Platform) {
    match (text.split_once(": "), &mut platform.image) {
        (Some(("Image" | "Environment", name)), image) => *image = Some(excerpt(name).to_owned()),
        (Some(("Version", version)), Some(image)) if !image.contains(' ') => {
            *image = format!("{image} {}", excerpt(version))
        }
        (Some(_), _) => {}
        (None, _) => {
            let names = [
                ("Ubuntu", "linux"),
                ("Microsoft Windows", "windows"),
                ("macOS", "macos"),
                ("Mac OS", "macos"),
            ];
            learn_os(text, &names, platform);
        }
    }
}

/// A self-hosted runner does not name its system, but the path of its shell gives it away.
pub fn read_shell(path: &str, platform: &mut Platform) {
    let path = if path.get(1..3) == Some(":\\") { &path[1..] } else { path };
    learn_os(path, &[(":\\", "windows"), ("/usr/bin/", "linux"), ("/opt/homebrew/", "macos")], platform);
}

fn learn_os(text: &str, openings: &[(&str, &str)], platform: &mut Platform) {
    if platform.os.is_none() {
        platform.os =
            openings.iter().find(|(opening, _)| text.starts_with(opening)).map(|&(_, os)| os.into());
    }
}
