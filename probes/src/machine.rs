//! The machine that the probes run on.

use std::{env, fmt, process::Command};

use firstfault_report::{Platform, size};
use serde::{Deserialize, Serialize};

use crate::{
    launcher::{Launcher, Task, Watched},
    record::Stop,
    sys::{self, Gpu, PoolKind},
    units::GIB,
};

/// The most device memory that a context takes by itself.
const CONTEXT: u64 = 3 * GIB / 2;
/// What a desktop may take besides, on a card that draws one.
const DESKTOP: u64 = 3 * GIB / 2;

/// The GPU, as a process that has only created its context sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Machine {
    pub(crate) platform: Platform,
    pub(crate) cuda: String,
    pub(crate) total: u64,
    pub(crate) free: u64,
    pub(crate) address_space: u64,
    pub(crate) address_space_limit: Option<u64>,
    /// The address space that an uncapped pool takes. Null if none could be created.
    pub(crate) pool_window: Option<u64>,
    /// Whether the driver has no memory pools at all, as under TCC.
    #[serde(default)]
    pub(crate) lacks_pools: bool,
    /// As nvidia-smi lists them. Null if it did not answer.
    pub(crate) other_processes: Option<Vec<String>>,
}

impl Machine {
    /// Asks a child process and nvidia-smi. The error says why there is no GPU to use.
    pub(crate) fn identify(launcher: &Launcher) -> Result<Self, String> {
        let record = launcher.run(&Identify);
        let (mut machine, uuid) = record.ending.result()?.clone();
        let ask = |query: &str| {
            let mut command = Command::new("nvidia-smi");
            command.args([query, "--format=csv,noheader", "--id", &uuid]);
            let lines = Watched::output(command)?;
            Some(lines.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect())
        };
        machine.other_processes = ask("--query-compute-apps=pid,process_name,used_memory");
        let driver: Vec<String> = ask("--query-gpu=driver_version,driver_model.current").unwrap_or_default();
        if let Some((version, mode)) = driver.first().and_then(|line| line.split_once(", ")) {
            machine.platform.driver = Some(version.into());
            machine.platform.driver_mode = (!mode.contains("N/A")).then(|| mode.into());
        }
        Ok(machine)
    }

    /// The measured window, or the usual one where not even one pool fits.
    pub(crate) fn window(&self) -> u64 {
        self.pool_window.unwrap_or(2 * self.total)
    }

    /// Whether the driver may grant what does not fit, by paging to host memory. On Windows only TCC never does.
    pub(crate) fn can_spill(&self) -> bool {
        let Platform { os, driver_mode, .. } = &self.platform;
        driver_mode.as_ref().map_or(os.as_deref() == Some("windows"), |mode| mode != "TCC")
    }

    /// Why the device must not be filled, if it must not.
    pub(crate) fn forbids_filling(&self, fill_device: bool) -> Option<String> {
        // A container hides the host's processes, so an empty list proves nothing.
        let used = self.total.saturating_sub(self.free);
        // WDDM lists every window of the desktop, and none with its size.
        let has_desktop = self.platform.driver_mode.as_deref() == Some("WDDM");
        let idle = if has_desktop { CONTEXT + DESKTOP } else { CONTEXT };
        match self.other_processes.as_deref().filter(|_| !has_desktop) {
            _ if !fill_device => Some("it fills the device, which needs --fill-device".into()),
            Some([process, ..]) => Some(format!("it fills the device, which is in use by {process}")),
            _ if used > idle => Some(format!("it fills the device, of which {} is in use", size(used))),
            _ => None,
        }
    }
}

/// Describes the machine, and gives the device's id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identify;

impl Task for Identify {
    const NAME: &str = "identify";
    type Output = (Machine, String);

    fn perform(&self, gpu: &Gpu, _: &Launcher) -> Result<Self::Output, Stop> {
        let (free, total) = gpu.memory()?;
        let address_space = gpu.journal.address_space()?;
        let pool = gpu.create_pool(PoolKind::Device, None);
        let pool_window = gpu.journal.address_space()?.saturating_sub(address_space);
        let machine = Machine {
            platform: Platform {
                os: Some(env::consts::OS.into()),
                gpu: Some(gpu.name()?),
                ..Default::default()
            },
            cuda: gpu.cuda_version(),
            total,
            free,
            address_space,
            address_space_limit: sys::address_space_limit(),
            pool_window: (pool.is_ok() && pool_window > 0).then_some(pool_window),
            lacks_pools: pool.is_err_and(|stop| stop.is_unsupported()),
            other_processes: None,
        };
        Ok((machine, gpu.uuid()?))
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, CUDA {}, {}", crate::text::platform(&self.platform), self.cuda, size(self.total))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_idle_device_is_filled_and_only_when_asked() {
        let idle =
            Machine { total: 80 * GIB, free: 79 * GIB, other_processes: Some(vec![]), ..Default::default() };
        let listed = Machine { other_processes: Some(vec!["77, python, 600 MiB".into()]), ..idle.clone() };
        let hidden = Machine { free: 60 * GIB, ..idle.clone() };
        assert_eq!(idle.forbids_filling(true), None);
        assert!(idle.forbids_filling(false).unwrap().contains("--fill-device"));
        assert!(listed.forbids_filling(true).unwrap().contains("77, python"));
        assert!(hidden.forbids_filling(true).unwrap().contains("20 GiB is in use"));
    }

    #[test]
    fn a_desktop_does_not_make_a_device_busy_but_its_memory_can() {
        let desktop = Machine {
            platform: Platform { driver_mode: Some("WDDM".into()), ..Default::default() },
            total: 24 * GIB,
            free: 22 * GIB,
            other_processes: Some(vec!["1204, dwm.exe, [N/A]".into()]),
            ..Default::default()
        };
        assert_eq!(desktop.forbids_filling(true), None);
        assert!(Machine { free: 16 * GIB, ..desktop }.forbids_filling(true).unwrap().contains("8 GiB"));
    }
}
