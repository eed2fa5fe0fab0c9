//! Answers as GitHub's API and its storage host do.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Job, Log, REPOSITORY_ID, Reply, Request, Run, SIGNATURE, TOKEN, WEB, World, days_ago, runs::overridden,
};

impl World {
    pub(super) fn answer_api(&mut self, request: &Request) -> Reply {
        let Some(limit) = self.quota else { return self.route(request) };
        let spent = self.requests.len();
        let reply =
            if spent > limit { Reply::error(403, "API rate limit exceeded") } else { self.route(request) };
        reply
            .header("x-ratelimit-limit", limit)
            .header("x-ratelimit-remaining", limit.saturating_sub(spent))
            .header("x-ratelimit-reset", days_ago(-1).as_second() / 86_400 * 86_400 + 3600)
    }

    /// Links work once, and lead through a second redirect.
    pub(super) fn answer_storage(&mut self, request: &Request) -> Reply {
        assert!(!request.headers.contains_key("authorization"), "the token reached the storage host");
        let (folder, id) = request.path()[1..].split_once('/').unwrap();
        if folder == "results" {
            return Reply::redirect(302, format!("/blobs/{id}?{}", request.url.query().unwrap()));
        }
        if !self.links.remove(&request.number("link").unwrap()) {
            return Reply::text(403, "<Error><Code>AuthenticationFailed</Code></Error>");
        }
        match &self.job(id).unwrap().1.log {
            Log::Text(text) => Reply::text(200, &**text),
            _ => Reply::text(404, "<Error><Code>BlobNotFound</Code></Error>"),
        }
    }

    fn route(&mut self, request: &Request) -> Reply {
        if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Reply::error(401, "Bad credentials");
        }
        let path = request.path().strip_prefix(self.base).unwrap_or("/outside");
        let by_id = format!("/repositories/{REPOSITORY_ID}");
        if let Some(rest) = self.former_name.and_then(|name| path.strip_prefix(&format!("/repos/{name}"))) {
            let location = format!("{}{by_id}{rest}?{}", self.base, request.url.query().unwrap_or_default());
            return Reply::redirect(if request.method == "GET" { 301 } else { 307 }, location);
        }
        let rest = path.strip_prefix(&format!("/repos/{}", self.name)).or_else(|| path.strip_prefix(&by_id));
        let parts: Option<Vec<_>> = rest.map(|rest| rest.split('/').skip(1).collect());
        parts
            .and_then(|parts| self.repository(request, &parts))
            .unwrap_or_else(|| Reply::error(404, "Not Found"))
    }

    fn repository(&mut self, request: &Request, parts: &[&str]) -> Option<Reply> {
        if let Some(reply) = self.answer_write(request, parts) {
            return Some(reply);
        }
        Some(match *parts {
            [] => Reply::json(
                json!({"id": self.id, "full_name": self.name, "html_url": WEB, "default_branch": "main"}),
            ),
            ["actions", "workflows"] => Reply::json(json!({"workflows": [
                {"id": 1, "name": "CI", "path": ".github/workflows/ci.yml"},
                {"id": 2, "name": "Docs", "path": ".github/workflows/docs.yml"},
            ]})),
            ["actions", "runs"] => self.list_runs(request, None),
            ["actions", "workflows", id, "runs"] => self.list_runs(request, id.parse().ok()),
            ["actions", "runs", id] => Reply::json(self.run(id.parse().ok()?)?.json()),
            ["actions", "runs", id, "jobs"] => list_jobs(request, self.run(id.parse().ok()?)?),
            ["actions", "jobs", id] => Reply::json(self.job(id)?.0),
            ["actions", "jobs", id, "logs"] => match self.job(id)?.1.log {
                Log::Expired => Reply::error(410, "Server Error"),
                _ => {
                    let link = self.requests.len();
                    self.links.insert(link);
                    Reply::redirect(302, format!("{}/results/{id}?link={link}&sig={SIGNATURE}", self.storage))
                }
            },
            ["check-runs", id, "annotations"] => {
                let note =
                    |message| json!({"annotation_level": "failure", "title": null, "message": message});
                Reply::json(self.job(id)?.1.annotations.iter().map(note).collect())
            }
            ["issues"] if request.method == "POST" => {
                Reply { status: 201, ..self.create_issue(&request.body) }
            }
            ["issues"] => self.list_issues(request),
            ["issues", number] => {
                let issue = self.issues.get_mut(number.parse::<usize>().ok()? - 1)?;
                *issue = overridden(issue.take(), &request.body);
                Reply::json(issue.clone())
            }
            _ => Reply::json(self.documents.get(&parts.join("/"))?.clone()),
        })
    }

    fn run(&self, id: u64) -> Option<&Run> {
        self.runs.iter().find(|run| run.id == id)
    }

    fn job(&self, id: &str) -> Option<(Value, &Job)> {
        let id: usize = id.parse().ok()?;
        let (run, attempt, index) = (self.run(id as u64 / 10_000)?, id / 1000 % 10, id % 1000);
        let listed = *run.listed(attempt).get(index)?;
        Some((run.job_json(attempt, index, listed), listed.1))
    }

    fn list_runs(&self, request: &Request, workflow: Option<u64>) -> Reply {
        let created = request.query("created").unwrap_or_else(|| "*..*".to_owned());
        let (from, to) = created.split_once("..").unwrap_or_else(|| (created.trim_start_matches(">="), "*"));
        let created = from.parse().unwrap_or(Timestamp::MIN)..=to.parse().unwrap_or(Timestamp::MAX);
        let (branch, commit) = (request.query("branch"), request.query("head_sha"));
        let mut runs: Vec<_> = self.runs.iter().filter(|run| created.contains(&run.created_at)).collect();
        runs.retain(|run| {
            workflow.is_none_or(|id| id == run.workflow)
                && branch.as_ref().is_none_or(|branch| *branch == run.branch)
                && commit.as_ref().is_none_or(|commit| *commit == run.commit)
        });
        runs.sort_by_key(|run| std::cmp::Reverse((run.created_at, run.id)));
        runs.truncate(1000);
        page(request, &runs, |run| run.json(), |runs| json!({"total_count": "2,500+", "workflow_runs": runs}))
    }

    fn list_issues(&self, request: &Request) -> Reply {
        let mut issues: Vec<_> = self.issues.iter().rev().collect();
        issues.retain(|issue| {
            request.query("creator").is_none_or(|creator| issue["user"]["login"] == creator)
                && (issue["state"] == "open" || request.query("state").as_deref() == Some("all"))
        });
        page(request, &issues, |&issue| issue.clone(), Value::from)
    }

    /// Opens an issue as the Action's token would, unless `fields` says otherwise.
    pub fn create_issue(&mut self, fields: &Value) -> Reply {
        if fields["body"].as_str().is_some_and(|body| body.chars().count() > 65_536) {
            return Reply::error(422, "body is too long (maximum is 65536 characters)");
        }
        let number = self.issues.len() + 1;
        let issue = json!({
            "number": number, "state": "open", "html_url": format!("{WEB}/issues/{number}"),
            "user": {"login": "github-actions[bot]", "type": "Bot"}, "author_association": "NONE",
        });
        self.issues.push(overridden(issue, fields));
        Reply::json(self.issues[number - 1].clone())
    }
}

fn list_jobs(request: &Request, run: &Run) -> Reply {
    let first = if request.query("filter").as_deref() == Some("all") { 1 } else { run.attempts.len() };
    let of = |attempt| run.listed(attempt).into_iter().enumerate().map(move |entry| (attempt, entry));
    let jobs: Vec<_> = (first..=run.attempts.len()).flat_map(of).collect();
    let json = |&(attempt, (index, listed)): &(_, (_, _))| run.job_json(attempt, index, listed);
    page(request, &jobs, json, |jobs| json!({"jobs": jobs}))
}

fn page<T>(
    request: &Request,
    items: &[T],
    json: impl Fn(&T) -> Value,
    wrap: impl Fn(Vec<Value>) -> Value,
) -> Reply {
    let (size, number) =
        (request.number("per_page").unwrap_or(30).min(100), request.number("page").unwrap_or(1));
    let reply = Reply::json(wrap(items.iter().skip((number - 1) * size).take(size).map(json).collect()));
    if number * size >= items.len() {
        return reply;
    }
    let mut next = request.url.clone();
    let others = request.url.query_pairs().filter(|(key, _)| key != "page");
    next.query_pairs_mut().clear().extend_pairs(others).append_pair("page", &(number + 1).to_string());
    reply.header("link", format!(r#"<{}>; rel="first", <{next}>; rel="next""#, request.url))
}
