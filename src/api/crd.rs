//! The CustomResourceDefinitions.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSON, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::CustomResourceExt;
use serde_json::json;

use super::{Queue, Reservation, UsageRecord, YarnCluster};

/// Every CustomResourceDefinition that laycan needs.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crds = vec![Queue::crd(), Reservation::crd(), UsageRecord::crd(), YarnCluster::crd()];
    for version in crds.iter_mut().flat_map(|crd| &mut crd.spec.versions) {
        if let Some(validation) = &mut version.schema
            && let Some(schema) = &mut validation.open_api_v3_schema
        {
            finish(schema);
            // Flux takes an object for healthy if it has no status that says otherwise.
            if let Some(status) = schema.properties.as_mut().and_then(|all| all.get_mut("status")) {
                status.default = Some(JSON(json!({"observedGeneration": -1})));
            }
        }
    }
    crds
}

/// Does for every field what the derived schemas leave undone.
fn finish(schema: &mut JSONSchemaProps) {
    // `kubectl explain` wraps lines itself, and keeps the breaks of a doc comment.
    if let Some(description) = &mut schema.description {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    // The API server takes any 64-bit integer whatever the format, and laycan could not read it.
    if schema.format.as_deref() == Some("int32") {
        schema.minimum.get_or_insert(i32::MIN.into());
        schema.maximum.get_or_insert(i32::MAX.into());
    }
    for field in schema.properties.iter_mut().flat_map(|fields| fields.values_mut()) {
        finish(field);
    }
    if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
        finish(items);
    }
}
