//! Naming a node for every pod.
//!
//! Each node has its own timelines. Identical pods over one span are packed exactly: a node holds as
//! many as its scarcest resource allows, whatever the others do. They go to the nodes that are
//! fullest around that time, so that whole nodes stay free, and for long, for large pods. Pods of
//! different shapes are packed largest first, which is a heuristic.

mod cell;
mod defrag;
mod loads;
mod next_free;
mod node;
mod pool;
mod prefilter;
#[cfg(test)]
mod tests;

pub use defrag::{Move, Occupant};
pub use loads::NodeLoads;
pub(super) use loads::leading;
pub(super) use next_free::NextFree;
pub use node::{Node, NodeFilter};
pub use pool::NodePool;
