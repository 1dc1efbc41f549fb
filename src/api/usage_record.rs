//! The UsageRecord resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns share their types")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Timestamp;

/// What was booked, used and borrowed in a span of time. laycan writes it.
#[derive(
    CustomResource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema,
)]
#[kube(
    group = "laycan.dev",
    version = "v1alpha1",
    kind = "UsageRecord",
    derive = "PartialEq",
    doc = "What was booked, used and borrowed in a span of time. Where two overlap, only the longer counts.",
    printcolumn(name = "Start", type_ = "string", json_path = ".spec.start"),
    printcolumn(name = "End", type_ = "string", json_path = ".spec.end")
)]
#[non_exhaustive]
pub struct UsageRecordSpec {
    /// The first second that it counts.
    pub start: Timestamp,
    /// The first second that it does not count.
    pub end: Timestamp,
    /// The resources that the numbers in each row are of, in order.
    pub resources: Vec<String>,
    /// One for each queue, namespace and user.
    pub rows: Vec<UsageRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRow {
    /// The names from the root down to the queue, joined by slashes.
    pub queue: String,
    /// Absent only where a record had too many rows to tell namespaces apart.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Who booked, if that is known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// What was booked, used or not. A number for each resource, with spaces between: millicores,
    /// bytes or devices, times seconds.
    #[serde(default, skip_serializing_if = "AmountSeconds::is_zero")]
    #[schemars(with = "String")]
    pub booked: AmountSeconds,
    /// How much of `booked` pods held, in the same form.
    #[serde(default, skip_serializing_if = "AmountSeconds::is_zero")]
    #[schemars(with = "String")]
    pub used: AmountSeconds,
    /// What pods held outside any booking, in the same form.
    #[serde(default, skip_serializing_if = "AmountSeconds::is_zero")]
    #[schemars(with = "String")]
    pub borrowed: AmountSeconds,
}

/// One number for each resource of a record. As text, for a month of bytes is past 64 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AmountSeconds(pub Vec<i128>);

impl AmountSeconds {
    /// More than an exabyte for a year, and small enough for sums not to overflow.
    pub(crate) const MAX: i128 = 10_i128.pow(26);

    fn is_zero(&self) -> bool {
        self.0.iter().all(|number| *number == 0)
    }
}

impl TryFrom<String> for AmountSeconds {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let number = |word: &str| word.parse().ok().filter(|it| (0..=Self::MAX).contains(it));
        let numbers: Option<_> = text.split_whitespace().map(number).collect();
        numbers.map(Self).ok_or("expected whole numbers from 0 to 10^26, with spaces between")
    }
}

impl From<AmountSeconds> for String {
    fn from(numbers: AmountSeconds) -> Self {
        numbers.0.iter().map(i128::to_string).collect::<Vec<_>>().join(" ")
    }
}
