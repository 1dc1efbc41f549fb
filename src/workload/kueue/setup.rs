//! What an admin has set up in Kueue.

use std::collections::BTreeMap;

use kube::{ResourceExt, core::DynamicObject};
use serde_json::Value;

use crate::{engine::QueueName, model::pod::QUEUE_LABEL, workload::end::true_condition};

pub(crate) const API_VERSION: &str = "kueue.x-k8s.io/v1beta2";
const CONTROLLER_NAME: &str = "laycan.dev/booking";

/// Each by its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Setup {
    pub checks: BTreeMap<String, Check>,
    pub flavors: BTreeMap<String, Flavor>,
}

/// An AdmissionCheck that laycan answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Check {
    /// Without one, the queue has the ClusterQueue's name.
    pub queue: Option<QueueName>,
    pub is_active: bool,
}

/// What a ResourceFlavor adds to the pods that it is assigned to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Flavor {
    pub node_labels: serde_json::Map<String, Value>,
    pub tolerations: Vec<Value>,
}

impl Check {
    /// `None` if it is another controller's.
    pub fn read(object: &DynamicObject) -> Option<Self> {
        let queue = object.annotations().get(QUEUE_LABEL).map(|name| name.as_str().into());
        let is_active = true_condition(&object.data["status"], "Active").is_some();
        (object.data["spec"]["controllerName"] == CONTROLLER_NAME)
            .then_some(Self { queue, is_active })
    }
}

impl Flavor {
    pub fn read(object: &DynamicObject) -> Self {
        let spec = &object.data["spec"];
        Self {
            node_labels: spec["nodeLabels"].as_object().cloned().unwrap_or_default(),
            tolerations: spec["tolerations"].as_array().cloned().unwrap_or_default(),
        }
    }
}
