//! JSON lists the families costliest first, while a [`Report`](crate::Report) holds them by priority.

use serde::{Deserialize, Deserializer, Serializer};

use crate::family::Family;

pub(crate) fn costliest_first<S: Serializer>(families: &[Family], serializer: S) -> Result<S::Ok, S::Error> {
    let mut families: Vec<_> = families.iter().collect();
    families.sort_by(|a, b| b.cost.minutes.total_cmp(&a.cost.minutes));
    serializer.collect_seq(families)
}

pub(crate) fn by_priority<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Family>, D::Error> {
    let mut families = Vec::<Family>::deserialize(deserializer)?;
    families.sort_by_key(|family| family.priority);
    Ok(families)
}

#[cfg(test)]
mod tests {
    use crate::{Cost, Family, Report};

    #[test]
    fn json_is_by_cost_and_reads_back_by_priority() {
        let family = |(priority, minutes)| Family {
            priority,
            cost: Cost { minutes, ..Cost::default() },
            ..Family::default()
        };
        let report =
            Report { families: [(1, 5.0), (2, 90.0), (3, 20.0)].map(family).into(), ..Report::default() };
        let json = serde_json::to_value(&report).unwrap();
        assert_eq!([0, 1, 2].map(|at| json["families"][at]["priority"].as_u64()), [2, 3, 1].map(Some));
        assert_eq!(serde_json::from_value::<Report>(json).unwrap(), report);
    }
}
