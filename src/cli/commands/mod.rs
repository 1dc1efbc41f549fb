//! One module for each command: its flags, and what it prints.

pub(super) mod am;
pub(super) mod book;
pub(super) mod cancel;
pub(super) mod crds;
pub(super) mod describe;
pub(super) mod extend;
pub(super) mod fit;
pub(super) mod import;
pub(super) mod list;
pub(super) mod maintenance;
pub(super) mod plugin;
pub(super) mod queues;
pub(super) mod release;
pub(super) mod replay;
pub(super) mod run;
pub(super) mod simulate;
pub(super) mod submit;
pub(super) mod timeline;
pub(super) mod ui;
pub(super) mod ungate;
pub(super) mod usage;
