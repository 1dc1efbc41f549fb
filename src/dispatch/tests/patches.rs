//! What a release writes on a pod.

use serde_json::json;

use super::world::World;
use crate::api::reason::PodReason;

#[test]
fn a_pod_gets_the_pools_toleration_unless_it_has_that_very_one() {
    let pools = json!({"key": "laycan.dev/pool", "operator": "Exists"});
    let other_value = json!({"key": "laycan.dev/pool", "operator": "Equal", "value": "other"});
    let other_effect =
        json!({"key": "laycan.dev/pool", "operator": "Exists", "effect": "NoExecute"});
    for (own, expected) in [
        (&other_value, json!([other_value, pools])),
        (&other_effect, json!([other_effect, pools])),
        (&pools, json!([pools])),
    ] {
        let mut world = World::new(1, false);
        world.borrow("pod", "a", 1);
        world.edit("pod", |pod| pod["spec"]["tolerations"] = json!([own]));
        world.step();
        assert_eq!(world.pods["pod"]["spec"]["tolerations"], expected);
    }
}

#[test]
fn an_empty_node_selector_term_matches_no_node_and_is_left_empty() {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    let on_n1 = json!([{"key": "kubernetes.io/hostname", "operator": "In", "values": ["n1"]}]);
    let mut world = World::new(2, true);
    for (name, terms) in
        [("nowhere", json!([{}])), ("picky", json!([{}, {"matchExpressions": on_n1}]))]
    {
        world.borrow(name, "a", 1);
        let affinity = json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}});
        world.edit(name, |pod| pod["spec"]["affinity"] = affinity);
    }
    world.step();
    assert_eq!(world.last_reason("nowhere"), Some(PodReason::NoNodeFits));
    assert_eq!(world.node_of("picky"), Some("n1"));
    let required = &world.pods["picky"]["spec"]["affinity"]["nodeAffinity"][REQUIRED];
    assert_eq!(required["nodeSelectorTerms"][0], json!({}));
}
