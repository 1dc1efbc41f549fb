pub mod chart;
mod kinds;
mod manifests;
mod policy;
mod stories;
