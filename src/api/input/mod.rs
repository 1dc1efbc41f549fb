//! What people type into flags and into the page's form, on its way to a spec.

mod duration;
pub(crate) mod simple_request;
pub(crate) mod wall_clock;
