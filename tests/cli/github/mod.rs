//! A GitHub on loopback: an API and, on an origin of its own, the host that stores the logs.
//!
//! ```ignore
//! let github = Github::serving([Run::new(1, [Job::failed("test (linux)")])]);
//! github.run(&scratch, &["fetch", REPOSITORY]).succeeded();
//! ```

mod api;
mod http;
mod runs;
mod writes;

use std::{
    collections::{HashMap, HashSet},
    net::TcpListener,
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use serde_json::Value;

pub use self::{
    http::{CERTIFICATE, Delivery, Reply, Request},
    runs::{Job, Log, Run, days_ago, job_id, pytest_log},
};
use crate::support::{Ran, Scratch};

pub const REPOSITORY: &str = "example/gpulib";
pub const WEB: &str = "https://github.com/example/gpulib";
pub const TOKEN: &str = "token-of-the-tests";
/// The secret in every link to a log.
pub const SIGNATURE: &str = "signature-of-a-link";
const REPOSITORY_ID: u64 = 42;

/// Sees each request to either host with the reply that it has earned, and can change that or the world.
type Meddler = Box<dyn FnMut(&mut World, &Request, &mut Reply) + Send>;

/// All that the servers know. A test can change it at any time.
#[derive(Default)]
pub struct World {
    pub id: u64,
    pub name: &'static str,
    /// A name that redirects to the repository.
    pub former_name: Option<&'static str>,
    /// The path that the API is under, such as `/api/v3`.
    pub base: &'static str,
    pub runs: Vec<Run>,
    pub issues: Vec<Value>,
    pub comments: Vec<Value>,
    /// Each with its commit's `sha`, oldest first.
    pub statuses: Vec<Value>,
    /// The jobs of the attempts that re-runs will start, the last first. With none left, a run stays in progress.
    pub next_attempts: Vec<Vec<Job>>,
    /// How many attempts have been started.
    pub reruns: usize,
    /// A message with which every write is refused.
    pub refusal: Option<&'static str>,
    /// Any other JSON, by its path below the repository, such as `pulls/7`.
    pub documents: HashMap<String, Value>,
    /// How many `requests` are allowed. Without it, there are no rate-limit headers.
    pub quota: Option<usize>,
    /// The requests to the API so far.
    pub requests: Vec<Request>,
    pub latency: Duration,
    pub most_in_flight: usize,
    in_flight: usize,
    storage: String,
    links: HashSet<usize>,
    meddler: Option<Meddler>,
}

pub struct Github {
    pub origin: String,
    world: Arc<Mutex<World>>,
}

impl Github {
    pub fn serving(runs: impl IntoIterator<Item = Run>) -> Self {
        Self::start(runs, false)
    }

    /// Both hosts speak TLS, with [`CERTIFICATE`].
    pub fn serving_https(runs: impl IntoIterator<Item = Run>) -> Self {
        Self::start(runs, true)
    }

    fn start(runs: impl IntoIterator<Item = Run>, secure: bool) -> Self {
        let runs = runs.into_iter().collect();
        let world =
            Arc::new(Mutex::new(World { id: REPOSITORY_ID, name: REPOSITORY, runs, ..World::default() }));
        let storage = listen(&world, secure, World::answer_storage);
        world.lock().unwrap().storage = storage;
        let origin = listen(&world, secure, |world, request| {
            world.requests.push(request.clone());
            world.answer_api(request)
        });
        Self { origin, world }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn meddle(&self, meddler: impl FnMut(&mut World, &Request, &mut Reply) + Send + 'static) {
        self.world().meddler = Some(Box::new(meddler));
    }

    /// The paths that the API has been asked for since the last call, which also renews the quota.
    pub fn take_requests(&self) -> Vec<String> {
        self.world().requests.drain(..).map(|request| request.path().to_owned()).collect()
    }

    /// Points a command at this server, with its token and with short waits between tries.
    pub fn aim(&self, mut command: Command) -> Command {
        command
            .env("GITHUB_API_URL", format!("{}{}", self.origin, self.world().base))
            .env("GH_ENTERPRISE_TOKEN", TOKEN)
            .env("FIRSTFAULT_BACKOFF_MS", "1");
        command
    }

    pub fn run(&self, scratch: &Scratch, args: &[&str]) -> Ran {
        Ran::from(&mut self.aim(scratch.command(args)))
    }

    /// Runs a `fetch` that must succeed.
    #[track_caller]
    pub fn fetch(&self, scratch: &Scratch, options: &[&str]) -> Ran {
        self.run(scratch, &[&["fetch", REPOSITORY], options].concat()).succeeded()
    }
}

/// Starts a server, and gives its origin.
fn listen(world: &Arc<Mutex<World>>, secure: bool, answer: fn(&mut World, &Request) -> Reply) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let scheme = if secure { "https" } else { "http" };
    let (origin, world) = (format!("{scheme}://{}", listener.local_addr().unwrap()), world.clone());
    http::serve(listener, secure, move |request| {
        let latency = {
            let mut world = world.lock().unwrap();
            world.in_flight += 1;
            world.most_in_flight = world.most_in_flight.max(world.in_flight);
            world.latency
        };
        thread::sleep(latency);
        let mut world = world.lock().unwrap();
        world.in_flight -= 1;
        let mut reply = answer(&mut world, &request);
        if let Some(mut meddler) = world.meddler.take() {
            meddler(&mut world, &request, &mut reply);
            world.meddler = Some(meddler);
        }
        reply
    });
    origin
}
