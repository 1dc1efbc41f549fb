//! Spark drivers, with and without the Spark operator.

use serde_json::{Value, json};

use super::{account, ask, wait_for_answer};
use crate::harness::*;

const SPARK_APPLICATION: Kind =
    Kind::namespaced("sparkoperator.k8s.io/v1beta2", "sparkapplications");

/// A driver's pod and headless Service, labelled as `spark-submit` labels them.
async fn submit(cluster: &Cluster, name: &str, mut labels: Value) {
    let id = format!("spark-{name}-id");
    labels["spark-app-selector"] = json!(id);
    labels["spark-app-name"] = json!(name);
    labels["spark-role"] = json!("driver");
    labels["spark-version"] = json!("3.5.1");
    let items = json!([
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
        {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("{name}-driver"), "labels": labels},
            "spec": {"containers": [{"name": "spark-kubernetes-driver", "image": "spark"}]}},
        {"apiVersion": "v1", "kind": "Service",
            "metadata": {"name": format!("{name}-driver-svc"), "labels": {"spark-app-selector": id}},
            "spec": {"clusterIP": "None", "selector": labels, "ports": [
                {"name": "driver-rpc-port", "port": 7178}, {"name": "spark-ui", "port": 4140}]}},
    ]);
    cluster.apply(json!({"apiVersion": "v1", "kind": "List", "items": items})).await;
}

async fn pod_reader(cluster: &Cluster) -> String {
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]});
    account(cluster, "reader", rule).await
}

#[tokio::test]
async fn a_native_spark_driver_is_found_and_its_end_frees_the_booking() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    let token = pod_reader(&cluster).await;
    let path = |name: &str| format!("/v1/namespaces/default/spark/{name}");
    wait_for_answer(&operator, &path("etl"), Some(&token), "NotFound").await;
    let find = async |name| ask(&operator, &path(name), Some(&token)).await.1;

    submit(&cluster, "etl", json!({})).await;
    let pending = find("etl").await;
    assert_eq!((&pending["phase"], pending.get("master")), (&json!("Pending"), None));

    cluster.patch_status(POD, "etl-driver", json!({"phase": "Running"})).await;
    let (host, pod) = ("etl-driver-svc.default.svc", "/api/v1/namespaces/default/pods/etl-driver");
    let expected = json!({
        "id": "spark-etl-id", "name": "etl",
        "phase": "Running", "state": "RUNNING", "finalStatus": "UNDEFINED",
        "master": {"host": host, "rpcAddress": format!("{host}:7178"),
            "trackingUrl": format!("http://{host}:4140"), "logsUrl": format!("{pod}/log")},
        "source": {"endpoint": pod, "version": "3.5.1", "adapter": "spark-native"},
    });
    for name in ["etl", "etl-driver", "spark-etl-id"] {
        assert_eq!(find(name).await, expected);
    }
    assert_eq!(cluster.admin().run("am spark/etl -o json").await.expect(0, &[]).json(), expected);

    cluster.create(QUEUE, gpu_queue("pool", 1)).await;
    let mut booking = gpu_reservation("etl", "pool", 1, in_seconds(0), "1h");
    booking["spec"]["application"] = json!({"spark": {"name": "etl"}});
    cluster.create(RESERVATION, booking).await;
    let shown = |booking: &Value| booking["status"]["application"]["master"] == expected["master"];
    cluster.wait_for(RESERVATION, "etl", "its master", shown).await;
    cluster.patch_status(POD, "etl-driver", json!({"phase": "Failed"})).await;
    let ended = cluster.wait_for_phase("etl", "Completed").await;
    assert_eq!(ended["status"]["application"]["finalStatus"], "FAILED");
}

#[tokio::test]
async fn the_spark_operator_decides_whether_a_failed_driver_is_the_end() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    let token = pod_reader(&cluster).await;
    let crd = "sparkapplications.sparkoperator.k8s.io";
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": crd, "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {"group": "sparkoperator.k8s.io", "scope": "Namespaced",
            "names": {"plural": "sparkapplications", "kind": "SparkApplication"},
            "versions": [{"name": "v1beta2", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema}}]}});
    cluster.apply(definition).await;
    cluster.wait_for_crds().await;
    submit(&cluster, "pi", json!({"sparkoperator.k8s.io/app-name": "pi"})).await;
    let application = json!({"apiVersion": SPARK_APPLICATION.api_version, "kind": "SparkApplication",
        "metadata": {"name": "pi"}, "spec": {"sparkVersion": "3.5.1"},
        "status": {"sparkApplicationId": "spark-pi-id", "executionAttempts": 2,
            "applicationState": {"state": "RUNNING"},
            "driverInfo": {"podName": "pi-driver", "webUIServiceName": "pi-ui-svc", "webUIPort": 80}}});
    cluster.create(SPARK_APPLICATION, application).await;
    wait_for_answer(&operator, "/v1/namespaces/default/spark/no", Some(&token), "NotFound").await;
    let find = async |name: &str| {
        ask(&operator, &format!("/v1/namespaces/default/spark/{name}"), Some(&token)).await.1
    };

    let running = find("pi").await;
    assert_eq!(
        (&running["attempt"], &running["source"]["adapter"]),
        (&json!(2), &json!("spark-operator"))
    );
    assert_eq!(running["master"]["rpcAddress"], "pi-driver-svc.default.svc:7178");
    assert_eq!(running["master"]["trackingUrl"], "http://pi-ui-svc.default.svc:80");

    cluster.patch_status(POD, "pi-driver", json!({"phase": "Failed"})).await;
    for (state, phase) in
        [("FAILING", "Running"), ("PENDING_RERUN", "Pending"), ("FAILED", "Failed")]
    {
        let status = json!({"status": {"applicationState": {"state": state}}});
        cluster.patch(SPARK_APPLICATION, "pi", status).await;
        assert_eq!(find("pi-driver").await["phase"], phase);
    }
}
