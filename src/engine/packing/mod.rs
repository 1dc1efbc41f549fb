//! Naming a node for every pod.
//!
//! Each node has its own timelines. Identical pods over one span are packed exactly: a node holds as
//! many as its scarcest resource allows, whatever the others do. They go to the nodes that are
//! fullest around that time, so that whole nodes stay free, and for long, for large pods. Pods of
//! different shapes are packed largest first, which is a heuristic.
//!
//! A tainted node is used last, and so is a scarce one. Pods that start soon go where they disturb
//! the fewest that are running.

mod cell;
mod choice;
mod colocation;
mod crowding;
mod defrag;
mod improve;
mod loads;
mod make_room;
mod next_free;
mod node;
mod pool;
mod prefilter;
#[cfg(test)]
mod tests;

pub(super) use choice::first_clash;
pub use choice::{assign_all, assign_nodes};
pub use colocation::{Colocation, Domains};
pub use crowding::{Crowding, UnbookedUse};
pub use defrag::{Effort, Move, Occupant};
pub use improve::{Improvement, improve};
pub use loads::{NodeLoads, leading};
pub use make_room::make_room;
pub(super) use next_free::NextFree;
pub use node::{Node, NodeFilter};
pub use pool::NodePool;
