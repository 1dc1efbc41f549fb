//! What a user does to a booking, from a command or from the page.

mod book;
mod cancel;
mod editor;
mod extend;
mod release;
mod target;

pub(crate) use book::book;
pub(crate) use cancel::{cancel, skip};
pub(crate) use editor::{Editor, IfRefused};
pub(crate) use extend::{Extension, extend};
pub(crate) use release::release;
pub(crate) use target::kubectl_target;
