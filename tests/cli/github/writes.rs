//! Re-runs, comments and statuses.

use serde_json::{Value, json};

use super::{Reply, Request, World, runs::overridden};

impl World {
    pub(super) fn answer_write(&mut self, request: &Request, parts: &[&str]) -> Option<Reply> {
        if let Some(message) = self.refusal.filter(|_| request.method != "GET") {
            return Some(Reply::error(403, message));
        }
        let created = || Reply::text(201, "");
        Some(match (&*request.method, parts) {
            ("POST", ["actions", "runs", id, "rerun-failed-jobs"]) => {
                let run = self.runs.iter_mut().find(|run| run.id.to_string() == *id)?;
                if !run.finished {
                    return Some(Reply::error(403, "This workflow is already running"));
                }
                let jobs = self.next_attempts.pop();
                run.finished = jobs.is_some();
                *run = run.clone().rerun(jobs.unwrap_or_default());
                self.reruns += 1;
                created()
            }
            ("GET", ["issues", _, "comments"]) => Reply::json(self.comments.clone().into()),
            ("POST", ["issues", _, "comments"]) => {
                let own = json!({"id": 100 + self.comments.len(), "user": {"login": "github-actions[bot]", "type": "Bot"}});
                self.comments.push(overridden(own, &request.body));
                created()
            }
            (method, ["issues", "comments", id]) => {
                let at =
                    self.comments.iter().position(|comment| comment["id"] == id.parse::<u64>().unwrap())?;
                match method {
                    "DELETE" => drop(self.comments.remove(at)),
                    _ => self.comments[at]["body"] = request.body["body"].clone(),
                }
                Reply::json(Value::Null)
            }
            ("POST", ["statuses", sha]) => {
                self.statuses.push(overridden(json!({"sha": sha}), &request.body));
                created()
            }
            ("GET", ["commits", sha, "statuses"]) => Reply::json(
                self.statuses.iter().rev().filter(|status| status["sha"] == *sha).cloned().collect(),
            ),
            _ => return None,
        })
    }
}
