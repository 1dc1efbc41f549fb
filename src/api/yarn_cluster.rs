//! YarnCluster: where a YARN cluster's ResourceManagers are, and how to talk to them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the cluster is, and how to talk to it. The ConfigMaps and Secrets that it names are in the
/// operator's namespace.
#[derive(CustomResource, KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "laycan.dev",
    version = "v1alpha1",
    kind = "YarnCluster",
    category = "laycan",
    status = "YarnClusterStatus",
    derive = "PartialEq",
    doc = "A YARN cluster in which laycan finds applications' masters.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Active","type":"string","jsonPath":".status.active"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.version"}"#,
    printcolumn = r#"{"name":"Adapter","type":"string","jsonPath":".status.adapter","priority":1}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(
    validation = Rule::new("has(self.resourceManagers) != has(self.yarnSite)")
        .message("set exactly one of resourceManagers and yarnSite"),
    validation = Rule::new("!has(self.access) || self.access != 'Anonymous' || !has(self.authentication) || has(self.authentication.userName)")
        .message("access: Anonymous would lend the credentials in a Secret to every caller")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct YarnClusterSpec {
    /// The web address of every ResourceManager, such as `http://rm1.example.com:8088`, in any
    /// order. Behind a gateway it includes the gateway's path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16), inner(length(max = 512), pattern(URL)))]
    pub resource_managers: Option<Vec<String>>,
    /// The cluster's `yarn-site.xml`, from which to read the addresses instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yarn_site: Option<YarnSite>,
    /// The path of the REST API under each address. Default `/ws/v1/cluster`; Knox has `/v1/cluster`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256), pattern(r"^/[A-Za-z0-9/_-]*$"))]
    pub rest_prefix: Option<String>,
    /// PEM certificates to trust for `https` addresses, in place of the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<CaBundle>,
    /// Who laycan is to Hadoop. Default: nobody, which Hadoop calls `dr.who`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authentication: Option<Authentication>,
    /// Who may call this cluster's routes: with `Kubernetes` (the default), those whose token RBAC
    /// allows; with `Anonymous`, anyone who can reach the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// The namespaces whose Reservations may link to this cluster's applications. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,
    /// How pages are fetched from applications' masters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
}

/// A `yarn-site.xml` in a ConfigMap.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct YarnSite {
    /// The ConfigMap's name.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub config_map_name: String,
    /// The file's key. Default `yarn-site.xml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// Certificates in a ConfigMap or a Secret.
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("has(self.configMapName) != has(self.secretName)")
    .message("set exactly one of configMapName and secretName"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CaBundle {
    /// The ConfigMap that holds them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub config_map_name: Option<String>,
    /// The Secret that holds them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: Option<String>,
    /// Their key. Default `ca.crt`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// One way of signing in to Hadoop.
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("[has(self.userName), has(self.basic), has(self.kerberos)].exists_one(set, set)")
    .message("set exactly one of userName, basic and kerberos"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Authentication {
    /// Sent as `user.name`, which Hadoop's simple mode believes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub user_name: Option<String>,
    /// A user name and password, as gateways such as Knox ask for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basic: Option<Basic>,
    /// SPNEGO with a keytab.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kerberos: Option<Kerberos>,
}

/// HTTP basic authentication.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Basic {
    /// A Secret with the keys `username` and `password`.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: String,
}

/// A Kerberos identity.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Kerberos {
    /// A Secret with the key `keytab`.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: String,
    /// Whom to sign in as, such as `laycan@EXAMPLE.COM`. Default: the keytab's first principal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub principal: Option<String>,
    /// The realm's KDCs, each `host` or `host:port`, reached over TCP.
    #[schemars(length(min = 1, max = 8), inner(length(max = 260), pattern(r"^[^\s/@]+$")))]
    pub kdcs: Vec<String>,
    /// The ResourceManagers' principal. Default `HTTP/_HOST`, with the host of each address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub service_principal: Option<String>,
}

/// Who may call a cluster's routes.
#[derive(JsonSchema, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Access {
    Kubernetes,
    Anonymous,
}

/// Settings of the proxy routes.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proxy {
    /// The only paths that may be fetched, since some masters kill jobs on a GET. `*` is one
    /// segment, and a final `**` is any number. Default: `/Reef/v1/Driver`, `/api/v1/**` (Spark)
    /// and `/ws/v1/mapreduce/**`. An empty list turns the proxy off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(
        length(max = 64),
        inner(length(max = 256), pattern(r"^(/([^/*]+|\*))*(/|/\*\*|/[^/*]+|/\*)$"))
    )]
    pub allowed_paths: Option<Vec<String>>,
    /// How long a master may take to begin a page, in seconds. Default: 8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 300))]
    pub timeout_seconds: Option<i32>,
    /// The address of YARN's web proxy, if it runs apart from the ResourceManagers. Default:
    /// `yarn.web-proxy.address` in `yarnSite`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(URL))]
    pub url: Option<String>,
}

/// What laycan last saw of the cluster.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct YarnClusterStatus {
    /// The generation of the spec that this status is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Every ResourceManager's address, as read from the spec or from `yarn-site.xml`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_managers: Vec<String>,
    /// The address of the active ResourceManager.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub active: Option<String>,
    /// The Hadoop version that it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The adapter that reads its answers: `hadoop-2.2`, `hadoop-2.3`, `hadoop-2.8` or `hadoop-3`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adapter: Option<String>,
    /// `Ready`: a ResourceManager is active and answers. `Stalled`: the spec, or what it names,
    /// cannot be used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
const URL: &str = r"^https?://[^@?#\s]+$";
