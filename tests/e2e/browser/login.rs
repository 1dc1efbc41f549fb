//! The page as the chart runs it, behind oauth2-proxy, with an API server that trusts the same provider.

use std::{fs, process::Stdio};

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::{
    chromium::*,
    provider::{CLIENT_ID, Provider},
};
use crate::{harness::*, scheduled::workloads::chart};

const ANN: &str = "ann@example.com";
const BOB: &str = "bob@example.com";

async fn trust(cluster: &Cluster, provider: &Provider) {
    let certificate = cluster.kubeconfig.with_file_name("provider.crt");
    fs::write(&certificate, &provider.certificate).unwrap();
    let flags = format!(
        "--oidc-issuer-url={}\n--oidc-ca-file={}\n--oidc-client-id={CLIENT_ID}\n--oidc-signing-algs=ES256\n--oidc-username-claim=email\n",
        provider.issuer,
        certificate.display()
    );
    fs::write(cluster.kubeconfig.with_file_name("kube-apiserver.flags"), flags).unwrap();
    cluster.crash("kube-apiserver").await;
    cluster.revive("kube-apiserver").await;
}

/// With the chart's account and arguments, but on loopback.
async fn start_page(cluster: &Cluster, operator: &Operator) -> Server {
    let flags = ["--set=ui.enabled=true", "--show-only=templates/ui.yaml"];
    let objects = chart::render(&flags, &["ServiceAccount", "Deployment", "Service"]).await;
    let args = objects
        .iter()
        .find_map(|it| it["spec"]["template"]["spec"]["containers"][0]["args"].as_array());
    let mut command = Command::new(LAYCAN);
    command.args(
        args.unwrap().iter().map(|it| it.as_str().unwrap().replace("0.0.0.0:8080", "127.0.0.1:0")),
    );
    chart::apply(cluster, objects).await;
    command
        .env_clear()
        .env("KUBECONFIG", cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan-ui").await);
    command.env("LAYCAN_SERVER", format!("http://{}", operator.address));
    Server::start(command, r"127.0.0.1:(\d+)/").await
}

fn start_proxy(cluster: &Cluster, provider: &Provider, page: &Server, address: &str) -> Child {
    let log = fs::File::create(cluster.kubeconfig.with_file_name("oauth2-proxy.log")).unwrap();
    let mut proxy = tool("oauth2-proxy");
    proxy.args([
        "--provider=oidc",
        "--pass-authorization-header",
        "--email-domain=*",
        "--skip-provider-button",
    ]);
    proxy.args([
        "--client-secret=unused",
        "--cookie-secret=0123456789abcdef",
        "--cookie-secure=false",
    ]);
    proxy.args([
        format!("--client-id={CLIENT_ID}"),
        format!("--oidc-issuer-url={}", provider.issuer),
        format!(
            "--provider-ca-file={}",
            cluster.kubeconfig.with_file_name("provider.crt").display()
        ),
        format!("--upstream=http://127.0.0.1:{}/", page.port),
        format!("--http-address={address}"),
        format!("--redirect-url=http://{address}/oauth2/callback"),
    ]);
    proxy.stdout(Stdio::null()).stderr(log).kill_on_drop(true).spawn().unwrap()
}

#[tokio::test]
async fn a_viewer_acts_as_themselves_and_sees_no_other_namespace() {
    let cluster = Cluster::local().await;
    let provider = Provider::start().await;
    trust(&cluster, &provider).await;
    let operator = cluster.start_operator(&["--webhook-listen=127.0.0.1:0"]).await;
    chart::install_webhooks(&cluster, &operator).await;
    for (namespace, user) in [("ml", ANN), ("rival", BOB)] {
        cluster.kubectl(&["create", "namespace", namespace]).await;
        cluster
            .kubectl(&[
                "create",
                "rolebinding",
                "edit",
                "--clusterrole=laycan-edit",
                "--user",
                user,
                "-n",
                namespace,
            ])
            .await;
    }
    cluster.create(QUEUE, gpu_queue("pool", 16)).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    let secret = cluster.admin().run("book secret -n rival --gpus 8 --for 1d -o json").await.json();
    eventually("the webhook", async || {
        let booking = gpu_reservation("trial", "pool", 1, tomorrow(), "1h").to_string();
        let tried = cluster
            .try_kubectl(
                &["create", "--as", ANN, "-n=ml", "--dry-run=server", "-o=json", "-f=-"],
                &booking,
            )
            .await?;
        tried.contains("booked-by").then_some(()).ok_or(tried)
    })
    .await;

    let (page, address) =
        (start_page(&cluster, &operator).await, format!("127.0.0.1:{}", free_port()));
    let _proxy = start_proxy(&cluster, &provider, &page, &address);
    let http = http_client();
    eventually("the proxy", async || {
        http.get(format!("http://{address}/ping")).send().await.map_err(|it| it.to_string())
    })
    .await;

    *provider.user.lock() = ANN;
    let browser = Chromium::start().await;
    browser.open(&format!("http://{address}/")).await;
    browser.reads("#queue", "enter it in the form").await;
    browser.fill("#namespace", "ml").await;
    browser.fill("#name", "mine").await;
    browser.reads("#figures", "8 free").await;
    browser.reads("#answer", "Fits").await;
    browser.click("#book").await;
    browser.reads("#details", &format!("Booked by\n{ANN}")).await;
    assert!(!browser.reads("body", "mine").await.contains("secret"));

    // What the page would not offer, but its routes could be asked.
    let call = async |route: &str, body: Value| {
        let script = format!(
            "import('./server.js').then(({{ask}}) => ask('{route}', {{}}, {body})).then(JSON.stringify, (error) => error.message)"
        );
        browser.evaluate(&script).await.as_str().unwrap().to_owned()
    };
    for action in ["extend", "release", "cancel"] {
        let change = json!({"namespace": "rival", "name": "secret", "uid": secret["metadata"]["uid"], "action": action, "by": "1h"});
        let said = call("change", change).await;
        assert!(said.contains("forbidden") && said.contains(ANN), "{said}");
    }
    browser.fill("#namespace", "rival").await;
    for route in ["state", "usage"] {
        let said = call(route, Value::Null).await;
        assert!(said.contains("forbidden") && !said.contains("secret"), "{said}");
    }
    cluster.admin().run("describe secret -n rival").await.expect(0, &["Active", "for 1d"]);

    // Past the proxy, it has no rights of its own to fall back on.
    let direct = || http.get(format!("http://127.0.0.1:{}/api/state?namespace=rival", page.port));
    assert_eq!(direct().send().await.unwrap().status(), 401);
    for (token, may_read) in
        [("made-up".into(), false), (provider.token_of(BOB), true), (provider.token_of(ANN), false)]
    {
        let said = direct().bearer_auth(token).send().await.unwrap().text().await.unwrap();
        assert_eq!(said.contains("secret"), may_read, "{said}");
    }
    let account = "system:serviceaccount:laycan-system:laycan-ui";
    assert!(!cluster.may(account, "list reservations").await);
}
