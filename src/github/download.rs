//! Follows a link to the host that keeps logs and artifacts, and judges what it sends.

use http::{Method, StatusCode, header};
use reqwest::Response;
use url::Url;

use super::{
    Error, Result,
    client::{Client, MOST_REDIRECTS, location},
};

/// What came of asking for a file.
pub(super) enum Download<T> {
    Found(T),
    /// A 404, which can pass.
    Missing,
    /// A 410, which is final.
    Expired,
}

/// Asks the API for a download, and follows its link without the token.
pub(super) async fn follow(client: &Client, path: String) -> Result<Download<(Response, Url)>> {
    let mut url = client.api.url(&path)?;
    let mut response = match client.send(Method::GET, &path, None).await {
        Err(Error::NotFound(_)) => return Ok(Download::Missing),
        Err(Error::Rejected { status: 410, .. }) => return Ok(Download::Expired),
        response => response?,
    };
    for _ in 0..MOST_REDIRECTS {
        let Some(next) = location(&url, &response) else { break };
        url = next;
        let sent = client.anonymous.get(url.clone()).send().await;
        response = sent.map_err(|error| Error::unreachable(&url, error.without_url()))?;
    }
    match response.status() {
        StatusCode::OK => Ok(Download::Found((response, url))),
        StatusCode::NOT_FOUND => Ok(Download::Missing),
        StatusCode::GONE => Ok(Download::Expired),
        status if status.is_redirection() => {
            Err(Error::Malformed { path, cause: "its redirects lead nowhere".to_owned() })
        }
        status => Err(Error::Unavailable { status: status.as_u16(), path }),
    }
}

/// Without a stated length, a body that breaks off looks whole.
pub(super) fn states_its_length(response: &Response) -> bool {
    response.headers().contains_key(header::CONTENT_LENGTH)
}

/// The first and the last bytes of a body.
#[derive(Default)]
pub(super) struct Ends {
    first: Vec<u8>,
    last: Vec<u8>,
}

impl Ends {
    const BYTES: usize = 1024;

    pub(super) fn add(&mut self, chunk: &[u8]) {
        self.first.extend(chunk.iter().take(Self::BYTES - self.first.len()));
        self.last.extend(&chunk[chunk.len().saturating_sub(Self::BYTES)..]);
        self.last.drain(..self.last.len().saturating_sub(Self::BYTES));
    }

    fn opening(&self) -> &[u8] {
        self.first.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.first).trim_ascii_start()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.first.len() < Self::BYTES && self.opening().is_empty()
    }

    /// Whether it is HTML, XML or JSON, as a proxy or a failing host sends. A log starts with a timestamp.
    pub(super) fn is_document(&self) -> bool {
        matches!(self.opening(), [b'<' | b'{', ..])
    }

    /// Whether it has the line with which a runner ends a job.
    pub(super) fn ends_a_job(&self) -> bool {
        memchr::memmem::find(&self.last, b"Cleaning up orphan processes").is_some()
    }
}
