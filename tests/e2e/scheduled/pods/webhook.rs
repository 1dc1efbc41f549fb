//! The webhook and the policy, as the chart has them but reached by URL.

use serde_json::{Value, json};

use crate::{harness::*, scheduled::workloads::chart};

const WEBHOOKS: Kind =
    Kind::cluster("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations");
const SECRETS: Kind = Kind::namespaced("v1", "secrets");

/// The pod as it would be stored.
async fn admit(cluster: &Cluster, namespace: &str, pod: &Value) -> Result<Value, String> {
    let params = kube::api::PostParams { dry_run: true, ..Default::default() };
    let (pods, pod) =
        (cluster.api_in(POD, namespace), serde_json::from_value(pod.clone()).unwrap());
    pods.create(&params, &pod).await.map(|pod| json!(pod)).map_err(|error| error.to_string())
}

async fn wait_until_gated(cluster: &Cluster, namespace: &str, pod: &Value) {
    eventually("the webhook to gate a pod", async || {
        admit(cluster, namespace, pod)
            .await
            .and_then(|pod| is_gated(&pod).then_some(()).ok_or("no gate".into()))
    })
    .await;
}

#[tokio::test]
async fn only_pods_that_opt_in_depend_on_laycan() {
    let cluster = Cluster::scheduled().await;
    let operator = cluster.start_operator(&["--webhook-listen=127.0.0.1:0"]).await;
    chart::install_webhooks(&cluster, &operator).await;
    chart::apply(&cluster, chart::render(&[], chart::POLICIES).await).await;
    cluster.add_pool("pool", 1, json!({})).await;
    cluster
        .apply("{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {laycan.dev/queue: pool}}}")
        .await;
    let plain = labelled_pod("plain", ("other", "x"), 0);
    let (borrower, waiter) = (
        labelled_pod("borrower", ("queue", "pool"), 1),
        labelled_pod("waiter", ("reservation", "none"), 1),
    );
    wait_until_gated(&cluster, "default", &borrower).await;
    wait_until_gated(&cluster, "default", &waiter).await;
    wait_until_gated(&cluster, "team", &plain).await;
    assert!(!is_gated(&admit(&cluster, "default", &plain).await.unwrap()));

    let opted_out = |gpus| {
        let mut pod = labelled_pod("launcher", ("opt-out", "true"), gpus);
        if gpus == 0 {
            pod["spec"]["containers"][0]["resources"] = json!({"limits": {"cpu": "1"}});
        }
        pod
    };
    assert!(!is_gated(&admit(&cluster, "team", &opted_out(0)).await.unwrap()));
    assert!(is_gated(&admit(&cluster, "team", &opted_out(1)).await.unwrap()));

    cluster.create(POD, borrower.clone()).await;
    cluster.create(POD, waiter).await;
    cluster.run_pod("borrower").await;
    cluster.try_kubectl(&["create", "-n", "team", "-f", "-"], &plain.to_string()).await.unwrap();
    cluster
        .kubectl(&[
            "wait",
            "-n",
            "team",
            "pod/plain",
            "--for=jsonpath={.spec.nodeName}=pool-0",
            "--timeout=2m",
        ])
        .await;

    a_tenant_cannot_get_round_the_gate(&cluster).await;
    the_webhook_answers_after_a_rotation(&cluster, &borrower).await;

    operator.kill();
    cluster.create(POD, plain).await;
    let refusal = admit(&cluster, "default", &labelled_pod("late", ("queue", "pool"), 1)).await;
    assert!(refusal.unwrap_err().contains("failed calling webhook"));
    let mut shared = gated_pod("two-gates", ("queue", "pool"), 1);
    shared["spec"]["schedulingGates"] = json!([{"name": "example.com/other"}, {"name": GATE}]);
    cluster.create(POD, shared).await;

    let mut ungate = tokio::process::Command::new(LAYCAN);
    let lifted =
        printed(ungate.args(["ungate", "--kubeconfig"]).arg(&cluster.kubeconfig).output().await);
    assert_eq!(lifted.unwrap(), "default/two-gates ungated\ndefault/waiter ungated\n");
    assert_eq!(
        cluster.get(POD, "two-gates").await["spec"]["schedulingGates"],
        json!([{"name": "example.com/other"}])
    );
    cluster.create(POD, gated_pod("held", ("queue", "pool"), 1)).await;
    cluster.kubectl(&["delete", "pods", "--all", "--as=tenant"]).await;
    assert!(cluster.list(POD).await.is_empty());
}

#[tokio::test]
async fn odd_fields_on_its_secret_and_its_configuration_do_not_stop_the_webhook() {
    let cluster = Cluster::scheduled().await;
    let mut operator = cluster.start_operator(&["--webhook-listen=127.0.0.1:0"]).await;
    operator.signal("STOP");
    chart::install_webhooks(&cluster, &operator).await;
    chart::apply(&cluster, chart::render(&[], chart::POLICIES).await).await;
    cluster.give_odd_managed_fields("secret/laycan-webhook -n laycan-system").await;
    cluster.give_odd_managed_fields("mutatingwebhookconfiguration/laycan").await;
    operator.signal("CONT");
    let mut pod = labelled_pod("borrower", ("queue", "pool"), 1);
    wait_until_gated(&cluster, "default", &pod).await;

    // The webhook sees the status that a pod is sent with, though it is not stored.
    pod["status"] = json!({"startTime": PAST_JIFF});
    assert!(is_gated(&admit(&cluster, "default", &pod).await.unwrap()));
}

async fn a_tenant_cannot_get_round_the_gate(cluster: &Cluster) {
    cluster
        .kubectl(&["create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant"])
        .await;
    let patch = async |pod, patch: Value| {
        let patch = patch.to_string();
        cluster
            .try_kubectl(
                &[
                    "patch",
                    "pod",
                    pod,
                    "--as=tenant",
                    "--type=merge",
                    "--dry-run=server",
                    "-p",
                    &patch,
                ],
                "",
            )
            .await
    };
    for (pod, change, complaint) in [
        ("waiter", json!({"spec": {"schedulingGates": null}}), "only laycan lifts"),
        (
            "waiter",
            json!({"metadata": {"labels": {"laycan.dev/reservation": "other"}}}),
            "cannot be changed",
        ),
        (
            "borrower",
            json!({"metadata": {"labels": {"laycan.dev/queue": null}}}),
            "cannot be changed",
        ),
        (
            "borrower",
            json!({"metadata": {"annotations": {"laycan.dev/released": null}}}),
            "only laycan sets",
        ),
    ] {
        eventually(complaint, async || match patch(pod, change.clone()).await {
            Err(error) if error.contains(complaint) => Ok(()),
            other => Err(format!("{other:?}")),
        })
        .await;
    }
    patch("borrower", json!({"metadata": {"labels": {"own": "label"}}})).await.unwrap();
}

async fn the_webhook_answers_after_a_rotation(cluster: &Cluster, pod: &Value) {
    let bundle = async || {
        cluster.get(WEBHOOKS, "laycan").await["webhooks"][0]["clientConfig"]["caBundle"].take()
    };
    let (before, mut pod) = (bundle().await, pod.clone());
    pod["metadata"]["name"] = json!("probe");
    let aged =
        json!({"metadata": {"annotations": {"laycan.dev/rotated-at": in_seconds(-31 * 86_400)}}});
    let secrets = cluster.api_in(SECRETS, OPERATOR_NAMESPACE);
    secrets
        .patch("laycan-webhook", &Default::default(), &kube::api::Patch::Merge(aged))
        .await
        .unwrap();
    eventually("a new bundle", async || {
        let rotated = bundle().await != before;
        assert!(is_gated(&admit(cluster, "default", &pod).await.unwrap()));
        rotated.then_some(()).ok_or("the old one".into())
    })
    .await;
}
