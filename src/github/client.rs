//! Sends requests to the API: within its limits, through its redirects, and again if it falters.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use http::{HeaderMap, Method, StatusCode, header};
use jiff::Timestamp;
use octocrab::Octocrab;
use reqwest::Response;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::{
    sync::OnceCell,
    time::{Instant, sleep_until},
};
use url::Url;

use super::{
    Api, Error, Listener, Progress, Result,
    body::Body,
    clip::LogLimits,
    error::Limit,
    quota::{self, Quota, Window},
    replies::{Complaint, Workflow},
    retry::{LONGEST_PAUSE, Retry, TRIES},
    token::Token,
};

const USER_AGENT: &str = concat!("firstfault/", env!("CARGO_PKG_VERSION"));

pub(super) const MOST_REDIRECTS: usize = 5;

/// What a refused request needs, by a part of its path, where GitHub does not say.
const PERMISSIONS: [(&str, &str); 7] = [
    ("/rerun-", "actions=write"),
    ("/comments", "pull_requests=write"),
    ("/issues", "issues=write"),
    ("/statuses", "statuses=write"),
    ("/pulls", "pull_requests=read"),
    ("/compare/", "contents=read"),
    ("/contents/", "contents=read"),
];

pub(super) struct Client {
    pub(super) api: Api,
    /// Holds no token and follows no redirect: octocrab adds the token to what it sends through this.
    pub(super) anonymous: reqwest::Client,
    pub(super) retry: Retry,
    pub(super) log_limits: LogLimits,
    pub(super) quota: RefCell<Quota>,
    pub(super) listener: Listener,
    /// The repository's workflows, once they have been needed.
    pub(super) workflows: OnceCell<Vec<Workflow>>,
    octocrab: Octocrab,
    token: Token,
    paused_until: Cell<Instant>,
    has_answered: Cell<bool>,
}

impl Client {
    pub(super) fn new(api: Api, token: Token, listener: Listener) -> Result<Self> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // This fails only if a provider is installed already.
        let _ = provider.install_default();
        let retry = Retry::from_env()?;
        let anonymous = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(retry.timeout)
            .read_timeout(retry.timeout)
            .build()
            .map_err(Error::setup)?;
        let octocrab = Octocrab::builder()
            .personal_token(token.secret.clone())
            .add_header(header::USER_AGENT, USER_AGENT.to_owned())
            .add_header(header::ACCEPT, "application/vnd.github+json".to_owned())
            .base_uri(api.to_string())
            .and_then(|builder| builder.build_with_reqwest(anonymous.clone()))
            .map_err(Error::setup)?;
        Ok(Self {
            api,
            anonymous,
            retry,
            log_limits: LogLimits::from_env()?,
            quota: RefCell::default(),
            listener,
            workflows: OnceCell::new(),
            octocrab,
            token,
            paused_until: Cell::new(Instant::now()),
            has_answered: Cell::new(false),
        })
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        // A host that has never answered is more likely mistyped than faltering.
        if !self.has_answered.get() {
            match self.page(path, 2).await {
                Err(error) if error.is_passing() && self.has_answered.get() => {}
                result => return result.map(|page| page.body),
            }
        }
        Ok(self.page(path, TRIES).await?.body)
    }

    pub(super) async fn page<T: DeserializeOwned>(&self, path: &str, tries: u32) -> Result<Page<T>> {
        self.retry.retry(tries, async || self.json(Method::GET, path, None).await).await
    }

    /// Tries a request once, and reads its reply.
    pub(super) async fn json<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Page<T>> {
        let url = self.api.url(path)?;
        let response = self.send(method, path, body).await?;
        let malformed = |cause| Error::Malformed { path: bare(path), cause };
        if response.status().is_redirection() {
            return Err(malformed("it leads to another host".to_owned()));
        }
        let next = next_page(path, response.headers());
        let bytes = Body::new(response, &url, self.retry).whole().await?;
        match serde_json::from_slice(&bytes) {
            Ok(body) => Ok(Page { body, next }),
            Err(error) if error.is_eof() => Err(Error::unreachable(&url, error)),
            Err(error) => Err(malformed(self.harmless(&error.to_string()))),
        }
    }

    /// Sends a request, and gives a success or a redirect that leaves the API.
    ///
    /// It is repeated only after a rate limit, which proves that it had no effect.
    pub(super) async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Response> {
        let mut url = self.api.url(path)?;
        let (mut redirects, mut refusals) = (0, 0);
        loop {
            let response = self.exchange(method.clone(), &url, body).await?;
            let status = response.status();
            if status.is_client_error() || status.is_server_error() {
                let headers = response.headers().clone();
                let json = Body::new(response, &url, self.retry).whole().await.unwrap_or_default();
                let complaint = serde_json::from_slice(&json).ok();
                let message = complaint.as_ref().map(Complaint::text).unwrap_or_default();
                if !is_rate_limit(status, &headers, &message) {
                    return Err(self.failure(status, bare(path), &headers, self.harmless(&message)));
                }
                refusals += 1;
                self.pause(&headers, refusals)?;
            } else if let Some(next) = location(&url, &response).filter(|next| self.api.covers(next)) {
                redirects += 1;
                if redirects > MOST_REDIRECTS {
                    return Err(Error::Malformed { path: bare(path), cause: "endless redirects".to_owned() });
                }
                url = next;
            } else {
                return Ok(response);
            }
        }
    }

    pub(super) fn warn(&self, message: String) {
        (self.listener)(Progress::Warning(message));
    }

    async fn exchange(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<Response> {
        while Instant::now() < self.paused_until.get() {
            sleep_until(self.paused_until.get()).await;
        }
        self.quota.borrow_mut().spend().map_err(Error::Limit)?;
        let request = http::Request::builder().method(method).uri(url.as_str());
        let reply = async { self.octocrab.execute(self.octocrab.build_request(request, body)?).await };
        let reply = reply.await.map_err(|error| Error::unreachable(url, error))?;
        self.has_answered.set(true);
        if let Some(window) = Window::of(reply.headers()) {
            self.quota.borrow_mut().observe(window);
        }
        Ok(reply.map(reqwest::Body::wrap).into())
    }

    /// Holds every request back for as long as a rate limit asks, or for good if that is too long.
    fn pause(&self, headers: &HeaderMap, refusals: u32) -> Result<()> {
        let now = Timestamp::now();
        let spent = Window::of(headers).filter(|window| window.remaining == 0);
        let wait = match (quota::number(headers, "retry-after"), spent) {
            (Some(seconds), _) => Duration::from_secs(seconds),
            (None, Some(Window { reset: Some(reset), .. })) => {
                Duration::try_from(reset.duration_since(now)).unwrap_or_default() + Duration::from_secs(1)
            }
            _ => self.retry.cooldown(refusals),
        };
        if wait > LONGEST_PAUSE || refusals >= TRIES {
            let limit = spent.map_or(Limit::Throttled(now.checked_add(wait).ok()), |w| Limit::Quota(w.reset));
            self.quota.borrow_mut().close(limit);
            return Err(Error::Limit(limit));
        }
        if spent.is_some() {
            self.quota.borrow_mut().renew();
        }
        let earlier = self.paused_until.replace(self.paused_until.get().max(Instant::now() + wait));
        if earlier <= Instant::now() && wait.as_secs() >= 5 {
            self.warn(format!("GitHub asks for a pause; waiting {} s", wait.as_secs()));
        }
        Ok(())
    }

    fn failure(&self, status: StatusCode, path: String, headers: &HeaderMap, message: String) -> Error {
        match status.as_u16() {
            401 => Error::Unauthorized(self.token.source),
            403 => {
                let named =
                    headers.get("x-accepted-github-permissions").and_then(|value| value.to_str().ok());
                let usual = PERMISSIONS
                    .iter()
                    .find(|(part, _)| path.contains(part))
                    .map_or("actions=read", |it| it.1);
                Error::Forbidden { needs: self.harmless(named.unwrap_or(usual)), path, message }
            }
            404 => Error::NotFound(path),
            status @ (408 | 500..) => Error::Unavailable { status, path },
            status => Error::Rejected { status, path, message },
        }
    }

    /// A server's words, made fit for one line of a message.
    fn harmless(&self, text: &str) -> String {
        let text = text.replace(&self.token.secret, "***");
        text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect()
    }
}

/// A 403 with none of these signs is about permissions.
fn is_rate_limit(status: StatusCode, headers: &HeaderMap, message: &str) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS
        || status == StatusCode::FORBIDDEN
            && (headers.contains_key(header::RETRY_AFTER)
                || Window::of(headers).is_some_and(|window| window.remaining == 0)
                || message.to_ascii_lowercase().contains("rate limit"))
}

/// Where a redirect leads, if that is on the web.
pub(super) fn location(from: &Url, response: &Response) -> Option<Url> {
    let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())?;
    from.join(location.to_str().ok()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// One page of a listing.
pub(super) struct Page<T> {
    pub(super) body: T,
    /// The path of the page after it.
    pub(super) next: Option<String>,
}

/// Takes only the query from `Link`, since behind a proxy its host may be one that cannot be reached.
pub(super) fn next_page(path: &str, headers: &HeaderMap) -> Option<String> {
    let links = headers.get(header::LINK)?.to_str().ok()?;
    let next = links.split('<').find(|link| link.contains(r#"rel="next""#))?;
    let (_, query) = next.split_once('>')?.0.split_once('?')?;
    Some(format!("{}?{query}", bare(path))).filter(|next| next != path)
}

/// A path without its query.
pub(super) fn bare(path: &str) -> String {
    path.split_once('?').map_or(path, |(path, _)| path).to_owned()
}
