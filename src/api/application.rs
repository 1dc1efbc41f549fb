//! The link from a Reservation to the application that uses it.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, KubeSchema)]
#[x_kube(
    validation = Rule::new("[has(self.yarn), has(self.spark), has(self.workload)].exists_one(given, given)")
        .message("exactly one of yarn, spark and workload is needed")
)]
#[non_exhaustive]
pub struct ApplicationRef {
    /// An application on Hadoop YARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yarn: Option<YarnApplicationRef>,

    /// A Spark driver on Kubernetes, in the Reservation's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spark: Option<SparkApplicationRef>,

    /// A Job or another workload, in the Reservation's namespace. The rest of the booking is
    /// released once it has finished or been deleted, and its pods have gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<WorkloadRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorkloadRef {
    /// Such as batch/v1.
    #[schemars(length(min = 1, max = 317))]
    pub api_version: String,

    /// Such as Job. It must be a kind that laycan knows.
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,

    /// The name of the workload.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct YarnApplicationRef {
    /// The YarnCluster that it runs on.
    #[schemars(length(min = 1, max = 253))]
    pub cluster_name: String,

    /// Its id, such as application_1700000000000_0001.
    #[schemars(pattern("^application_[0-9]+_[0-9]+$"), length(max = 64))]
    pub id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SparkApplicationRef {
    /// The name of the application.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApplicationStatus {
    /// The application's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,

    /// Its state, in YARN's terms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,

    /// Whether it succeeded, once it has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_status: Option<String>,

    /// It has ended, and the rest of the booking has been released.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,

    /// Where its master is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub master: Option<ApplicationMaster>,

    /// Why the last lookup failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApplicationMaster {
    /// The host that it runs on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,

    /// The host and port that it registered for RPC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rpc_address: Option<String>,

    /// Its web interface.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracking_url: Option<String>,

    /// Its logs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logs_url: Option<String>,
}
