mod argocd;
mod chart;
mod deployment;
mod pods;
mod rollout;
mod tenants;
mod tutorial;
