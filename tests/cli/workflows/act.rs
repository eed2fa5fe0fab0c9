//! Runs a workflow under act, against the GitHub on loopback, which also serves a release of the binary.

use std::{cell::Cell, env, fs, net::TcpListener, process::Command};

use serde_json::{Value, json};

use crate::{
    github::{Github, REPOSITORY, Reply, Request, TOKEN},
    support::{BINARY, Ran, Scratch},
};

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
pub const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
pub const RELEASED_COMMIT: &str = "1111111111111111111111111111111111111111";
const RELEASES: &str = "/releases/download/";

/// A repository's runners, with the cache that they share.
pub struct Act<'a> {
    github: &'a Github,
    pub scratch: Scratch,
    /// The web address of the server. Only a host that ends in `.localhost` is no Enterprise Server.
    pub server: String,
    /// More options for act.
    pub options: Vec<String>,
    runs: Cell<u32>,
}

/// A finished run of a workflow.
pub struct Finished {
    pub is_green: bool,
    pub log: String,
    /// Those to the API.
    pub requests: Vec<Request>,
}

pub fn example(name: &str) -> String {
    fs::read_to_string(format!("{CHECKOUT}/examples/workflows/{name}")).unwrap()
}

impl<'a> Act<'a> {
    pub fn new(github: &'a Github) -> Self {
        let scratch = Scratch::new();
        // act copies an action's whole folder for each job, which must not bring a build with it.
        scratch.write("own/action.yml", fs::read(format!("{CHECKOUT}/action.yml")).unwrap());
        let rest = ["action", "Cargo.toml"].map(|name| format!("{CHECKOUT}/{name}"));
        Ran::from(scratch.program("cp").arg("-r").args(rest).arg("own")).succeeded();
        // Outside a repository, act fills its log with complaints.
        let init = "git init -b main workspace && \
                    git -C workspace -c user.name=ci -c user.email=ci@example.com commit --allow-empty -m start";
        Ran::from(scratch.program("sh").args(["-c", init])).succeeded();
        serve_release(github);
        let server = github.origin.replace("127.0.0.1", "github.localhost");
        Self { github, scratch, server, options: Vec::new(), runs: Cell::new(0) }
    }

    /// Runs a workflow, and checks that its `permissions` allow each request, as a private repository would.
    #[track_caller]
    pub fn run(&self, workflow: &str, event: &str, payload: &Value) -> Finished {
        self.runs.set(self.runs.get() + 1);
        self.github.take_requests();
        let ran = Ran::from(&mut self.command(workflow, event, payload));
        let log = ran.stdout + &ran.stderr;
        let mut requests = self.github.world().requests.clone();
        requests.retain(|request| !request.path().contains(RELEASES));
        for request in &requests {
            assert!(is_permitted(request, workflow), "no permission for {} {}", request.method, request.url);
        }
        let is_green = ran.code == Some(0);
        assert!(is_green || log.contains("Job failed"), "act did not run the workflow:\n{log}");
        println!("  {event}: {}, {} API requests", if is_green { "green" } else { "red" }, requests.len());
        Finished { is_green, log, requests }
    }

    pub fn empty_the_cache(&self) {
        fs::remove_dir_all(self.scratch.path("cache")).unwrap();
    }

    fn command(&self, workflow: &str, event: &str, payload: &Value) -> Command {
        let modules = env::var("FIRSTFAULT_ACT_MODULES").expect("scripts/try-action runs these tests");
        let path = |name: &str| self.scratch.path(name).display().to_string();
        let free_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut payload = payload.clone();
        payload["repository"] = json!({"default_branch": "main"});

        let mut act = self.scratch.program("act");
        act.env_remove("FIRSTFAULT_STORE").env("ACT_DISABLE_VERSION_CHECK", "1");
        act.args([event, "--action-offline-mode", "--container-daemon-socket", "-"]);
        act.arg("--workflows").arg(self.scratch.write("workflow.yml", workflow));
        act.arg("--eventpath").arg(self.scratch.write("event.json", payload.to_string()));
        act.args(["--directory", &path("workspace"), "--secret", &format!("GITHUB_TOKEN={TOKEN}")]);
        act.args(["--cache-server-addr", "127.0.0.1", "--cache-server-path", &path("cache")]);
        act.args(["--artifact-server-addr", "127.0.0.1", "--artifact-server-path", &path("artifacts")]);
        act.args(["--artifact-server-port", &free_port.to_string()]);
        for label in ["ubuntu-latest", "self-hosted", "gpu"] {
            act.args(["--platform", &format!("{label}=-self-hosted")]);
        }
        for variable in [
            format!("GITHUB_API_URL={}{}", self.github.origin, self.github.world().base),
            format!("GITHUB_SERVER_URL={}", self.server),
            format!("GITHUB_REPOSITORY={REPOSITORY}"),
            format!("GITHUB_RUN_ID={}", self.runs.get()),
            format!("HOSTED_TEMP={}", path("temp")),
            format!("BASH_ENV={CHECKOUT}/scripts/act/new-runner.sh"),
            format!("NODE_PATH={modules}"),
            "FIRSTFAULT_BACKOFF_MS=1".to_owned(),
        ] {
            act.args(["--env", &variable]);
        }
        let manifest = fs::read_to_string(self.scratch.path("own/action.yml")).unwrap();
        for (repository, version) in actions_in(&manifest).chain(actions_in(workflow)) {
            let folder = match repository.strip_prefix("actions/") {
                Some(name) => format!("{CHECKOUT}/scripts/act/{name}"),
                None => path("own"),
            };
            act.args(["--local-repository", &format!("{repository}@{version}={folder}")]);
        }
        act.args(&self.options);
        act
    }
}

impl Finished {
    #[track_caller]
    pub fn green(self) -> Self {
        assert!(self.is_green && !self.log.contains("could not save"), "{}", self.log);
        self
    }

    #[track_caller]
    pub fn red(self) -> Self {
        assert!(!self.is_green, "{}", self.log);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.log.contains(words), "{words:?} is not in:\n{}", self.log);
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.log.contains(words), "{words:?} is in:\n{}", self.log);
        self
    }

    pub fn logs_fetched(&self) -> usize {
        self.requests.iter().filter(|request| request.path().ends_with("/logs")).count()
    }

    pub fn writes(&self) -> usize {
        self.requests.iter().filter(|request| request.method != "GET").count()
    }
}

/// The repository and the version of each `uses:`.
pub fn actions_in(yaml: &str) -> impl Iterator<Item = (String, &str)> {
    yaml.lines().filter_map(|line| {
        let (action, version) = line.split_once("uses: ")?.1.split(' ').next()?.split_once('@')?;
        Some((action.split('/').take(2).collect::<Vec<_>>().join("/"), version))
    })
}

fn serve_release(github: &Github) {
    let asset = format!("firstfault-{}-unknown-linux-gnu", env::consts::ARCH);
    let digest = Ran::from(Command::new("sha256sum").arg(BINARY)).succeeded().stdout;
    github.meddle(move |_, request, reply| {
        let Some((_, file)) = request.path().split_once(RELEASES) else { return };
        *reply = match file.split_once('/') {
            Some((TAG, "COMMIT")) => Reply::text(200, format!("{RELEASED_COMMIT}\n")),
            Some((TAG, "SHA256SUMS")) => Reply::text(200, digest.replace(BINARY, &asset)),
            Some((TAG, name)) if name == asset => Reply::text(200, fs::read(BINARY).unwrap()),
            _ => Reply::text(404, "Not Found"),
        };
    });
}

fn is_permitted(request: &Request, workflow: &str) -> bool {
    let needs = [
        ("/actions/", "actions"),
        ("/check-runs/", "checks"),
        ("/comments", "pull-requests"),
        ("/pulls", "pull-requests"),
        ("/issues", "issues"),
        ("/statuses", "statuses"),
        ("/compare/", "contents"),
        ("/contents/", "contents"),
    ];
    let Some((_, scope)) = needs.iter().find(|(part, _)| request.path().contains(part)) else {
        // Any token may ask what the repository is, and who it is itself.
        return [REPOSITORY, "/user"].iter().any(|end| request.path().ends_with(end));
    };
    let grants = |level| workflow.contains(&format!("\n  {scope}: {level}\n"));
    grants("write") || request.method == "GET" && grants("read")
}
