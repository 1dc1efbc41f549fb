//! A thread and connections to the API server for one part of the operator alone.
//!
//! It then queues behind no other part's tasks, and a reply is handled on the thread that read it,
//! which takes less CPU than passing it to another.

use std::{future::pending, thread};

use kube::{Client, Config};
use tokio::runtime::{Builder, Handle};

use crate::controller;

pub(super) struct DedicatedRuntime {
    pub handle: Handle,
    /// For tasks on this runtime.
    pub client: Client,
}

impl DedicatedRuntime {
    /// It lasts as long as the process.
    pub fn start(name: &str, config: &Config) -> anyhow::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        thread::Builder::new()
            .name(name.into())
            .spawn(move || runtime.block_on(pending::<()>()))?;
        // A client spawns its worker where it is made.
        let _context = handle.enter();
        Ok(Self { client: controller::client(config.clone())?, handle: handle.clone() })
    }
}
