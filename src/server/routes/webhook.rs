//! The admission webhook. It only adds the gate, and asks nobody, so every replica answers at once.
//! Which pods reach it is up to its configuration.

use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use kube::core::{
    DynamicObject,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, Operation},
};
use serde_json::{Value, json};

use crate::{api::Lenient, model::pod::GATE};

/// The API server takes 3 MiB, and wraps it in a review.
const MAX_REVIEW_BYTES: usize = 4 << 20;

/// Untyped, so that a pod which k8s-openapi cannot read is gated like any other.
type AnyPod = Lenient<DynamicObject>;

pub(crate) fn webhook() -> Router {
    let gate = async |Json(review)| Json(respond(review).into_review());
    Router::new().route("/gate", post(gate)).layer(DefaultBodyLimit::max(MAX_REVIEW_BYTES))
}

fn respond(review: AdmissionReview<AnyPod>) -> AdmissionResponse {
    let request: AdmissionRequest<AnyPod> = match review.try_into() {
        Ok(request) => request,
        Err(error) => return AdmissionResponse::invalid(error),
    };
    let allowed = AdmissionResponse::from(&request);
    // Gates can be added only at creation.
    let (Operation::Create, Some(pod)) = (request.operation, request.object) else {
        return allowed;
    };
    gate(allowed.clone(), pod).unwrap_or_else(|error| allowed.deny(format!("cannot gate: {error}")))
}

fn gate(response: AdmissionResponse, pod: AnyPod) -> anyhow::Result<AdmissionResponse> {
    let Some(gates) = gates_with_ours(&pod.into_result()?.data["spec"]) else {
        return Ok(response);
    };
    let patch = json!([{"op": "add", "path": "/spec/schedulingGates", "value": gates}]);
    Ok(response.with_patch(serde_json::from_value(patch)?)?)
}

/// `None` if it has the gate already, or a `nodeName`, beside which there can be none.
fn gates_with_ours(spec: &Value) -> Option<Vec<Value>> {
    let mut gates = spec["schedulingGates"].as_array().cloned().unwrap_or_default();
    let is_bound = spec["nodeName"].as_str().is_some_and(|node| !node.is_empty());
    if is_bound || gates.iter().any(|gate| gate["name"] == GATE) {
        return None;
    }
    gates.push(json!({"name": GATE}));
    Some(gates)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The gates that the webhook gives the pod, or null if it leaves it alone.
    fn gates_given(operation: &str, pod: Value) -> Value {
        let review = json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": {
                "uid": "1",
                "kind": {"group": "", "version": "v1", "kind": "Pod"},
                "resource": {"group": "", "version": "v1", "resource": "pods"},
                "operation": operation,
                "userInfo": {},
                "object": pod,
            },
        });
        let response = respond(serde_json::from_value(review).unwrap());
        assert!(response.allowed, "{response:?}");
        let Some(patch) = response.patch else { return Value::Null };
        serde_json::from_slice::<Value>(&patch).unwrap()[0]["value"].take()
    }

    #[test]
    fn the_gate_joins_others_once_and_never_a_node_name() {
        let pod = |spec| json!({"metadata": {}, "spec": spec});
        let gates = gates_given("CREATE", pod(json!({"schedulingGates": [{"name": "other"}]})));
        assert_eq!(gates, json!([{"name": "other"}, {"name": GATE}]));
        assert!(gates_given("CREATE", pod(json!({"schedulingGates": gates}))).is_null());
        assert!(gates_given("CREATE", pod(json!({"nodeName": "a"}))).is_null());
        assert!(gates_given("UPDATE", pod(json!({}))).is_null());
    }

    #[test]
    fn a_pod_that_cannot_be_read_whole_is_gated() {
        let pod = json!({
            "metadata": {"creationTimestamp": "9999-12-31T00:00:00Z"},
            "spec": {"priority": "of a later version"},
        });
        assert_eq!(gates_given("CREATE", pod), json!([{"name": GATE}]));
    }
}
