//! The order in which a session ran its tests, as numbers.

use firstfault_engine::log::{Order, Turnout};
use serde::{Deserialize, Serialize};

const TURNOUTS: [Turnout; 5] =
    [Turnout::Passed, Turnout::Skipped, Turnout::Xfailed, Turnout::Xpassed, Turnout::Failed];
const TURNOUT_BITS: u32 = 3;

/// A test with its parameters, by its number in [`Record::tests`](super::Record::tests).
pub type TestId = u32;

/// One session's results, in execution order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TestOrder {
    /// Each a test's number, above the bits of its turnout.
    #[serde(with = "planes")]
    results: Vec<u32>,
    /// Each result's worker. Empty if there is only one.
    workers: Vec<u16>,
}

/// One result in a session.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub test: TestId,
    pub worker: u16,
    pub turnout: Turnout,
}

impl TestOrder {
    pub(super) fn of(order: &Order, mut id: impl FnMut(&str) -> Option<TestId>) -> Option<Self> {
        let (mut test_order, mut workers) = (Self::default(), Vec::new());
        for reached in order.iter() {
            let worker = workers.iter().position(|&known| known == reached.worker).unwrap_or_else(|| {
                workers.push(reached.worker);
                workers.len() - 1
            });
            let turnout = TURNOUTS.iter().position(|&known| known == reached.turnout)?;
            test_order.results.push(id(reached.test)? << TURNOUT_BITS | turnout as u32);
            test_order.workers.push(worker as u16);
        }
        if workers.len() < 2 {
            test_order.workers = Vec::new();
        }
        test_order.results.shrink_to_fit();
        Some(test_order)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.results.iter().enumerate().map(|(at, &result)| Step {
            test: result >> TURNOUT_BITS,
            worker: self.workers.get(at).copied().unwrap_or_default(),
            turnout: TURNOUTS[result as usize % (1 << TURNOUT_BITS)],
        })
    }
}

/// Keeps numbers as all their lowest bytes, then all their next, and so on. That unpacks and decodes in bulk.
mod planes {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(numbers: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
        let plane = |byte: usize| numbers.iter().map(move |number| number.to_le_bytes()[byte]);
        serializer.serialize_bytes(&(0..4).flat_map(plane).collect::<Vec<_>>())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        if bytes.len() % 4 != 0 {
            return Err(Error::custom("the planes differ in length"));
        }
        let count = bytes.len() / 4;
        let [a, b, c, d] = [0, 1, 2, 3].map(|byte| &bytes[byte * count..][..count]);
        Ok((0..count).map(|at| u32::from_le_bytes([a[at], b[at], c[at], d[at]])).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_reads_back_as_it_was_saved() {
        for results in [vec![], vec![1, 0x0403_0201, u32::MAX, 256]] {
            let saved = rmp_serde::to_vec_named(&TestOrder { results: results.clone(), workers: vec![] });
            assert_eq!(rmp_serde::from_slice::<TestOrder>(&saved.unwrap()).unwrap().results, results);
        }
    }
}
