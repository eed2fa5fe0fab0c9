//! `probe check`: what each kind of pool costs on this machine, and so how many fit.

use std::fmt;

use firstfault_report::size;
use serde::{Deserialize, Serialize};

use crate::{
    launcher::{Launcher, Task},
    machine::Machine,
    pressure::{self, GRANULE},
    record::{Ending, Stop},
    sys::{Gpu, PoolKind},
    text,
    units::{GIB, MIB},
};

/// A way in which a program comes to have a pool.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PoolUse {
    Default,
    Graph,
    Uncapped,
    Capped,
    Host,
    CappedHost,
}

impl PoolUse {
    const ALL: [Self; 6] =
        [Self::Default, Self::Graph, Self::Uncapped, Self::Capped, Self::Host, Self::CappedHost];

    fn label(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Graph => "graph",
            Self::Uncapped => "uncapped",
            Self::Capped => "capped at 2 MiB",
            Self::Host => "host, uncapped",
            Self::CappedHost => "host, capped at 2 MiB",
        }
    }
}

/// Measures the address space that one such pool takes.
impl Task for PoolUse {
    const NAME: &str = "measure_cost";
    type Output = u64;

    fn perform(&self, gpu: &Gpu, _: &Launcher) -> Result<Self::Output, Stop> {
        let before = gpu.journal.address_space()?;
        let create = |kind, cap| gpu.create_pool(kind, cap).map(|_| ());
        match self {
            Self::Default => gpu.default_pool(),
            Self::Graph => gpu.graph_allocate(MIB),
            Self::Uncapped => create(PoolKind::Device, None),
            Self::Capped => create(PoolKind::Device, Some(GRANULE)),
            Self::Host => create(PoolKind::PinnedHost, None),
            Self::CappedHost => create(PoolKind::PinnedHost, Some(GRANULE)),
        }?;
        Ok(gpu.journal.address_space()?.saturating_sub(before))
    }
}

/// Measures the virtual size at which the driver can reserve no more.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MeasureBudget;

impl Task for MeasureBudget {
    const NAME: &str = "measure_budget";
    type Output = u64;

    fn perform(&self, gpu: &Gpu, _: &Launcher) -> Result<Self::Output, Stop> {
        Ok(gpu.journal.address_space()? + pressure::exhaust_with_reservations(gpu, GIB)?)
    }
}

/// The result of `probe check`.
#[derive(Debug, Serialize)]
pub(crate) struct Check {
    machine: Machine,
    measured_budget: Ending<u64>,
    /// The budget that the user asked about instead.
    stated_budget: Option<u64>,
    pools: Vec<Cost>,
}

#[derive(Debug, Serialize)]
struct Cost {
    pool: PoolUse,
    address_space: Ending<u64>,
    /// How many fit in the budget. A process has at most one default pool and one graph pool.
    fit: Option<u64>,
}

impl Check {
    pub(crate) fn measure(launcher: &Launcher, machine: Machine, stated_budget: Option<u64>) -> Self {
        let measured_budget = launcher.run(&MeasureBudget).ending;
        let budget = stated_budget.or(measured_budget.result().ok().copied());
        let room = budget.map(|budget| budget.saturating_sub(machine.address_space));
        let pools = PoolUse::ALL.map(|pool| {
            let address_space = launcher.run(&pool).ending;
            let most = if matches!(pool, PoolUse::Default | PoolUse::Graph) { 1 } else { u64::MAX };
            let fit = room.zip(address_space.result().ok()).and_then(|(room, &cost)| room.checked_div(cost));
            Cost { pool, address_space, fit: fit.map(|fit| fit.min(most)) }
        });
        Self { machine, measured_budget, stated_budget, pools: pools.into() }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let machine = &self.machine;
        let measured = |bytes: &Ending<u64>| bytes.result().map_or_else(String::from, |&bytes| size(bytes));
        let others = match machine.other_processes.as_deref() {
            None => "unknown: nvidia-smi did not answer".into(),
            Some([]) => "none listed".into(),
            Some(processes) => processes.join("; "),
        };
        let (budget, context) = (measured(&self.measured_budget), size(machine.address_space));
        writeln!(f, "{machine}\n")?;
        let facts = [
            (
                "free memory",
                format!("{} ({})", size(machine.free), text::percent(machine.free, machine.total)),
            ),
            ("other processes", others),
            ("address space", format!("{budget}, of which a context takes {context}")),
        ];
        text::table(f, facts.map(|(name, value)| [name.into(), value]))?;
        writeln!(f)?;
        let fit = self.stated_budget.map_or("fit".into(), |budget| format!("fit in {}", size(budget)));
        let rows = self.pools.iter().map(|cost| {
            let fit = cost.fit.map(|fit| fit.to_string()).unwrap_or_default();
            [cost.pool.label().into(), measured(&cost.address_space), fit]
        });
        text::table(f, [["pool".into(), "reserves".into(), fit]].into_iter().chain(rows))
    }
}
