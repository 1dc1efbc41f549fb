mod accounting;
mod nodes;
mod pods;
mod rbac;
pub mod workloads;
