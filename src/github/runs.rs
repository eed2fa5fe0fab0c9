//! Lists a repository's runs, newest first, however many there are.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashSet;
use url::form_urlencoded;

use super::{
    Error, Result,
    client::Client,
    pages::PageSize,
    replies::{Run, Runs, Workflow, Workflows},
    retry::TRIES,
    route,
};
use crate::store::{Filter, Store};

/// A query gives no more runs than this, and does not say that it has stopped short.
const QUERY_CAP: usize = 1000;

/// Pages through the runs created since a time.
///
/// `total_count` is inexact, so at the cap it begins a new query that ends at the oldest run so far.
pub(super) struct Listing<'a> {
    client: &'a Client,
    path: String,
    branch: Option<&'a str>,
    from: Timestamp,
    size: PageSize,
    query: Option<Query>,
    /// When the oldest run so far was created.
    reached: Option<Timestamp>,
    /// Queries overlap at their ends, and a new run shifts every page.
    seen: FxHashSet<u64>,
    ended: bool,
}

/// A query whose first page has been read.
struct Query {
    page_size: u32,
    until: Option<Timestamp>,
    next: String,
    given: usize,
}

impl<'a> Listing<'a> {
    pub(super) fn new(client: &'a Client, store: &Store, filter: &'a Filter, from: Timestamp) -> Self {
        let branch = filter.branch.as_deref();
        let path = match filter.workflows[..] {
            [workflow] => route(store, format_args!("actions/workflows/{workflow}/runs")),
            _ => route(store, "actions/runs"),
        };
        Self {
            client,
            path,
            branch,
            from,
            size: PageSize::default(),
            query: None,
            reached: None,
            seen: FxHashSet::default(),
            ended: false,
        }
    }

    pub(super) fn reached(&self) -> Option<Timestamp> {
        self.reached
    }

    /// The new runs of the next page, or `None` at the end.
    pub(super) async fn next(&mut self) -> Result<Option<Vec<Run>>> {
        if self.ended {
            return Ok(None);
        }
        let (page, mut query) = self
            .size
            .fit(async |page_size, tries| {
                let query = match &self.query {
                    Some(query) if query.page_size == page_size => {
                        Query { next: query.next.clone(), ..*query }
                    }
                    _ => Query { page_size, until: self.reached, next: self.first_page(page_size), given: 0 },
                };
                Ok((self.client.page::<Runs>(&query.next, tries).await?, query))
            })
            .await?;

        let mut runs = page.body.workflow_runs;
        query.given += runs.len();
        self.reached = runs.iter().map(|run| run.created_at).chain(self.reached).min();
        self.query = None;
        if query.given >= QUERY_CAP {
            // If the whole query fell within one second, the rest of that second is out of reach.
            let stuck = self.reached.filter(|_| self.reached == query.until);
            self.reached = stuck.map(|time| time - SignedDuration::from_secs(1)).or(self.reached);
        } else if let Some(next) = page.next.filter(|_| !runs.is_empty()) {
            self.query = Some(Query { next, ..query });
        } else {
            self.ended = true;
        }
        self.ended |= self.reached.is_some_and(|reached| reached < self.from);
        runs.retain(|run| self.seen.insert(run.id));
        Ok(Some(runs))
    }

    fn first_page(&self, page_size: u32) -> String {
        let spell = |time: Timestamp| time.strftime("%FT%TZ").to_string();
        let created = match self.reached {
            Some(until) => format!("{}..{}", spell(self.from), spell(until)),
            None => format!(">={}", spell(self.from)),
        };
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("created", &created)
            .extend_pairs(self.branch.map(|branch| ("branch", branch)))
            .finish();
        format!("{}?{query}&exclude_pull_requests=true&per_page={page_size}", self.path)
    }
}

/// The ids of workflows, each given by its name, its file or its id.
pub(super) async fn workflow_ids(client: &Client, store: &Store, names: &[String]) -> Result<Vec<u64>> {
    // A deleted workflow still has runs, but is not listed.
    if let Ok(ids) = names.iter().map(|name| name.parse()).collect::<std::result::Result<BTreeSet<_>, _>>() {
        return Ok(ids.into_iter().collect());
    }
    let workflows = workflows(client, store).await?;
    let mut ids = Vec::new();
    for name in names {
        let found = ids.len();
        ids.extend(workflows.iter().filter(|workflow| is_called(workflow, name)).map(|workflow| workflow.id));
        if ids.len() == found {
            let present = workflows.iter().map(|workflow| file(workflow).to_owned()).collect();
            return Err(Error::NoSuchWorkflow { name: name.clone(), present });
        }
    }
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

/// The name of a run's workflow, if the run may have given its title instead. GitHub is asked once.
pub(super) async fn workflow_name(client: &Client, store: &Store, run: &Run) -> Option<String> {
    let id = run.workflow_id.filter(|_| run.is_named_by_its_title())?;
    // Without the list the title stands in, which is no reason to stop a fetch.
    let all = client.workflows.get_or_init(async || workflows(client, store).await.unwrap_or_default()).await;
    all.iter().find(|workflow| workflow.id == id && !workflow.name.is_empty()).map(|it| it.name.clone())
}

async fn workflows(client: &Client, store: &Store) -> Result<Vec<Workflow>> {
    let pages: Vec<Workflows> = client.pages(route(store, "actions/workflows?per_page=100"), TRIES).await?;
    Ok(pages.into_iter().flat_map(|page| page.workflows).collect())
}

fn is_called(workflow: &Workflow, name: &str) -> bool {
    [&workflow.name, &workflow.path, file(workflow), &workflow.id.to_string()]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name))
}

fn file(workflow: &Workflow) -> &str {
    workflow.path.rsplit('/').next().unwrap_or_default()
}
