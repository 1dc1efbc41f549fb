mod accounting;
mod nodes;
mod pods;
mod rbac;
mod workloads;
