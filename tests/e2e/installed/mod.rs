mod argocd;
mod chart;
mod deployment;
mod pods;
mod tenants;
mod tutorial;
