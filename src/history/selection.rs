//! Narrows a report to some branches, workflows or rows, or to one family.

use firstfault_report::{Family, Report};
use fixedbitset::FixedBitSet;

use super::{History, error::Error, record::Record};

/// The part of a history to report on. Families are judged on all of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only this branch's jobs. The default branch includes its merge queue.
    pub branch: Option<String>,
    /// Only these workflows' jobs, each by name, file or id.
    pub workflows: Vec<String>,
    /// Only the jobs whose name or row contains one of these texts, in any case.
    pub rows: Vec<String>,
    /// Only the family whose id starts like this, and its jobs.
    pub family: Option<String>,
}

impl Selection {
    /// The ids of the chosen workflows, or `None` for all.
    pub(super) fn workflow_ids(&self, history: &History) -> Option<Vec<u64>> {
        let is_chosen = |attempt: &&crate::store::Attempt| {
            let id = attempt.workflow_id.to_string();
            let names = [Some(&attempt.workflow), attempt.workflow_file.as_ref(), Some(&id)];
            let mut wanted =
                self.workflows.iter().flat_map(|it| [it.as_str(), it.rsplit('/').next().unwrap_or(it)]);
            wanted.any(|wanted| names.iter().flatten().any(|name| name.eq_ignore_ascii_case(wanted)))
        };
        let mut ids: Vec<_> = history.attempts.iter().filter(is_chosen).map(|it| it.workflow_id).collect();
        ids.dedup();
        (!self.workflows.is_empty()).then_some(ids)
    }

    /// The chosen jobs, by their indexes.
    pub(super) fn jobs(&self, record: &Record, workflows: Option<&[u64]>) -> FixedBitSet {
        let rows: Vec<_> = self.rows.iter().map(|text| text.to_lowercase()).collect();
        let is_named = |name: &super::record::Name| {
            let texts = [&name.text, &record.places.rows[name.row]].map(|text| text.to_lowercase());
            (rows.is_empty() || rows.iter().any(|row| texts.iter().any(|text| text.contains(row))))
                && workflows.is_none_or(|ids| ids.contains(&name.workflow))
        };
        let names: Vec<_> = record.places.names.iter().map(is_named).collect();
        let is_default =
            self.branch.as_ref() == record.report.repository.as_ref().map(|it| &it.default_branch);
        let is_on_branch = |job: usize| match &self.branch {
            None => true,
            Some(_) if is_default => record.slots[job].code.is_default_branch(),
            Some(_) => record.run(job).is_some_and(|run| run.branch == self.branch),
        };
        (0..record.slots.len())
            .filter(|&job| names[record.slots[job].name as usize] && is_on_branch(job))
            .collect()
    }

    /// Keeps the chosen family, and those of `jobs` that are its own.
    pub(super) fn keep_family(
        &self,
        families: &mut Vec<Family>,
        jobs: &mut FixedBitSet,
    ) -> Result<(), Error> {
        let Some(id) = self.family.as_ref().map(|id| id.to_ascii_lowercase()) else { return Ok(()) };
        families.retain(|family| family.has_id(&id));
        if families.iter().any(|family| family.id.starts_with(&id)) {
            families.retain(|family| family.id.starts_with(&id));
        }
        match &families[..] {
            [family] => *jobs = family.members.iter().copied().collect(),
            [] => return Err(Error::NoSuchFamily(id)),
            _ => return Err(Error::AmbiguousFamily(id)),
        }
        Ok(())
    }
}

/// Drops the other jobs from a report whose rows and families already refer to `jobs` alone.
pub(super) fn keep_jobs(report: &mut Report, jobs: &FixedBitSet) {
    let (kept, all): (Vec<_>, _) = (jobs.ones().collect(), report.jobs.len());
    if kept.len() == all {
        return;
    }
    let xfails = report.rows.iter_mut().flat_map(|row| &mut row.expected_failures).map(|it| &mut it.example);
    let families = report.families.iter_mut().flat_map(|it| it.members.iter_mut().chain([&mut it.example]));
    xfails.chain(families).for_each(|job| *job = kept.partition_point(|other| other < job));
    let mut index = 0..;
    report.jobs.retain(|_| index.next().is_some_and(|job| jobs.contains(job)));
    let runs: rustc_hash::FxHashSet<_> = report.jobs.iter().filter_map(|job| job.run).collect();
    report.runs.retain(|run| runs.contains(&run.id));
    report.notice = Some(format!(
        "This shows {} of {all} jobs. Rates, dates and costs are from all of them.",
        kept.len()
    ));
}
