//! Tests that join the real planner to the real dispatcher, which may not import each other.

mod access;
mod at_end;
mod calendar;
mod cluster;
mod node_agents;
mod tries;
