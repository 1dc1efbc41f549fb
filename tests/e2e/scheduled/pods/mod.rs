//! Pods and the real scheduler. A control plane is most of a test's cost, so the tests share
//! one, each in a pool of its own.

mod failing_nodes;
mod fragmentation;
mod gangs;
mod load;
mod measure;
mod stories;
mod webhook;
