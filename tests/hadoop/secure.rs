//! A cluster as most sites run it: Kerberos throughout, and HTTPS only.

use std::{fs, net::TcpListener};

use serde_json::{Value, json};

use crate::{
    harness::condition,
    servers::{Kdc, REALM, Site},
    support::{DRIVER, Laycan, YARN_CLUSTER, client, laycan_am, send},
};

#[tokio::test]
async fn spnego_over_https_while_the_first_of_a_pair_is_down() {
    let kdc = Kdc::start().await;
    let site = Site::new("3.4.1").failover(&["rm41", "rm57"]).secure(&kdc);
    let (mut rm, laycan) =
        tokio::join!(site.start_as("rm57", &["resourcemanager"]), Laycan::start());
    rm.command("active").await;
    let mut node = site.start_node().await;
    let id = node.command("submit wordcount managed").await;

    let ca = fs::read(site.path("ca.crt")).unwrap();
    let direct = client().tls_certs_only(reqwest::Certificate::from_pem(&ca)).build().unwrap();
    let challenge = send(direct.get(format!("{}/ws/v1/cluster/info", rm.url))).await;
    assert_eq!(challenge.status, 401);
    challenge.record(site.version, "challenge", &id);

    let reports = async |name, reason: &str, cause: &str| {
        let holds = |cluster: &Value| {
            let ready = condition(cluster, "Ready");
            ready["reason"] == reason && ready["message"].to_string().contains(cause)
        };
        laycan.kube.wait_for(YARN_CLUSTER, name, cause, holds).await;
    };
    laycan.store("ConfigMap", "site", "yarn-site.xml", site.yarn_site()).await;
    laycan.store("ConfigMap", "ca", "ca.crt", &ca).await;
    let outdated = kdc.keytab(&["laycan"]);
    let current = kdc.keytab(&["laycan"]);
    laycan.store("Secret", "laycan", "keytab", fs::read(outdated).unwrap()).await;
    let mut spec = json!({"yarnSite": {"configMapName": "site"}});
    laycan.add_cluster("untrusted", spec.clone()).await;
    spec["caBundle"] = json!({"configMapName": "ca"});
    laycan.add_cluster("nameless", spec.clone()).await;
    spec["authentication"] = json!({"kerberos": {"secretName": "laycan", "kdcs": [kdc.address]}});
    laycan.add_cluster("prod", spec.clone()).await;
    let mut misnamed = spec.clone();
    misnamed["authentication"]["kerberos"]["servicePrincipal"] = json!("web/_HOST");
    laycan.add_cluster("misnamed", misnamed).await;
    // It takes the connection, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    spec["authentication"]["kerberos"]["kdcs"] = json!([silent.local_addr().unwrap()]);
    laycan.add_cluster("cut-off", spec).await;

    reports("prod", "AuthenticationRequired", &format!("laycan@{REALM}: the key is wrong")).await;
    laycan.store("Secret", "laycan", "keytab", fs::read(current).unwrap()).await;
    reports("nameless", "AuthenticationRequired", "HTTP 401").await;
    let refusal = laycan.get(&format!("/v1/yarn/nameless/apps/{id}")).await;
    assert_eq!(
        (refusal.status, &refusal.json()["reason"]),
        (502, &json!("AuthenticationRequired"))
    );
    reports("untrusted", "NoActiveResourceManager", "certificate").await;
    reports("cut-off", "NoActiveResourceManager", "KDC 127.0.0.1").await;

    let found = laycan.wait_for_phase("prod", &id, "Running").await;
    assert_eq!(found["source"]["endpoint"], rm.url);
    assert_eq!(found["master"]["rpcAddress"], "localhost:9100");
    // laycan is not the job's owner, so this also gets past the web proxy's warning page.
    assert_eq!(laycan.get(&format!("/proxy/{id}/Reef/v1/Driver/")).await.body, DRIVER);
    let echo = laycan.get(&format!("/v1/yarn/prod/proxy/{id}/api/v1/echo")).await.body;
    assert!(echo.contains("proxy-user=laycan"), "{echo}");
    assert!(!echo.contains("hadoop.auth") && !echo.contains("Negotiate"), "{echo}");

    the_command_signs_in(&site, &kdc, &laycan, &found).await;
}

async fn the_command_signs_in(site: &Site, kdc: &Kdc, laycan: &Laycan, expected: &Value) {
    let (tickets, config) = (kdc.kinit("ada"), kdc.config());
    let keytab = kdc.keytab_with(&["etl/localhost"], "aes128-cts-hmac-sha1-96");
    let (configuration, ca) = (site.conf_dir(), site.path("ca.crt"));
    let environment = [
        ("HADOOP_CONF_DIR", &*configuration),
        ("KRB5_CONFIG", config.to_str().unwrap()),
        ("KRB5CCNAME", &format!("FILE:{}", tickets.display())),
    ];
    let am = async |flags: &[&str]| {
        let common = [expected["id"].as_str().unwrap(), "-o", "json", "--ca-file", &ca];
        laycan_am(&[&common, flags].concat(), &environment).await
    };
    let sha2 = kdc.keytab_with(&["ipa"], "aes256-cts-hmac-sha384-192");
    for flags in [
        &["--negotiate"][..],
        &["--keytab", keytab.to_str().unwrap()],
        &["--keytab", sha2.to_str().unwrap()],
    ] {
        let printed = am(flags).await.unwrap();
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), *expected);
    }
    for (user, session_cipher, defaults) in [
        ("grace", "aes256-cts-hmac-sha384-192", ""),
        ("alan", "aes128-cts-hmac-sha256-128", "ccache_type = 3"),
    ] {
        let config = kdc.kinit_with(user, session_cipher, defaults);
        let args = [expected["id"].as_str().unwrap(), "--negotiate", "--ca-file", &ca];
        let printed = laycan_am(&args, &[environment[0], ("KRB5_CONFIG", &config)]).await;
        assert!(printed.unwrap().contains("Running"));
    }
    let refusal = am(&[]).await.unwrap_err();
    assert!(refusal.contains("authentication required"), "{refusal}");

    let kubeconfig = laycan.kube.kubeconfig.to_str().unwrap();
    let misnamed = ["--negotiate", "--cluster", "misnamed", "--kubeconfig", kubeconfig];
    let refusal = am(&misnamed).await.unwrap_err();
    assert!(refusal.contains("no ticket for web/"), "{refusal}");
}
