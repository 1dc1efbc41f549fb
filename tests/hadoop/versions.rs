//! One question and one answer, on a release of each family.

use serde_json::{Value, json};

use crate::{
    harness::eventually,
    servers::{Site, capacity_xml},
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
        "applicationType": "YARN", "progress": 0.0, "submittedAt": found["submittedAt"].as_str().unwrap(),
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
    if let Some(diagnostics) = found.get("diagnostics") {
        expected["diagnostics"] = diagnostics.clone();
    }
    if site.version != "2.2.0" {
        expected["tags"] = json!(["of-wordcount"]);
    }
    assert_eq!(found, expected);
    record("info", "info", &id).await;
    record("running", &format!("apps/{id}"), &id).await;
    record("attempts", &format!("apps/{id}/appattempts"), &id).await;

    the_command_agrees(&site, &laycan, &expected).await;
    pages_come_through(&laycan, &id).await;
    if proxy_key != WEB {
        laycan.add_cluster("apart", json!({"resourceManagers": [rm.url]})).await;
        laycan.wait_for_cluster("apart", "Active").await;
        let page = laycan.get(&format!("/v1/yarn/apart/proxy/{id}/api/v1/echo")).await.body;
        assert!(page.contains("give that as proxy.url"), "{page}");
    }

    if site.version == "3.4.1" {
        a_slow_page_may_be_given_longer(&site, &laycan, &id).await;
    }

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
    // Older releases keep a master's last words only with its attempt.
    let last_words = rpc_address.map(|_| "told to finish");
    assert_eq!(ended["diagnostics"].as_str(), last_words);
    let refusal = laycan.get(&format!("/v1/yarn/prod/proxy/{id}/api/v1/echo")).await.json();
    assert_eq!(refusal["finalStatus"], "FAILED");
    assert!(
        refusal["historyUrl"].as_str().unwrap().starts_with("http://history.invalid/"),
        "{refusal}"
    );

    let again = node.command("submit wordcount unmanaged").await;
    searches_find(&site, &laycan, [&again, &id]).await;
}

async fn searches_find(site: &Site, laycan: &Laycan, newest_first: [&str; 2]) {
    let ids = |found: Value| {
        Vec::from_iter(found["items"].as_array().unwrap().iter().map(|it| it["id"].clone()))
    };
    let search = async |query: &str| laycan.get(&format!("/v1/yarn/prod/apps?{query}")).await;
    assert_eq!(ids(search("name=wordcount").await.json()), newest_first);
    assert_eq!(search("name=word").await.json(), json!({"items": [], "total": 0}));
    assert_eq!([search("").await.status, search("nam=a").await.status], [400, 400]);
    assert_eq!(get(laycan.url("/v1/yarn/prod/apps?name=wordcount")).await.status, 401);
    // 2.2 has no tags.
    let tagged = if site.version == "2.2.0" { &[][..] } else { &newest_first };
    assert_eq!(ids(search("tag=Of-Wordcount").await.json()), tagged);

    let rm = site.url(WEB);
    let listed = async |flags: &[&str]| {
        let text = laycan_am(&[flags, &["--rm", &rm]].concat(), &[]).await.unwrap_or_default();
        Vec::from_iter(
            text.lines().skip(1).filter_map(|line| line.split(' ').next().map(String::from)),
        )
    };
    assert_eq!(listed(&["--name", "wordcount"]).await, newest_first);
    assert_eq!(listed(&["--tag", "of-wordcount"]).await, tagged);
    assert_eq!(listed(&["--name", "wordcount", "--tag", "of-wordcount"]).await, tagged);
    assert_eq!(listed(&["--name", "word", "--tag", "of-wordcount"]).await, [""; 0]);
}

#[tokio::test]
async fn a_lookup_says_why_it_waits_and_when_an_acl_hides_the_master() {
    let settings =
        ["root.queues=default", "root.default.capacity=100", "root.acl_administer_queue=root"];
    let site = Site::new("3.4.1")
        .set("yarn.acl.enable", "true")
        .set("yarn.admin.acl", "root")
        .capacity_scheduler(&capacity_xml(settings));
    let mut rm = site.start(&["resourcemanager"]).await;
    let (id, url) = (rm.command("submit wordcount managed").await, rm.url.clone());
    let shows = async |flags: &[&str], part: &str| {
        eventually(part, async || {
            let text = laycan_am(&[&[&id, "--rm", &url], flags].concat(), &[]).await?;
            if text.contains(part) { Ok(text) } else { Err(text) }
        })
        .await
    };
    shows(&["--user", "ada"], "cluster resource is empty").await;

    let _node = site.start_node().await;
    assert!(!shows(&["--user", "ada"], "Host:").await.contains("Hidden:"));
    assert!(!shows(&["--user", "eve"], "Hidden:").await.contains("Host:"));
    shows(&["--user", "eve", "-o", "json"], r#""hiddenByAcl": true"#).await;
    let found = laycan_am(&["--name", "wordcount", "--rm", &url, "--user", "eve"], &[]).await;
    assert!(found.as_ref().unwrap().contains("hidden by an ACL"), "{found:?}");
}

async fn a_slow_page_may_be_given_longer(site: &Site, laycan: &Laycan, id: &str) {
    let spec = json!({"resourceManagers": [site.url(WEB)], "proxy": {"timeoutSeconds": 60}});
    laycan.add_cluster("patient", spec).await;
    laycan.wait_for_cluster("patient", "Active").await;
    let slow = async |cluster| {
        laycan.get(&format!("/v1/yarn/{cluster}/proxy/{id}/api/v1/slow")).await.status
    };
    assert_eq!(tokio::join!(slow("prod"), slow("patient")), (504, 200));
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
    let tracking_url = expected["master"]["trackingUrl"].as_str().unwrap();
    for part in [tracking_url, "Type:         YARN", "Progress:     0%"] {
        assert!(text.contains(part), "{text}");
    }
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
    assert_eq!(laycan.get(&format!("/proxy/redirect/{id}/Reef/v1/Driver/")).await.body, DRIVER);
    let echo = laycan.get(&format!("/proxy/{id}/api/v1/echo?a=1&doAs=yarn")).await.body;
    assert!(echo.starts_with("/api/v1/echo?a=1&user.name=lc "), "{echo}");
    assert!(!echo.contains(&laycan.token), "{echo}");
    let large = laycan.get(&format!("/proxy/{id}/api/v1/mebibytes/20")).await;
    assert_eq!(large.body.len(), 20 << 20);
    let missing = laycan.get(&format!("/proxy/{id}/api/v1/nothing")).await;
    assert_eq!((missing.status, &*missing.body), (404, "the master has no /api/v1/nothing"));
    assert_eq!(laycan.get(&format!("/proxy/{id}/finish/KILLED")).await.status, 403);
}
