//! The flags of the commands that read the calendar.

use super::{
    connect::{KubeArgs, warn_unreadable},
    time::now,
};
use crate::client::{CalendarClient, OperatorAddress};

#[derive(clap::Args)]
pub(crate) struct CalendarArgs {
    #[command(flatten)]
    pub kube: KubeArgs,

    #[command(flatten)]
    operator: OperatorArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Operator, for those who may not read the whole cluster")]
struct OperatorArgs {
    /// laycan's own URL, which is sent your token [default: by way of the API server]
    #[arg(long, value_name = "URL", env = "LAYCAN_SERVER")]
    server: Option<reqwest::Url>,

    /// Where laycan is installed
    #[arg(
        long,
        value_name = "NAME",
        env = "LAYCAN_OPERATOR_NAMESPACE",
        default_value = "laycan-system"
    )]
    operator_namespace: String,
}

impl CalendarArgs {
    pub fn operator(&self) -> OperatorAddress {
        OperatorAddress {
            url: self.operator.server.clone(),
            namespace: self.operator.operator_namespace.clone(),
        }
    }

    pub async fn connect(&self) -> anyhow::Result<CalendarClient> {
        CalendarClient::connect(self.kube.config().await?, self.operator(), now, warn_unreadable)
            .await
    }
}
