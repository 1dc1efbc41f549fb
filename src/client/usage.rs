//! Reading the records of usage: all of them from the API server, or one namespace's from the operator.

use anyhow::Context;
use futures::TryStreamExt;
use kube::{Api, Client, Config, api::ListParams};

use super::{
    errors::{explain_api_error, is_forbidden},
    list::WarnUnreadable,
    list_readable,
    operator::{OperatorAddress, OperatorClient},
};
use crate::{
    api::{Lenient, Timestamp, UsageRecord},
    engine::{Name, Span},
    model::accounting::{Record, Report, counted},
    planner::Query,
};

/// Gives the namespace too, if the report is of only one: by `own_only`, or for want of permission.
pub(crate) async fn read_usage(
    config: Config,
    operator: OperatorAddress,
    span: Span,
    own_only: bool,
    warn_unreadable: WarnUnreadable,
) -> anyhow::Result<(Report, Option<Name>)> {
    let client = Client::try_from(config.clone())?;
    let namespace = Name::from(client.default_namespace());
    match list_records(&client, warn_unreadable).await {
        Ok(records) => {
            let only = own_only.then_some(namespace);
            Ok((Report::of(&counted(&records), span, only.as_ref()), only))
        }
        Err(error) if is_forbidden(&error) => {
            let (from, until) = (Some(Timestamp(span.start)), Some(Timestamp(span.end)));
            let question = Query::Usage { namespace: namespace.to_string(), from, until };
            let answer = OperatorClient::new(operator, config, client).ask(&question).await?;
            Ok((
                serde_json::from_value(answer).context("cannot read the operator's answer")?,
                Some(namespace),
            ))
        }
        Err(error) => Err(explain_api_error(error).context("cannot list UsageRecords")),
    }
}

async fn list_records(
    client: &Client,
    warn_unreadable: WarnUnreadable,
) -> kube::Result<Vec<Record>> {
    let api = Api::<Lenient<UsageRecord>>::all(client.clone());
    let records = list_readable(api, ListParams::default(), warn_unreadable);
    records.map_ok(|record| record.spec.into()).try_collect().await
}
