//! How long to wait for a reply, and between tries.

use std::time::Duration;

use super::{Result, environment};

/// How often a request is tried.
pub(super) const TRIES: u32 = 5;

/// A longer pause than this ends the fetch, which the next one carries on.
pub(super) const LONGEST_PAUSE: Duration = Duration::from_mins(3);

#[derive(Clone, Copy, Debug)]
pub(super) struct Retry {
    first_backoff: Duration,
    /// How long a connection may be silent.
    pub(super) timeout: Duration,
}

impl Retry {
    pub(super) fn from_env() -> Result<Self> {
        Ok(Self {
            first_backoff: Duration::from_millis(environment::number("FIRSTFAULT_BACKOFF_MS", 500)?.into()),
            timeout: Duration::from_millis(environment::number("FIRSTFAULT_TIMEOUT_MS", 30_000)?.into()),
        })
    }

    /// The wait after this many failures, spread so that parallel requests do not return together.
    pub(super) fn backoff(self, failures: u32) -> Duration {
        self.doubled(failures).mul_f64(0.75 + fastrand::f64() / 2.0)
    }

    /// The wait after a rate limit that names none: by default GitHub's advice of a minute, and then more.
    pub(super) fn cooldown(self, failures: u32) -> Duration {
        self.doubled(failures) * 120
    }

    fn doubled(self, failures: u32) -> Duration {
        self.first_backoff * 2_u32.pow(failures.saturating_sub(1))
    }

    /// Tries something until it works, fails for good, or has failed `tries` times.
    pub(super) async fn retry<T>(
        self,
        tries: u32,
        mut operation: impl AsyncFnMut() -> Result<T>,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            failures += 1;
            match operation().await {
                Err(error) if error.is_passing() && failures < tries => {
                    tokio::time::sleep(self.backoff(failures)).await;
                }
                result => return result,
            }
        }
    }
}
