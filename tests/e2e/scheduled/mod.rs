mod pods;
mod rbac;
