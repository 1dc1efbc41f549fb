//! What people type into flags and into the page's form, on its way to a spec.

pub(crate) mod simple_request;
pub(crate) mod wall_clock;
