//! The logs that a command is given, as files, folders, standard input or links, and the report on them.

pub(crate) mod files;
pub(crate) mod links;
mod loaded;
mod opened;
mod report;

pub(crate) use self::{
    loaded::{Loaded, key},
    opened::Opened,
    report::{report, report_on},
};
