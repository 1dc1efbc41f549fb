mod argocd;
mod chart;
mod deployment;
