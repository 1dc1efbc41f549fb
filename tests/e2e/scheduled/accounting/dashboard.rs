//! The queries of the chart's dashboard, put to a real Prometheus that scrapes the operator.

use std::{fs, net::TcpListener, process::Stdio};

use serde_json::{Value, json};

use crate::harness::*;

/// The queue `pool` must have 16 GPUs, of which 8 are booked, 4 used and 2 borrowed.
pub async fn check(cluster: &Cluster, operator: &Operator) {
    let directory = cluster.kubeconfig.with_file_name("prometheus");
    let job = json!({"job_name": "laycan", "scrape_interval": "1s", "static_configs": [{"targets": [operator.address]}]});
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("prometheus.yml"), json!({"scrape_configs": [job]}).to_string())
        .unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut prometheus = tool("prometheus");
    prometheus
        .current_dir(&directory)
        .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
        .arg(format!("--web.listen-address={address}"))
        .stderr(Stdio::null());
    let _prometheus = prometheus.kill_on_drop(true).spawn().unwrap();

    let client = http_client();
    let ask = async |path: &str, query: (&str, &str)| {
        let reply =
            client.get(format!("http://{address}/api/v1/{path}")).query(&[query]).send().await;
        let body = reply.map_err(|error| error.to_string())?.json::<Value>().await;
        body.map(|mut body| body["data"].take()).map_err(|error| error.to_string())
    };
    let dashboard: Value = serde_json::from_str(
        &fs::read_to_string(repo("deploy/chart/files/dashboard.json")).unwrap(),
    )
    .unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets: Vec<_> =
        panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()).collect();
    let expected = ["8", "16", "4", "4", "2", "0.5", "1", "0"];
    assert_eq!(targets.len(), expected.len());
    for (target, expected) in targets.into_iter().zip(expected) {
        let query =
            target["expr"].as_str().unwrap().replace("$queue", ".+").replace("$resource", GPU);
        eventually(&format!("{query} to give {expected}"), async || {
            let series = ask("query", ("query", &query)).await?["result"].take();
            let has_it =
                series.as_array().into_iter().flatten().any(|one| one["value"][1] == expected);
            has_it.then_some(()).ok_or(series.to_string())
        })
        .await;
    }
    for (variable, expected) in
        dashboard["templating"]["list"].as_array().unwrap()[1..].iter().zip([GPU, "pool"])
    {
        let arguments = variable["query"]
            .as_str()
            .unwrap()
            .trim_start_matches("label_values(")
            .trim_end_matches(')');
        let (metric, label) = arguments.split_once(", ").unwrap();
        let values = ask(&format!("label/{label}/values"), ("match[]", metric)).await.unwrap();
        assert!(values.as_array().unwrap().contains(&json!(expected)), "{values}");
    }
}
