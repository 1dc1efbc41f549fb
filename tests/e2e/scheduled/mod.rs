mod pods;
mod rbac;
mod workloads;
