//! From YARN's `capacity-scheduler.xml` to Queues.
//!
//! Every key is read through [`Settings`], which remembers what was used. Whatever no one asked for
//! is reported, so a key cannot be dropped in silence. A value that has no plain meaning, or that
//! YARN would misread, fails the whole import.

mod access;
mod application_limits;
mod capacity;
mod check;
mod error;
mod labels;
mod legacy;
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
    let mode = settings.take("legacy-queue-mode.enabled");
    let is_legacy = !mode.is_some_and(|mode| mode.eq_ignore_ascii_case("false"));
    let queues = queues::convert(&mut settings, options, is_legacy)?;
    check::check_imported(&mut settings, &queues, is_legacy)?;
    let refused = report::refused(&settings);
    if !refused.is_empty() {
        return Err(ImportError::Refused(refused));
    }
    Ok(Imported { queues, skipped: report::skipped(&settings), notes: report::notes(&settings) })
}
