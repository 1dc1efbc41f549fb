pub mod chart;
mod kinds;
mod kueue;
mod manifests;
mod policy;
mod stories;
