//! Listings, which come a page at a time.

use std::cell::Cell;

use serde::de::DeserializeOwned;

use super::{Result, client::Client, retry::TRIES};

/// GitHub gives up on a page that takes too long to make, and does so every time. A smaller one works.
const PAGE_SIZES: [u32; 3] = [100, 60, 30];

/// A listing's page size, which shrinks when GitHub cannot make pages that large.
#[derive(Debug, Default)]
pub(super) struct PageSize(Cell<usize>);

impl PageSize {
    /// Reads a listing at the largest size that works. `read` is given the size, and how often to try a page.
    pub(super) async fn fit<T>(&self, mut read: impl AsyncFnMut(u32, u32) -> Result<T>) -> Result<T> {
        loop {
            let step = self.0.get();
            let can_shrink = step + 1 < PAGE_SIZES.len();
            match read(PAGE_SIZES[step], if can_shrink { 2 } else { TRIES }).await {
                Err(error) if error.is_passing() && can_shrink => self.0.set(self.0.get().max(step + 1)),
                result => return result,
            }
        }
    }
}

impl Client {
    /// Every page of a listing, from the one at `path` on.
    pub(super) async fn pages<T: DeserializeOwned>(&self, path: String, tries: u32) -> Result<Vec<T>> {
        let (mut pages, mut next) = (Vec::new(), Some(path));
        while let Some(path) = next {
            let page = self.page(&path, tries).await?;
            pages.push(page.body);
            next = page.next;
        }
        Ok(pages)
    }
}
