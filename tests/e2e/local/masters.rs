//! Finding masters, as far as it needs no Hadoop: the YarnCluster resource, callers, TLS and Spark.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::harness::*;

const YARN_CLUSTER: Kind = Kind::cluster("laycan.dev/v1alpha1", "yarnclusters");
const SPARK_APPLICATION: Kind =
    Kind::namespaced("sparkoperator.k8s.io/v1beta2", "sparkapplications");

fn yarn_cluster(name: &str, spec: Value) -> Value {
    json!({"apiVersion": YARN_CLUSTER.api_version, "kind": "YarnCluster",
        "metadata": {"name": name}, "spec": spec})
}

async fn ask(operator: &Operator, path: &str, token: Option<&str>) -> (u16, Value) {
    let client = http_client();
    let mut request = client.get(format!("http://{}{path}", operator.address));
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn wait_for_answer(operator: &Operator, path: &str, token: Option<&str>, reason: &str) {
    eventually(reason, async || {
        let (_, answer) = ask(operator, path, token).await;
        (answer["reason"] == reason).then_some(()).ok_or(answer.to_string())
    })
    .await;
}

/// The token of a new account with one RBAC rule.
async fn account(cluster: &Cluster, name: &str, rule: Value) -> String {
    let rbac = "rbac.authorization.k8s.io";
    let (version, metadata) = (format!("{rbac}/v1"), json!({"name": name}));
    let items = json!([
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        {"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]},
        {"apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]},
    ]);
    cluster.apply(json!({"apiVersion": "v1", "kind": "List", "items": items})).await;
    cluster.kubectl(&["create", "token", name]).await.trim().to_owned()
}

#[tokio::test]
async fn mistakes_in_a_yarn_cluster_are_refused_or_reported() {
    let cluster = Cluster::local().await;
    let with =
        |field: &str, value: Value| json!({"yarnSite": {"configMapName": "site"}, field: value});
    let mut lent = with("authentication", json!({"basic": {"secretName": "knox"}}));
    lent["access"] = json!("Anonymous");
    for (spec, complaint) in [
        (json!({}), "exactly one of resourceManagers and yarnSite"),
        (json!({"resourceManagers": ["rm:8088"]}), "spec.resourceManagers[0]"),
        (with("authentication", json!({})), "exactly one of userName"),
        (with("caBundle", json!({"key": "k"})), "exactly one of configMapName"),
        (with("proxy", json!({"allowedPaths": ["/a/**/b"]})), "allowedPaths[0]"),
        (lent, "would lend the credentials"),
    ] {
        let refusal = cluster.try_apply(yarn_cluster("bad", spec)).await.unwrap_err();
        assert!(refusal.contains(complaint), "{refusal}");
    }
    cluster.kubectl(&["apply", "--dry-run=server", "-f", "examples/yarn"]).await;

    let _operator = cluster.start_operator(&[]).await;
    let paths = json!({"allowedPaths": ["/", "/**", "/a/*/b/", "/a/**"]});
    cluster.create(YARN_CLUSTER, yarn_cluster("prod", with("proxy", paths))).await;
    let missing = cluster.wait_for_condition(YARN_CLUSTER, "prod", "Ready", "False").await;
    let message = &condition(&missing, "Ready")["message"];
    assert_eq!(message, "ConfigMap laycan-system/site does not exist");
    let empty = "--from-literal=yarn-site.xml=<configuration/>";
    cluster.kubectl(&["create", "configmap", "site", "-n", OPERATOR_NAMESPACE, empty]).await;
    let stalled = cluster.wait_for_condition(YARN_CLUSTER, "prod", "Stalled", "True").await;
    let message = condition(&stalled, "Ready")["message"].as_str().unwrap();
    assert!(message.starts_with("spec.yarnSite: neither"), "{message}");
}

#[tokio::test]
async fn callers_are_checked_for_each_cluster_and_application() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    // It has no ResourceManager to dial, so a caller who passes gets a 503.
    let spec = json!({"yarnSite": {"configMapName": "absent"}});
    cluster.create(YARN_CLUSTER, yarn_cluster("prod", spec)).await;
    cluster.wait_for_condition(YARN_CLUSTER, "prod", "Ready", "False").await;
    let grant = |subresource: &str, name: &str| {
        json!({"apiGroups": ["laycan.dev"], "verbs": ["get"], "resourceNames": [name],
            "resources": [format!("yarnclusters/{subresource}")]})
    };
    let reader = account(&cluster, "reader", grant("apps", "prod")).await;
    let owner = account(&cluster, "owner", grant("proxy", "prod/application_1_0001")).await;
    let (reader, owner) = (Some(&*reader), Some(&*owner));
    let app = "/v1/yarn/prod/apps/application_1_0001";
    let page = "/proxy/application_1_0001/api/v1/";
    wait_for_answer(&operator, app, reader, "ClusterNotReady").await;
    wait_for_answer(&operator, page, owner, "ClusterNotReady").await;

    for (path, token, status) in [
        (app, None, 401),
        (app, Some("made-up"), 401),
        (app, owner, 403),
        (page, None, 401),
        (page, reader, 403),
        ("/proxy/application_1_0002/api/v1/", owner, 403),
        ("/v1/yarn/prod/proxy/application_1_0001/api/v1/", owner, 503),
        ("/v1/yarn/prod/proxy/application_1_0001/api/v1/", reader, 403),
        ("/v1/yarn/other/apps/application_1_0001", None, 401),
        ("/v1/yarn/other/apps/application_1_0001", reader, 403),
        ("/v1/yarn/prod/apps/nonsense", reader, 400),
        ("/proxy/application_1_0001/api/v1/a%2Fb", owner, 400),
        ("/v1/namespaces/default/spark/etl", reader, 403),
    ] {
        let (answered, body) = ask(&operator, path, token).await;
        assert_eq!(answered, status, "{path}: {body}");
    }
    let refused = operator.metric("laycan_lookups_total", &[("outcome", "Unauthorized")]).await;
    assert_eq!(refused, Some(4.0));

    for (access, reason) in [("Anonymous", "ClusterNotReady"), ("Kubernetes", "Unauthorized")] {
        cluster.patch(YARN_CLUSTER, "prod", json!({"spec": {"access": access}})).await;
        wait_for_answer(&operator, page, None, reason).await;
    }
    cluster.delete(YARN_CLUSTER, "prod").await;
    wait_for_answer(&operator, app, reader, "NotFound").await;
}

#[tokio::test]
async fn bookings_work_without_the_yarn_cluster_crd() {
    let cluster = Cluster::local().await;
    cluster.kubectl(&["delete", "crd", "yarnclusters.laycan.dev"]).await;
    let operator = cluster.start_operator(&[]).await;
    cluster.create(QUEUE, gpu_queue("pool", 1)).await;
    cluster.create(RESERVATION, gpu_reservation("train", "pool", 1, tomorrow(), "1h")).await;
    cluster.wait_for_phase("train", "Admitted").await;
    wait_for_answer(&operator, "/proxy/application_1_0001/", None, "NotFound").await;
}

#[tokio::test]
async fn the_listener_serves_tls_and_picks_up_a_renewal() {
    let cluster = Cluster::local().await;
    let [chain, key] = ["tls.crt", "tls.key"].map(|name| cluster.kubeconfig.with_file_name(name));
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(&chain, issued.cert.pem()).unwrap();
        fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
        let trusted = reqwest::Certificate::from_der(issued.cert.der());
        reqwest::Client::builder().no_proxy().tls_certs_only(trusted).build().unwrap()
    };
    let first = issue();
    let flags =
        ["--tls-cert-file", chain.to_str().unwrap(), "--tls-key-file", key.to_str().unwrap()];
    let operator = Operator::spawn(&cluster.kubeconfig, &flags).await;
    let url = format!("https://{}/healthz", operator.address);
    assert_eq!(first.get(&url).send().await.unwrap().status(), 200);
    let renewed = issue();
    eventually("the renewed certificate", async || {
        renewed.get(&url).send().await.map_err(|error| error.to_string())
    })
    .await;
}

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
