//! Which of a report's verdicts to test.

use firstfault_report::{Family, Fingerprint, Mechanism, Nature, Report, Verdict};

use crate::Error;

/// A claim, and the fingerprint to test it against.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The id of the family that the verdict belongs to.
    pub family: Option<String>,
    /// The mechanism that is claimed.
    pub claim: Mechanism,
    /// What the log showed.
    pub fingerprint: Fingerprint,
}

impl Target {
    fn new(family: Option<&Family>, verdict: &Verdict) -> Self {
        let family = family.map(|family| family.id.clone());
        Self { family, claim: verdict.mechanism, fingerprint: verdict.fingerprint.clone() }
    }

    /// A family's verdict.
    pub fn of(family: &Family) -> Result<Self, Error> {
        let verdict =
            family.verdict.as_ref().ok_or_else(|| Error::NoVerdict(format!("family {}", family.id)))?;
        Ok(Self::new(Some(family), verdict))
    }

    /// The verdict of the family whose id starts with `prefix`, or else the one that matters most: that of
    /// the most urgent family that fails jobs, then of any job.
    pub fn in_report(report: &Report, prefix: Option<&str>) -> Result<Self, Error> {
        let Some(prefix) = prefix else {
            let family = |background: bool| {
                let families = report.families.iter();
                families
                    .filter(|f| (f.nature == Nature::Background) == background)
                    .find_map(|f| Self::of(f).ok())
            };
            let job = || report.jobs.iter().find_map(|job| Some(Self::new(None, job.verdict.as_ref()?)));
            let found = family(false).or_else(|| family(true)).or_else(job);
            return found.ok_or_else(|| Error::NoVerdict("the input".into()));
        };
        Self::of(family_with(report, prefix)?)
    }
}

/// The one family whose id starts with `prefix`.
pub(crate) fn family_with<'r>(report: &'r Report, prefix: &str) -> Result<&'r Family, Error> {
    let matching: Vec<_> = report.families.iter().filter(|family| family.has_id(prefix)).collect();
    match matching[..] {
        [family] => Ok(family),
        [] => Err(Error::NoSuchFamily(prefix.into())),
        _ => {
            let ids: Vec<_> = matching.iter().map(|family| family.id.as_str()).collect();
            Err(Error::AmbiguousFamily { prefix: prefix.into(), ids: ids.join(", ") })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report() -> Report {
        let family = |id: &str, nature, mechanism: Option<Mechanism>| Family {
            id: id.into(),
            nature,
            verdict: mechanism.map(|mechanism| Verdict { mechanism, ..Default::default() }),
            ..Default::default()
        };
        let families = vec![
            family("aa11", Nature::Regression, None),
            family("bb11", Nature::Background, Some(Mechanism::AllocatorCap)),
            family("bb22", Nature::Flaky, Some(Mechanism::AddressSpace)),
        ];
        Report { families, ..Default::default() }
    }

    #[test]
    fn a_family_that_fails_jobs_comes_before_background() {
        assert_eq!(Target::in_report(&report(), None).unwrap().claim, Mechanism::AddressSpace);
    }

    #[test]
    fn a_prefix_must_name_one_family_with_a_verdict() {
        let pick = |prefix| Target::in_report(&report(), Some(prefix)).map_err(|error| error.to_string());
        assert_eq!(pick("bb1").unwrap().claim, Mechanism::AllocatorCap);
        assert!(pick("bb").unwrap_err().contains("bb11, bb22"));
        assert!(pick("aa").unwrap_err().contains("family aa11 has no"));
        assert!(pick("cc").unwrap_err().contains("no family"));
    }
}
