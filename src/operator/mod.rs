//! `laycan run`: the controllers and the HTTP routes, wired together and given their threads.

mod dedicated_runtime;
mod heartbeat;
mod probes;
mod run;

pub use run::{Options, run};
