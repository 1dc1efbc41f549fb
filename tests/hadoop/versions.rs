//! One question and one answer, on a release of each family.

use serde_json::{Value, json};

use crate::{
    harness::eventually,
    servers::Site,
    support::{DRIVER, Laycan, finish, get, laycan_am},
};

const WEB: &str = "yarn.resourcemanager.webapp.address";

#[tokio::test]
async fn hadoop_2_2() {
    check(Site::new("2.2.0"), "hadoop-2.2", WEB, None).await;
}

#[tokio::test]
async fn hadoop_2_6() {
    check(Site::new("2.6.5"), "hadoop-2.3", WEB, None).await;
}

#[tokio::test]
async fn hadoop_2_10_with_a_web_proxy_of_its_own() {
    let proxy = "yarn.web-proxy.address";
    check(Site::new("2.10.2").listen(proxy), "hadoop-2.8", proxy, Some("localhost:9100")).await;
}

#[tokio::test]
async fn hadoop_3_4() {
    check(Site::new("3.4.1"), "hadoop-3", WEB, Some("localhost:9100")).await;
}

async fn check(site: Site, adapter: &str, proxy_key: &str, rpc_address: Option<&str>) {
    let daemons = ["resourcemanager", "webproxy"];
    let daemons = &daemons[..if proxy_key == WEB { 1 } else { 2 }];
    let (rm, mut node, laycan) =
        tokio::join!(site.start(daemons), site.start_node(), Laycan::start());
    let id = node.command("submit wordcount managed").await;
    let waiting = node.command("submit waiting unmanaged").await;
    let record = async |name, route: &str, id: &str| {
        let answer = get(format!("{}/ws/v1/cluster/{route}", rm.url)).await;
        answer.record(site.version, name, id);
    };

    laycan.store("ConfigMap", "prod", "yarn-site.xml", site.yarn_site()).await;
    let spec = json!({"yarnSite": {"configMapName": "prod"}, "authentication": {"userName": "lc"}});
    laycan.add_cluster("prod", spec).await;
    let status = laycan.wait_for_cluster("prod", "Active").await["status"].take();
    assert_eq!(
        [&status["active"], &status["version"], &status["adapter"]],
        [&*rm.url, site.version, adapter]
    );

    let found = laycan.wait_for_phase("prod", &id, "Running").await;
    let container = id.replace("application", "container") + "_01_000001";
    let node_url = site.url("yarn.nodemanager.webapp.address");
    let mut expected = json!({
        "id": id, "name": "wordcount", "user": "ada", "queue": "default",
        "phase": "Running", "state": "RUNNING", "finalStatus": "UNDEFINED", "attempt": 1,
        "master": {
            "host": "localhost",
            "trackingUrl": format!("{}/proxy/{id}/", site.url(proxy_key)),
            "logsUrl": format!("{node_url}/node/containerlogs/{container}/ada"),
        },
        "source": {"endpoint": rm.url, "version": site.version, "adapter": adapter},
    });
    if let Some(address) = rpc_address {
        expected["master"]["rpcAddress"] = json!(address);
    }
    assert_eq!(found, expected);
    record("info", "info", &id).await;
    record("running", &format!("apps/{id}"), &id).await;
    record("attempts", &format!("apps/{id}/appattempts"), &id).await;

    the_command_agrees(&site, &laycan, &expected).await;
    pages_come_through(&laycan, &id).await;

    let pending = laycan.wait_for_phase("prod", &waiting, "Pending").await;
    assert_eq!((&pending["state"], pending.get("master")), (&json!("ACCEPTED"), None));
    assert_eq!(laycan.get(&format!("/proxy/{waiting}/Reef/v1/Driver/")).await.status, 409);
    record("accepted", &format!("apps/{waiting}"), &waiting).await;

    for (id, status) in [("application_1_0002", 404), ("application_1", 400)] {
        assert_eq!(laycan.get(&format!("/v1/yarn/prod/apps/{id}")).await.status, status);
    }
    record("unknown", "apps/application_1_0002", &id).await;

    finish(&site.url(proxy_key), &id, "FAILED").await;
    let ended = laycan.wait_for_phase("prod", &id, "Failed").await;
    assert_eq!([&ended["state"], &ended["finalStatus"]], ["FINISHED", "FAILED"]);
    assert_eq!(ended["master"].get("rpcAddress"), None);
    record("finished-failed", &format!("apps/{id}"), &id).await;
}

async fn the_command_agrees(site: &Site, laycan: &Laycan, expected: &Value) {
    let (id, rm) = (expected["id"].as_str().unwrap(), site.url(WEB));
    let (configuration, kubeconfig) = (site.conf_dir(), laycan.kube.kubeconfig.to_str().unwrap());
    for (flags, environment) in [
        (&["--rm", &rm][..], &[][..]),
        (&[], &[("HADOOP_CONF_DIR", &*configuration)]),
        (&[], &[("KUBECONFIG", kubeconfig)]),
    ] {
        let printed = laycan_am(&[&[id, "-o", "json"], flags].concat(), environment).await;
        assert_eq!(serde_json::from_str::<Value>(&printed.unwrap()).unwrap(), *expected);
    }
    let text = laycan_am(&[id, "--rm", &rm], &[]).await.unwrap();
    assert!(text.contains(expected["master"]["trackingUrl"].as_str().unwrap()), "{text}");
}

async fn pages_come_through(laycan: &Laycan, id: &str) {
    for prefix in ["/v1/yarn/prod/proxy", "/proxy"] {
        // The web proxy may learn of the master a moment after the REST API does.
        let driver = eventually("the driver's page", async || {
            let page = laycan.get(&format!("{prefix}/{id}/Reef/v1/Driver/")).await;
            if page.status == 200 { Ok(page) } else { Err(page.body) }
        })
        .await;
        assert_eq!(driver.body, DRIVER);
        assert_eq!(driver.headers.get("set-cookie"), None);
    }
    let echo = laycan.get(&format!("/proxy/{id}/api/v1/echo?a=1&doAs=yarn")).await.body;
    assert!(echo.starts_with("/api/v1/echo?a=1&user.name=lc "), "{echo}");
    assert!(!echo.contains(&laycan.token), "{echo}");
    let large = laycan.get(&format!("/proxy/{id}/api/v1/mebibytes/20")).await;
    assert_eq!(large.body.len(), 20 << 20);
    let missing = laycan.get(&format!("/proxy/{id}/api/v1/nothing")).await;
    assert_eq!((missing.status, &*missing.body), (404, "the master has no /api/v1/nothing"));
    assert_eq!(laycan.get(&format!("/proxy/{id}/finish/KILLED")).await.status, 403);
}
