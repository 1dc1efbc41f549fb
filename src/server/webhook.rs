//! The admission webhook. It only adds the gate, and asks nobody, so every replica answers at once.
//! Which pods reach it is up to its configuration.

use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::model::pod::GATE;

/// The API server takes 3 MiB, and wraps it in a review.
const MAX_REVIEW_BYTES: usize = 4 << 20;

pub(crate) fn webhook() -> Router {
    let answer = async |Json(review): Json<Value>| Json(answer(&review["request"]));
    Router::new().route("/gate", post(answer)).layer(DefaultBodyLimit::max(MAX_REVIEW_BYTES))
}

fn answer(request: &Value) -> Value {
    let mut response = json!({"uid": request["uid"], "allowed": true});
    if let Some(patch) = patch(request) {
        response["patchType"] = json!("JSONPatch");
        response["patch"] = json!(BASE64_STANDARD.encode(patch.to_string()));
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

fn patch(request: &Value) -> Option<Value> {
    let spec = &request["object"]["spec"];
    let mut gates = spec["schedulingGates"].as_array().cloned().unwrap_or_default();
    // Gates can be added only at creation, and never beside a nodeName.
    let is_bound = spec["nodeName"].as_str().is_some_and(|node| !node.is_empty());
    if request["operation"] != "CREATE" || is_bound || gates.iter().any(|gate| gate["name"] == GATE)
    {
        return None;
    }
    gates.push(json!({"name": GATE}));
    Some(json!([{"op": "add", "path": "/spec/schedulingGates", "value": gates}]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gate_joins_others_once_and_never_a_node_name() {
        let creating = |spec| patch(&json!({"operation": "CREATE", "object": {"spec": spec}}));
        let added = creating(json!({"schedulingGates": [{"name": "other"}]})).unwrap();
        assert_eq!(added[0]["value"], json!([{"name": "other"}, {"name": GATE}]));
        assert_eq!(creating(json!({"schedulingGates": added[0]["value"]})), None);
        assert_eq!(creating(json!({"nodeName": "a"})), None);
        assert_eq!(answer(&json!("nonsense"))["response"]["patch"], Value::Null);
    }
}
