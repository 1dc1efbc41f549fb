//! One `capacity-scheduler.xml`, given to a real ResourceManager and to `laycan import`.

mod generated;
mod scheduler;
mod trees;

use std::collections::BTreeMap;

use laycan::engine::{Rounding, Unit};
use roxmltree::{Document, Node};
use serde_json::Value;

use crate::{
    harness::*,
    servers::{Site, capacity_xml},
};

const GIBIBYTES: i64 = 256;
const CORES: i64 = 64;

/// Legacy mode, which is YARN's default: percentages at the top, and weights below one of them.
const LEGACY: &str = "root.queues=etl,science,off
    root.etl.capacity=33.333333333333336
    root.etl.maximum-capacity=70
    root.etl.queues=daily,hourly
    root.etl.daily.capacity=3w
    root.etl.daily.maximum-capacity=90
    root.etl.hourly.capacity=4w
    root.etl.hourly.maximum-capacity=-1
    root.science.capacity=66.66666666666666
    root.science.queues=default,lab_1
    root.science.default.capacity=12.5
    root.science.lab_1.capacity=87.5
    root.off.capacity=0
    root.off.maximum-capacity=0";

/// Absolutes that ask for twice the cluster, and each way to write a maximum of 0.
const OVERSUBSCRIBED: &str = "legacy-queue-mode.enabled=false
    root.queues=a,b,off
    root.a.capacity=[memory=384Gi,vcores=32]
    root.a.maximum-capacity=[memory=87.5%,vcores=0]
    root.b.capacity=[memory=128Gi,vcores=96]
    root.b.maximum-capacity=0
    root.off.capacity=0
    root.off.maximum-capacity=0";

fn xml(settings: &str) -> String {
    let calculator =
        "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
    // First, so that the settings can override it.
    capacity_xml([calculator].into_iter().chain(settings.lines()))
}

/// By a queue's path, its minimum and its maximum on the unlabelled nodes, in megabytes and cores.
type Capacities = BTreeMap<String, [[f64; 2]; 2]>;

/// Once the one node has registered. It asks for XML, as the JSON of this page may not parse.
async fn in_yarn(site: &Site) -> Capacities {
    let rm = site.start(&["resourcemanager"]).await;
    let _node = site.start_node().await;
    let client = crate::support::client().build().unwrap();
    eventually("the node to be counted", async || {
        let request = client.get(format!("{}/ws/v1/cluster/scheduler", rm.url));
        let response = request.header("accept", "application/xml").send().await;
        let page = response.unwrap().text().await.unwrap();
        let page = Document::parse(&page).unwrap();
        let all: Capacities = page.descendants().filter_map(effective).collect();
        let counted = all["root"][0][0] > 0.0;
        counted.then_some(all).ok_or("an empty cluster".to_owned())
    })
    .await
}

fn effective(queue: Node) -> Option<(String, [[f64; 2]; 2])> {
    fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
        node.children().find(|child| child.has_tag_name(name))
    }
    let path = child(queue, "queuePath")?.text()?;
    let mut partitions = child(queue, "capacities")?.children();
    let unlabelled = partitions.find(|p| child(*p, "partitionName").unwrap().text().is_none())?;
    let bounds = ["effectiveMinResource", "effectiveMaxResource"].map(|bound| {
        let amounts = child(unlabelled, bound).unwrap();
        ["memory", "vCores"]
            .map(|name| child(amounts, name).unwrap().text().unwrap().parse().unwrap())
    });
    Some((path.to_owned(), bounds))
}

fn ours(amounts: &Value) -> [f64; 2] {
    [("memory", 1 << 20), ("cpu", 1000)].map(|(resource, unit)| {
        let text = amounts[resource].as_str().unwrap_or("0");
        let amount = Unit::of(resource).parse(text, Rounding::Down).unwrap();
        amount as f64 / f64::from(unit)
    })
}

/// The Queues go through a real API server and the operator. YARN rounds to whole megabytes and
/// cores, where laycan has bytes and millicores, so the two may differ by less than one of those.
async fn assert_same_capacities(file: &str, queues: usize) {
    let site = Site::new("3.4.1")
        .set("yarn.nodemanager.resource.memory-mb", &(GIBIBYTES * 1024).to_string())
        .set("yarn.nodemanager.resource.cpu-vcores", &CORES.to_string())
        .capacity_scheduler(file);
    let yarn = in_yarn(&site).await;
    assert_eq!(yarn.len(), queues);

    let path = site.path("imported.xml");
    std::fs::write(&path, file).unwrap();
    let capacity = format!("--capacity=cpu={CORES},memory={GIBIBYTES}Gi");
    let import = std::process::Command::new(LAYCAN).args(["import", &path, &capacity]).output();
    let cluster = Cluster::local().await;
    let _operator = cluster.start_operator(&[]).await;
    cluster.apply(printed(import).unwrap()).await;
    let imported = cluster.list(QUEUE).await;

    for (path, bounds) in yarn {
        let is_it = |queue: &&Value| {
            let annotations = &queue["metadata"]["annotations"];
            annotations["laycan.dev/yarn-path"] == path
                && annotations["laycan.dev/yarn-label"].is_null()
        };
        let name = name_of(imported.iter().find(is_it).unwrap());
        // A queue has another share until the operator has seen all of its siblings.
        let agrees = |queue: &Value| {
            let found = ["guaranteed", "maximum"].map(|field| ours(&queue["status"][field]));
            let mut pairs = found.as_flattened().iter().zip(bounds.as_flattened());
            is_current(queue) && pairs.all(|(ours, theirs)| (ours - theirs).abs() < 1.0)
        };
        let what = format!("YARN's {bounds:?}");
        cluster.wait_for(QUEUE, name, &what, agrees).await;
    }
}

#[tokio::test]
async fn the_example_has_the_same_capacities_as_in_yarn() {
    let file = include_str!("../../../examples/yarn/capacity-scheduler.xml");
    // YARN reports no effective minimum for this queue while it is reservable.
    assert_same_capacities(&file.replace("deep_learning.reservable", "deep_learning.unused"), 8)
        .await;
}

#[tokio::test]
async fn a_legacy_file_has_the_same_capacities_as_in_yarn() {
    assert_same_capacities(&xml(LEGACY), 8).await;
}

#[tokio::test]
async fn an_oversubscribed_file_has_the_same_capacities_as_in_yarn() {
    assert_same_capacities(&xml(OVERSUBSCRIBED), 4).await;
}
