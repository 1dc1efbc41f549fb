//! The flags and the printing that several commands share.

pub(super) mod calendar_args;
pub(super) mod connect;
pub(crate) mod kinds;
pub(super) mod listen;
pub(super) mod output;
pub(super) mod pods;
pub(super) mod request_args;
pub(super) mod signals;
pub(super) mod summary;
pub(super) mod time;
pub(super) mod tree;
pub(super) mod wait;
