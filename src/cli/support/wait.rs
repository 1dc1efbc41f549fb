//! The flag that says how long to wait for the operator.

use crate::{api::input::wall_clock::parse_length, client::Timeout, engine::Seconds};

#[derive(clap::Args)]
pub(crate) struct WaitArgs {
    /// How long to wait for the answer
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_length)]
    timeout: Seconds,
}

impl WaitArgs {
    pub const fn timeout(&self) -> Timeout {
        Timeout(self.timeout)
    }
}
