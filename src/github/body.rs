//! Reads a reply's body, which may trickle or never end.

use std::{io, ops::Deref, time::Duration};

use reqwest::Response;
use tokio::time::Instant;
use url::Url;

use super::{Error, Result, retry::Retry};

/// In bytes a second. A timeout alone would wait for ever on a byte now and then.
const SLOWEST: u64 = 1024;

/// Far more than a page of 100 runs or jobs takes.
const LARGEST_JSON: usize = 64 << 20;

pub(super) struct Body<'a> {
    response: Response,
    url: &'a Url,
    /// Each byte that arrives puts this off.
    deadline: Instant,
}

impl<'a> Body<'a> {
    pub(super) fn new(response: Response, url: &'a Url, retry: Retry) -> Self {
        Self { response, url, deadline: Instant::now() + 2 * retry.timeout }
    }

    /// The next piece, or `None` at the end.
    pub(super) async fn chunk(&mut self) -> Result<Option<impl Deref<Target = [u8]> + use<>>> {
        let chunk = self.response.chunk().await.map_err(|e| Error::unreachable(self.url, e.without_url()))?;
        let Some(chunk) = chunk else { return Ok(None) };
        self.deadline += Duration::from_micros(chunk.len() as u64 * 1_000_000 / SLOWEST);
        if Instant::now() > self.deadline {
            return Err(Error::unreachable(self.url, io::Error::other("its reply arrives too slowly")));
        }
        Ok(Some(chunk))
    }

    /// All of a body that should be JSON.
    pub(super) async fn whole(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > LARGEST_JSON {
                let (path, cause) = (self.url.path().to_owned(), "it is far too long".to_owned());
                return Err(Error::Malformed { path, cause });
            }
        }
        Ok(bytes)
    }
}
