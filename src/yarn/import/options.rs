//! What an import must know that the file does not say.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::api::Quantities;

pub(crate) struct Options {
    /// What the unlabelled nodes hold.
    pub capacity: Option<Quantities>,
    /// The nodes that the root takes its capacity from.
    pub node_selector: Option<LabelSelector>,
    /// The name of the Queue that YARN's root becomes.
    pub root_name: String,
    /// What the name of every other Queue begins with. It may be empty.
    pub prefix: String,
    /// The Kubernetes node label whose value is a node's YARN label.
    pub label_key: String,
    /// What the nodes with a YARN label hold. The last entry for a label counts.
    pub label_capacity: Vec<(String, Quantities)>,
    /// YARN's names of resources, each with its Kubernetes name. The last entry for a name counts.
    pub resource_names: Vec<(String, String)>,
}
