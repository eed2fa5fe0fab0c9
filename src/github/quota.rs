//! Keeps count of the requests that may still be sent.

use http::HeaderMap;
use jiff::Timestamp;

use super::error::Limit;

/// The account that the API's headers give. An Enterprise Server may give none.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    limit: u64,
    pub(super) remaining: u64,
    pub(super) reset: Option<Timestamp>,
}

impl Window {
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let reset = number(headers, "x-ratelimit-reset");
        Some(Self {
            limit: number(headers, "x-ratelimit-limit").unwrap_or(0),
            remaining: number(headers, "x-ratelimit-remaining")?,
            reset: reset.and_then(|seconds| Timestamp::from_second(seconds.try_into().ok()?).ok()),
        })
    }
}

pub(super) fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

#[derive(Debug, Default)]
pub(super) struct Quota {
    pub(super) sent: u64,
    /// The part of the limit that is left to others.
    reserve_percent: u8,
    max_requests: Option<u64>,
    window: Option<Window>,
    refusal: Option<Limit>,
}

impl Quota {
    pub(super) fn restrict(&mut self, reserve_percent: u8, max_requests: Option<u64>) {
        (self.reserve_percent, self.max_requests) = (reserve_percent, max_requests);
    }

    /// Pays for a request before it is sent, so that those in flight cannot overdraw.
    pub(super) fn spend(&mut self) -> Result<(), Limit> {
        if let Some((0, limit)) = self.tightest() {
            return Err(limit);
        }
        self.sent += 1;
        if let Some(window) = &mut self.window {
            window.remaining -= 1;
        }
        Ok(())
    }

    /// How many more requests may be sent.
    pub(super) fn allowance(&self) -> u64 {
        self.tightest().map_or(u64::MAX, |(allowance, _)| allowance)
    }

    /// Learns what others have spent. Replies overtake each other, so within a window the count only falls.
    pub(super) fn observe(&mut self, seen: Window) {
        self.window = Some(match self.window {
            Some(known) if known.reset >= seen.reset => {
                Window { remaining: known.remaining.min(seen.remaining), ..known }
            }
            _ => seen,
        });
    }

    /// Forgets a window whose end has been waited for.
    pub(super) fn renew(&mut self) {
        self.window = None;
    }

    /// Sends nothing more, since pressing on risks a ban.
    pub(super) fn close(&mut self, limit: Limit) {
        self.refusal = Some(limit);
    }

    fn tightest(&self) -> Option<(u64, Limit)> {
        let window = self.window.map(|Window { limit, remaining, reset }| {
            let reserve = limit.saturating_mul(self.reserve_percent.into()) / 100;
            let why = if remaining == 0 { Limit::Quota(reset) } else { Limit::Reserve(reset) };
            (remaining.saturating_sub(reserve), why)
        });
        let own = self.max_requests.map(|most| (most.saturating_sub(self.sent), Limit::MaxRequests));
        [self.refusal.map(|limit| (0, limit)), window, own]
            .into_iter()
            .flatten()
            .min_by_key(|&(left, _)| left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(remaining: u64, reset: i64) -> Window {
        Window { limit: 100, remaining, reset: Timestamp::from_second(reset).ok() }
    }

    #[test]
    fn a_late_reply_does_not_refund_requests_in_flight() {
        let mut quota = Quota { reserve_percent: 20, ..Quota::default() };
        quota.observe(window(22, 1));
        assert!(quota.spend().is_ok() && quota.spend().is_ok());
        quota.observe(window(21, 1));
        assert!(matches!(quota.spend(), Err(Limit::Reserve(_))));
        quota.observe(window(99, 2));
        assert_eq!(quota.allowance(), 79);
    }
}
