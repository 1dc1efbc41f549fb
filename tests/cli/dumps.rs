//! `laycan simulate` on what a cluster has stored, and `--fail-on-risk` on a change to it.

use serde_json::{Value, json};

use crate::support::{NOW, Ran, Simulated, laycan, simulate};

const GPU: &str = "nvidia.com/gpu";
const START: &str = "2027-01-04T12:10:00Z";

fn custom(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "laycan.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn pool(spec: Value) -> Value {
    custom("Queue", "pool", spec)
}

fn booking(name: &str, gpus: u32, mut spec: Value) -> Value {
    spec["queueName"] = json!("pool");
    spec["requests"] = json!([{"name": "w", "duration": "1h", "resources": {GPU: gpus}}]);
    custom("Reservation", name, spec)
}

fn node(name: &str) -> Value {
    let status = json!({
        "allocatable": {GPU: 8, "pods": 110},
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})
}

fn running_pod(name: &str, node: &str, gpus: u32) -> Value {
    let container = json!({"name": "c", "resources": {"requests": {GPU: gpus}}});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"nodeName": node, "containers": [container]},
        "status": {"phase": "Running"},
    })
}

fn stored(mut object: Value) -> Value {
    object["metadata"]["uid"] = object["metadata"]["name"].clone();
    object
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

fn check(manifests: &str, now: &str) -> Ran {
    laycan(&["simulate", "-f", "-", "--now", now, "-o", "json", "--fail-on-risk"], manifests)
}

/// The start of each line of standard error, such as `moved: default/a`.
fn named(ran: &Ran) -> Vec<String> {
    let subject = |line: &str| Vec::from_iter(line.split(": ").take(2)).join(": ");
    ran.stderr.lines().map(subject).collect()
}

#[test]
fn an_object_that_cannot_be_read_stops_a_manifest_but_not_a_dump() {
    let rest = [pool(json!({"capacity": {GPU: 8}})), booking("sound", 1, json!({}))];
    let mut odd_booking = booking("odd", 1, json!({}));
    odd_booking["status"] = json!({"booking": {"spec": {"requestPolicy": "Newer"}}});
    let (mut odd_pod, mut odd_node) = (running_pod("odd", "a", 1), node("odd"));
    odd_pod["spec"]["priority"] = json!("high");
    odd_node["spec"] = json!({"unschedulable": "maybe"});
    // In a tree of its own, which it may close to new bookings.
    odd_booking["spec"]["queueName"] = json!("other");
    for (odd, field) in [
        (booking("odd", 1, json!({"priority": 2_147_483_648_u32})), "spec.priority"),
        (booking("odd", 1, json!({"newerField": true})), "spec.newerField"),
        (custom("Queue", "odd", json!({"state": "Draining"})), "spec.state"),
        (odd_booking, "status.booking.spec.requestPolicy"),
        (odd_pod, "spec.priority"),
        (odd_node, "spec.unschedulable"),
    ] {
        let as_manifest = check(&(list(&rest) + &odd.to_string()), NOW);
        assert!(as_manifest.code == 1 && as_manifest.stderr.contains(field), "{as_manifest:?}");

        let as_dump = check(&(list(&rest) + &list(&[stored(odd)])), NOW);
        assert!(as_dump.stderr.starts_with("warning: ") && as_dump.stderr.contains(field));
        let outcome = Simulated(serde_json::from_str(&as_dump.stdout).unwrap());
        assert_eq!(outcome.status("sound")["phase"], "Active", "{field}");
    }
}

#[test]
fn a_stored_spec_that_cannot_be_read_is_rejected_as_the_operator_rejects_it() {
    let odd = stored(booking("odd", 1, json!({"priority": 2_147_483_648_u32})));
    let outcome = simulate(list(&[pool(json!({"capacity": {GPU: 8}})), odd]), NOW);
    assert_eq!(outcome.status("odd")["reason"], "InvalidSpec");
}

#[test]
fn a_misspelt_field_in_a_copy_of_one_stored_object_is_an_error() {
    let ran = check(&stored(pool(json!({"capasity": {GPU: 4}}))).to_string(), NOW);
    assert!(ran.code == 1 && ran.stderr.contains("spec.capasity is an unknown field"), "{ran:?}");
}

#[test]
fn a_booking_that_turns_unreadable_is_a_new_risk_once() {
    let objects = [pool(json!({"capacity": {GPU: 8}})), booking("odd", 1, json!({}))];
    let mut dump = simulate(list(&objects.map(stored)), NOW).0;
    dump["items"][1]["status"]["booking"]["spec"]["requestPolicy"] = json!("Newer");
    let first = check(&dump.to_string(), NOW);
    assert!(first.code == 3 && named(&first).contains(&"at risk: default/odd".into()), "{first:?}");
    assert_eq!(check(&first.stdout, NOW).code, 0);
}

#[test]
fn an_edit_of_a_stored_object_is_validated() {
    let before = stored(pool(json!({"capacity": {GPU: 8}})));
    let after = stored(pool(json!({"capasity": {GPU: 4}})));
    let ran = check(&list(&[before, after]), NOW);
    assert!(ran.code == 1 && ran.stderr.contains("spec.capasity is an unknown field"), "{ran:?}");
}

#[test]
fn a_pod_that_laycan_does_not_manage_is_in_the_way_whatever_its_dates() {
    let pool = pool(json!({"nodeSelector": {}, "placement": "Nodes"}));
    let cluster = list(&[pool, node("a"), booking("job", 8, json!({}))]);
    assert_eq!(simulate(&cluster, NOW).status("job")["phase"], "Active");

    let mut foreign = running_pod("foreign", "a", 8);
    foreign["status"]["startTime"] = json!("9999-12-31T23:59:59Z");
    let outcome = simulate(cluster + &foreign.to_string(), NOW);
    assert_eq!(outcome.status("job")["phase"], "Waitlisted");
}

#[test]
fn text_that_kubectl_prints_unquoted_stays_text() {
    let labels = "{commit: 4e17350, answer: yEs}";
    let yaml = format!("kind: Queue\nmetadata: {{name: q, uid: u, labels: {labels}}}\nspec: {{}}");
    let outcome = simulate(format!("apiVersion: laycan.dev/v1alpha1\n{yaml}"), NOW);
    let read = &outcome.0["items"][0]["metadata"]["labels"];
    assert_eq!(*read, json!({"commit": "4e17350", "answer": "yEs"}));
}

#[test]
fn a_risk_is_named_when_it_is_new_or_has_a_new_reason() {
    let (both, one) = (list(&[node("n1"), node("n2")]), list(&[node("n1")]));
    let mut objects = vec![pool(json!({"nodeSelector": {}}))];
    objects.extend(["a", "b", "c"].map(|name| booking(name, 5, json!({"start": START}))));
    let pooled = check(&(list(&objects) + &both), "2027-01-04T11:00:00Z");

    let by_node = pool(json!({"nodeSelector": {}, "placement": "Nodes"})).to_string();
    let fragmented = check(&(pooled.stdout + &by_node + &both), "2027-01-04T11:01:00Z");
    assert_eq!((fragmented.code, named(&fragmented)), (3, vec!["at risk: default/c".into()]));

    let unchanged = check(&(fragmented.stdout.clone() + &both), "2027-01-04T12:00:00Z");
    assert_eq!((unchanged.code, unchanged.stderr.as_str()), (0, ""));

    let short = check(&(fragmented.stdout + &one), "2027-01-04T12:00:00Z");
    assert_eq!(short.code, 3);
    assert!(named(&short).iter().any(|line| line.ends_with("default/c")), "{}", short.stderr);
}

#[test]
fn a_booking_that_is_moved_or_revoked_is_named() {
    let series = json!({"schedule": "10 12 * * *", "until": "2027-01-07T00:00:00Z"});
    let booked = check(
        &list(&[
            pool(json!({"capacity": {GPU: 8}})),
            booking("fixed", 2, json!({"start": START})),
            booking("flexible", 2, json!({"earliestStart": START})),
            booking("series", 2, json!({"recurrence": series})),
        ]),
        NOW,
    );
    let window = json!({"start": START, "end": "2027-01-04T14:00:00Z", "capacity": {GPU: 0}});
    let outage = pool(json!({"capacity": {GPU: 8}, "capacityWindows": [window]}));
    let warned = check(&(booked.stdout + &outage.to_string()), "2027-01-04T11:00:00Z");
    assert_eq!(warned.code, 3);

    let ran = check(&warned.stdout, "2027-01-04T12:09:30Z");
    assert_eq!(ran.code, 3);
    let expected = ["revoked: default/fixed", "moved: default/flexible", "revoked: default/series"];
    assert_eq!(named(&ran), expected);
}

#[test]
fn neither_time_passing_nor_an_owners_edit_fails_a_check() {
    let booked = check(
        &list(&[
            pool(json!({"capacity": {GPU: 8}})),
            booking("once", 2, json!({"start": START})),
            booking("series", 2, json!({"recurrence": {"schedule": "@daily"}})),
        ]),
        NOW,
    );
    let edit = booking("once", 1, json!({"start": "2027-01-05T00:00:00Z"})).to_string();
    for (change, now) in [("", "2027-01-04T12:30:00Z"), ("", "2027-02-01T00:30:00Z"), (&edit, NOW)]
    {
        let ran = check(&(booked.stdout.clone() + change), now);
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{now}");
    }
}
