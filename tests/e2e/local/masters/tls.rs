//! The listener's own certificate.

use std::fs;

use crate::harness::*;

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
