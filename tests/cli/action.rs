//! The Action's scripts, with the environment that `action.yml` and a runner would give them.

#![cfg(unix)]

use std::{collections::HashMap, fs, os::unix::fs::PermissionsExt};

use firstfault_report::Report;
use serde_json::json;

use crate::{
    fetch::history,
    github::{Github, REPOSITORY, TOKEN},
    publish::{only_issue, run_with_new_failure},
    support::{BINARY, Ran, Scratch},
    why::{FLAKE, LINUX, Pull, failing, main_with_a_flake, push},
};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const RELEASE: &str = "#!/bin/sh\necho firstfault 1.2.3\n";
const DIGEST: &str = "b18caaad6ef2d63c421da641237ab1d130d90879629e022371dd09bff80bb97b";
const ASSET: &str = "firstfault-x86_64-unknown-linux-gnu";

/// One job on a runner.
struct Runner {
    scratch: Scratch,
    manifest: String,
    /// The values of the manifest's expressions, such as `inputs.since`.
    context: HashMap<String, String>,
    /// Those that differ from a scheduled run's.
    variables: Vec<(&'static str, &'static str)>,
}

impl Runner {
    fn new(inputs: &[(&str, &str)]) -> Self {
        let manifest = fs::read_to_string(format!("{CHECKOUT}/action.yml")).unwrap();
        let mut runner =
            Self { scratch: Scratch::new(), manifest, context: HashMap::new(), variables: Vec::new() };
        for (name, value) in [
            ("github.token", TOKEN),
            ("github.repository", REPOSITORY),
            ("github.action_repository", "example/firstfault"),
            ("github.action_ref", "v1.2.3"),
            ("github.event.workflow_run.html_url", ""),
        ] {
            runner.context.insert(name.to_owned(), value.to_owned());
        }
        let mut name = String::new();
        for line in runner.section("inputs:", "outputs:") {
            let default = line.strip_prefix("    default: ");
            if default.is_none() && !line.starts_with("    ") {
                name = format!("inputs.{}", line.trim_matches([' ', ':']));
            }
            let value = default.map(|default| runner.evaluate(default)).unwrap_or_default();
            runner.context.insert(name.clone(), value);
        }
        for (name, value) in inputs {
            *runner.context.get_mut(&format!("inputs.{name}")).unwrap() = (*value).to_owned();
        }
        runner
    }

    /// The manifest's lines after the one that ends with `start`, up to one that is `end`.
    fn section(&self, start: &str, end: &str) -> Vec<String> {
        let lines = self.manifest.lines().skip_while(|line| !line.ends_with(start)).skip(1);
        lines.take_while(|&line| line != end).map(str::to_owned).collect()
    }

    fn evaluate(&self, value: &str) -> String {
        match value.strip_prefix("${{ ") {
            Some(expression) => self.context[expression.trim_end_matches(" }}")].clone(),
            None => value.trim_matches('"').to_owned(),
        }
    }

    /// Runs the step with this id, and takes in its outputs.
    fn step(&mut self, id: &str, github: &Github) -> Ran {
        let lines = self.section(&format!("id: {id}"), "");
        let script = lines.iter().find_map(|line| line.strip_prefix("      run: ")).unwrap();
        let variables = lines.iter().filter_map(|line| line.strip_prefix("        ")?.split_once(": "));
        let outputs = self.scratch.write("outputs", "");
        let path = format!("{}:{}", self.scratch.path("tools").display(), std::env::var("PATH").unwrap());
        let mut bash = self.scratch.program("bash");
        bash.args(["-c", script])
            .envs(variables.map(|(name, value)| (name, self.evaluate(value))))
            .envs(
                ["GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "RUNNER_TEMP"]
                    .map(|v| (v, self.scratch.path(v))),
            )
            .envs([
                ("GITHUB_API_URL", &github.origin),
                ("GITHUB_SERVER_URL", &github.origin),
                ("PATH", &path),
            ])
            .envs([("GITHUB_ACTIONS", "true"), ("GITHUB_ACTION_PATH", CHECKOUT), ("GITHUB_JOB", "report")])
            .envs([
                ("GITHUB_EVENT_NAME", "schedule"),
                ("GITHUB_RUN_ID", "77"),
                ("GITHUB_RUN_ATTEMPT", "1"),
                ("RUNNER_OS", "Linux"),
                ("RUNNER_ARCH", "X64"),
            ])
            .env("GITHUB_OUTPUT", &outputs)
            .envs(self.variables.iter().copied());
        let ran = Ran::from(&mut bash);
        for (name, value) in self.read("outputs").lines().map(|line| line.split_once('=').unwrap()) {
            self.context.insert(format!("steps.{id}.outputs.{name}"), value.to_owned());
        }
        ran
    }

    fn output(&self, name: &str) -> String {
        let declared = self.section("outputs:", "runs:");
        let mut lines = declared.iter().skip_while(|line| **line != format!("  {name}:"));
        self.evaluate(lines.find_map(|line| line.strip_prefix("    value: ")).unwrap())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.scratch.path(name)).unwrap()
    }

    /// Puts a script on the path, in place of a program that would use the network.
    fn tool(&self, name: &str, script: &str) {
        let path = self.scratch.write(format!("tools/{name}"), format!("#!/usr/bin/env bash\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Has downloads come from the scratch folder, by their path on the server.
    fn download_locally(&self) {
        self.tool("curl", r#"url="${!#}"; cp "${url#"$GITHUB_SERVER_URL/"}" "${@: -2:1}""#);
    }
}

#[test]
fn the_second_run_fetches_what_is_new_and_updates_the_issue() {
    let github = Github::serving(history(8));
    let title = "-- $(touch injected) `touch injected` \"flakes\"";
    let inputs = [
        ("binary", BINARY),
        ("issue", "true"),
        ("issue-title", title),
        ("issue-label", "ci\r\n\nflaky test\n"),
    ];
    let mut first = Runner::new(&inputs);
    first.step("prepare", &github).succeeded();
    assert!(first.step("run", &github).succeeded().stdout.contains("::warning title=flaky"));
    let issue = only_issue(&github);
    assert_eq!((&issue["title"], &issue["labels"]), (&json!(title), &json!(["ci", "flaky test"])));
    assert!(!first.scratch.path("injected").exists() && !first.read("GITHUB_ENV").contains(TOKEN));

    github.world().runs.push(run_with_new_failure(9, "ValueError: bad grid"));
    let mut second = Runner::new(&inputs);
    second.step("prepare", &github).succeeded();
    // As the cache would.
    assert!(first.output("cache-key").starts_with(&second.context["steps.prepare.outputs.store-prefix"]));
    fs::rename(first.output("store"), second.output("store")).unwrap();
    let ran = second.step("run", &github).succeeded();
    assert!(ran.stderr.contains("1 new attempt, 1 new log,") && ran.stderr.contains("updated issue 1"));

    assert!(only_issue(&github)["body"].as_str().unwrap().contains("- **New:**"));
    assert!(second.read("GITHUB_STEP_SUMMARY").contains("- **New:**"));
    let outputs =
        ["families", "new", "worse", "fixed", "partial", "issue-url"].map(|name| second.output(name));
    assert_eq!(outputs, ["2", "1", "0", "0", "false", "https://github.com/example/gpulib/issues/1"]);
    let report: Report = serde_json::from_str(&second.read(&second.output("json"))).unwrap();
    assert_eq!(report.runs.len(), 9);
    assert!(second.read(&second.output("html")).contains("</html>"));
}

#[test]
fn fail_on_fails_the_step_after_everything_is_published() {
    let github = Github::serving(history(8));
    for (fail_on, code) in [("regression, flaky", 1), ("cascade", 0)] {
        let mut runner = Runner::new(&[("binary", BINARY), ("fail-on", fail_on)]);
        runner.step("prepare", &github).succeeded();
        assert_eq!(runner.step("run", &github).code, Some(code));
        assert!(runner.output("families") == "1" && runner.read("GITHUB_STEP_SUMMARY").contains("test_sum"));
    }
    assert!(github.world().issues.is_empty());
}

#[test]
fn the_fetch_mode_leaves_the_binary_and_the_store_to_later_steps() {
    let github = Github::serving(history(2));
    let mut runner = Runner::new(&[("binary", BINARY), ("mode", "fetch"), ("workflow", "ci.yml\nDocs")]);
    runner.step("prepare", &github).succeeded();
    runner.step("run", &github).succeeded();
    assert!(!runner.scratch.path("GITHUB_STEP_SUMMARY").exists());

    let mut later = runner.scratch.program(format!("{}/firstfault", runner.read("GITHUB_PATH").trim()));
    later.envs(runner.read("GITHUB_ENV").lines().filter_map(|line| line.split_once('=')));
    assert_eq!(Ran::from(later.args(["report", "--format", "json"])).succeeded().report().runs.len(), 2);
}

#[test]
fn a_first_run_that_finds_the_quota_used_up_warns_and_passes() {
    let github = Github::serving(history(2));
    github.world().quota = Some(0);
    let mut runner = Runner::new(&[("binary", BINARY)]);
    runner.step("prepare", &github).succeeded();
    assert!(runner.step("run", &github).succeeded().stdout.contains("::warning title=firstfault::"));
    assert_eq!(runner.output("partial"), "true");
}

#[test]
fn a_mistyped_input_is_named() {
    let github = Github::serving([]);
    for (name, value) in [("mode", "reprot"), ("issue", "yes")] {
        let mut runner = Runner::new(&[("binary", BINARY), (name, value)]);
        runner.step("prepare", &github).succeeded();
        let ran = runner.step("run", &github);
        assert!(ran.code == Some(2) && ran.stdout.contains(&format!("the input {name} must be")));
    }
}

#[test]
fn a_release_is_used_only_if_it_matches_its_checksum_and_otherwise_the_source_is_built() {
    let github = Github::serving([]);
    for (asset, is_used) in [(Some(RELEASE), true), (Some("#!/bin/sh\ntouch ran\n"), false), (None, false)] {
        let mut runner = Runner::new(&[]);
        let release = "example/firstfault/releases/download/v1.2.3";
        runner.scratch.write(format!("{release}/SHA256SUMS"), format!("{DIGEST}  {ASSET}\n"));
        if let Some(asset) = asset {
            runner.scratch.write(format!("{release}/{ASSET}"), asset);
        }
        runner.download_locally();
        runner.tool("cargo", r#"echo "$PWD $*""#);
        runner.step("prepare", &github).succeeded();

        let binary = fs::read_to_string(&runner.context["steps.prepare.outputs.binary"]).ok();
        assert_eq!(binary.as_deref(), is_used.then_some(RELEASE));
        assert_eq!(runner.context.contains_key("steps.prepare.outputs.build-key"), !is_used);
        assert!(!runner.scratch.path("ran").exists());
        if !is_used {
            let build = runner.step("build", &github).succeeded().stdout;
            assert!(build.starts_with(&format!("{CHECKOUT} install --locked")));
        }
    }
}

#[test]
fn a_commit_gets_the_release_only_if_it_is_the_releases_own() {
    let (github, own, later) = (Github::serving([]), "1".repeat(40), "2".repeat(40));
    let mirror = format!("{}/mirror/", github.origin);
    for (releases, folder) in [("", "example/firstfault/releases/download"), (&mirror, "mirror")] {
        for (reference, is_used) in [(&*own, true), (&later, false), (&own[..7], false), ("main", false)] {
            let mut runner = Runner::new(&[("releases", releases)]);
            runner.context.insert("github.action_ref".into(), reference.into());
            let release = format!("{folder}/v{}", env!("CARGO_PKG_VERSION"));
            runner.scratch.write(format!("{release}/COMMIT"), format!("{own}\n"));
            runner.scratch.write(format!("{release}/SHA256SUMS"), format!("{DIGEST}  {ASSET}\n"));
            runner.scratch.write(format!("{release}/{ASSET}"), RELEASE);
            runner.download_locally();
            runner.step("prepare", &github).succeeded();
            assert_eq!(
                runner.context.contains_key("steps.prepare.outputs.build-key"),
                !is_used,
                "{reference}"
            );
        }
    }
}

#[test]
fn nothing_is_saved_or_uploaded_where_github_would_refuse_it() {
    let github = Github::serving([]);
    let prepared = |save, variable, output: &str| {
        let mut runner = Runner::new(&[("binary", BINARY), ("save-cache", save)]);
        runner.variables.push(variable);
        runner.step("prepare", &github).succeeded();
        runner.context.get(&format!("steps.prepare.outputs.{output}")).is_some_and(|value| value == "true")
    };
    for (save, event, saves) in [
        ("auto", "schedule", true),
        ("auto", "pull_request", true),
        ("auto", "workflow_run", false),
        ("auto", "pull_request_target", false),
        ("auto", "issue_comment", false),
        ("true", "workflow_run", true),
        ("false", "schedule", false),
    ] {
        assert_eq!(prepared(save, ("GITHUB_EVENT_NAME", event), "saves"), saves, "{save} {event}");
    }
    // With a binary given, the script only reads the address.
    for (server, uploads) in [
        ("https://github.com", true),
        ("https://example.ghe.com", true),
        ("https://github.example", false),
        ("https://github.com.example", false),
    ] {
        assert_eq!(prepared("auto", ("GITHUB_SERVER_URL", server), "uploads"), uploads, "{server}");
    }
    let ran = Runner::new(&[("binary", BINARY), ("save-cache", "yes")]).step("prepare", &github);
    assert!(ran.code == Some(2) && ran.stdout.contains("the input save-cache must be"));
}

#[test]
fn a_releases_files_have_the_names_that_binstall_gh_and_the_action_look_for() {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    for (target, platform, suffix) in
        [("x86_64-unknown-linux-gnu", "linux-amd64", ""), ("x86_64-pc-windows-msvc", "windows-amd64", ".exe")]
    {
        let runner = Runner::new(&[]);
        for program in ["firstfault", "firstfault-probe"] {
            runner.tool(&format!("{program}{suffix}"), "echo output");
        }
        let [built, dist] = ["tools", "dist"].map(|folder| runner.scratch.path(folder));
        let mut package = runner.scratch.program(format!("{CHECKOUT}/.github/package.sh"));
        Ran::from(package.current_dir(CHECKOUT).arg(built).arg(target).arg(&dist)).succeeded();

        let filled = |key| {
            let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap().to_owned();
            [("name", "firstfault"), ("bin", "firstfault"), ("target", target), ("binary-ext", suffix)]
                .iter()
                .fold(template, |text, (name, value)| text.replace(&format!("{{ {name} }}"), value))
        };
        let archive = dist.join(filled("pkg-url").rsplit('/').next().unwrap());
        Ran::from(runner.scratch.program("tar").arg("-tzf").arg(archive).arg(filled("bin-dir"))).succeeded();
        for bare in [format!("firstfault-{target}{suffix}"), format!("gh-firstfault-{platform}{suffix}")] {
            assert!(dist.join(&bare).is_file(), "{bare}");
        }
    }
}

#[test]
fn the_modes_for_one_change_write_only_what_they_are_asked_to() {
    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, FLAKE)])]);
    let link = format!("{}/pull/7", crate::github::WEB);
    let writes = |inputs: &[(&str, &str)]| {
        let mut runner = Runner::new(&[&[("binary", BINARY), ("link", &link)], inputs].concat());
        runner.step("prepare", &pull.github).succeeded();
        runner.step("run", &pull.github).succeeded();
        assert!(
            runner.read("GITHUB_STEP_SUMMARY").contains("KNOWN FLAKE") && runner.output("cleared") == "true"
        );
        let world = pull.github.world();
        [world.comments.len(), world.statuses.len(), world.reruns]
    };
    assert_eq!(writes(&[("mode", "why")]), [0, 0, 0]);
    assert_eq!(writes(&[("mode", "why"), ("comment", "true")]), [1, 0, 0]);
    assert_eq!(writes(&[("mode", "rerun"), ("status", "true"), ("budget", "60")]), [1, 1, 1]);
}

#[test]
fn the_mode_install_only_puts_firstfault_on_the_path() {
    let (github, mut runner) = (Github::serving([]), Runner::new(&[("binary", BINARY), ("mode", "install")]));
    runner.step("prepare", &github).succeeded();
    runner.step("run", &github).succeeded();
    assert!(BINARY.starts_with(runner.read("GITHUB_PATH").trim()) && github.take_requests().is_empty());
}
