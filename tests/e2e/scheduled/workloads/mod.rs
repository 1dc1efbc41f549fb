mod chart;
mod manifests;
mod policy;
