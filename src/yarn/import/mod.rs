//! From YARN's `capacity-scheduler.xml` to Queues.
//!
//! Every key is read through [`Settings`], which remembers what was used. Whatever no one asked for
//! is reported, so a key cannot be dropped in silence. A value that YARN would refuse or misread
//! fails the whole import.

mod access;
mod capacity;
mod check;
mod error;
mod labels;
mod names;
mod options;
mod queues;
mod report;
mod settings;
mod sharing;
mod tree;

pub(crate) use error::ImportError;
pub(crate) use labels::add_requirement;
pub(crate) use names::kebab_case;
pub(crate) use options::Options;
pub(crate) use queues::YARN_LABEL;
pub(crate) use report::KeyNote;
use settings::Settings;

use super::hadoop_xml::HadoopXml;
use crate::api::Queue;

pub(crate) struct Imported {
    /// Parents come before their children.
    pub queues: Vec<Queue>,
    /// What was carried over but deserves a look.
    pub notes: Vec<String>,
    /// The keys that were not carried over, in the order of the file.
    pub skipped: Vec<KeyNote>,
}

pub(crate) fn import(file: HadoopXml, options: &Options) -> Result<Imported, ImportError> {
    let mut settings = Settings::new(file).ok_or(ImportError::NoSchedulerKeys)?;
    let queues = queues::convert(&mut settings, options)?;
    check::check_imported(&mut settings, &queues)?;
    let refused = report::refused(&settings);
    if !refused.is_empty() {
        return Err(ImportError::Refused(refused));
    }
    Ok(Imported { queues, skipped: report::skipped(&settings), notes: report::notes(&settings) })
}
