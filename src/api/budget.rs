//! A Queue's budget, and how much of it is left.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Quantities, Timestamp, value::request_schema};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Budget {
    /// It renews at midnight: each `Day`, each `Week` on Monday, or on the first of each `Month`.
    pub period: BudgetPeriod,
    /// The IANA time zone of that midnight, such as Europe/Berlin. Defaults to UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,
    /// For each resource that is limited: its quantity times hours. 8 GPUs for 12 hours are 96.
    #[schemars(schema_with = "request_schema")]
    pub hours: Quantities,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum BudgetPeriod {
    Day,
    Week,
    #[default]
    Month,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BudgetStatus {
    /// The hours that have been booked or borrowed so far.
    pub spent: Quantities,
    /// The hours that are booked for the rest of the period.
    pub booked: Quantities,
    /// The hours that can still be booked or borrowed.
    pub left: Quantities,
    /// When the next period begins.
    pub renews: Timestamp,
}
