//! `laycan simulate`: what it reads, what it refuses and how it exits.

use serde_json::json;

use crate::support::{NOW, Ran, laycan, repository, simulate};

fn quickstart() -> String {
    let read = |name| {
        std::fs::read_to_string(repository(&format!("examples/quickstart/{name}.yaml"))).unwrap()
    };
    ["queues", "train", "waiter"].map(read).join("---\n")
}

fn object(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: laycan.dev/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"
    )
}

fn reservation(name: &str, spec: &str) -> String {
    object("Reservation", name, &format!("queueName: pool, {spec}"))
}

fn request(fields: &str) -> String {
    format!("requests: [{{name: w, duration: 1h, {fields}}}]")
}

fn run(manifests: &str) -> Ran {
    laycan(&["simulate", "-f", "-", "--now", NOW], manifests)
}

#[test]
fn the_quickstart_shows_a_yes_and_a_no_on_any_date() {
    for now in [NOW, "2031-06-30T23:59:59+05:45"] {
        let outcome = simulate(quickstart(), now);
        assert_eq!(outcome.status("train")["phase"], "Active");
        assert_eq!(outcome.condition("sweep", "Admitted")["reason"], "Overcommit");
        assert!(outcome.status("sweep")["earliestFit"].is_string());
    }
}

#[test]
fn the_other_examples_are_admitted_on_any_date() {
    for example in ["nightly-pipeline", "three-stages", "waves", "maintenance", "nodes"] {
        let manifests = std::fs::read(repository(&format!("examples/{example}.yaml"))).unwrap();
        for now in [NOW, "2041-03-30T23:00:00Z"] {
            let outcome = simulate(&manifests, now);
            for item in outcome.0["items"].as_array().unwrap() {
                let ready = outcome.condition(item["metadata"]["name"].as_str().unwrap(), "Ready");
                assert_eq!(ready["status"], "True", "{example} at {now}: {ready}");
            }
        }
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = quickstart();
    let expected = simulate(&clean, NOW);
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let anchored = clean
        .replacen("parentName: gpu-pool", "<<: &base {parentName: &root gpu-pool}", 1)
        .replacen("resources: {cpu: 32,", "resources: {cpu: &cores 32,", 1);
    for (variant, bytes) in [
        ("CRLF", clean.replace('\n', "\r\n").into_bytes()),
        ("byte-order mark", format!("\u{feff}{clean}").into_bytes()),
        ("UTF-16", utf16),
        ("empty documents", format!("---\n---\n# nothing\n---\n{clean}\n---\n...\n").into_bytes()),
        ("anchors", anchored.into_bytes()),
        ("nulls", clean.replace("  queueName:", "  start:\n  queueName:").into_bytes()),
    ] {
        assert_eq!(simulate(bytes, NOW), expected, "{variant}");
    }
}

#[test]
fn its_own_output_is_kept_as_it_is() {
    let first = simulate(quickstart(), NOW);
    let again = simulate(first.0.to_string(), "2027-01-04T01:00:00Z");
    assert_eq!(again.status("train"), first.status("train"));
    let yaml = laycan(&["simulate", "-f", "-", "--now", NOW, "-o", "yaml"], quickstart()).stdout;
    assert_eq!(simulate(yaml, NOW), first);
}

#[test]
fn objects_with_no_creation_time_go_in_file_order() {
    let all = request("resources: {cpu: 1}");
    let older = reservation("dated", &all)
        .replace("name: dated", "name: dated, creationTimestamp: 2020-01-01T00:00:00Z");
    let outcome = simulate(
        [
            reservation("zulu", &all),
            reservation("alpha", &all),
            older,
            object("Queue", "pool", "capacity: {cpu: 1}"),
        ]
        .concat(),
        NOW,
    );
    let starts = ["dated", "zulu", "alpha"].map(|name| outcome.status(name)["start"].clone());
    assert_eq!(starts, [0, 1, 2].map(|hour| json!(format!("2027-01-04T0{hour}:00:00Z"))));
}

#[test]
fn nodes_pods_and_namespaces_count() {
    let manifests = "
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: ml}}}
  - {apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 8}, conditions: [{type: Ready, status: 'True'}]}}
  - {apiVersion: v1, kind: Node, metadata: {name: b}, status: {allocatable: {cpu: 8}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent, namespace: kube-system, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: u}]}
    spec: {nodeName: a, containers: [{name: c, resources: {limits: {cpu: 0.5}}}]}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: ignored}}
";
    let pool =
        object("Queue", "pool", "nodeSelector: {}, namespaceSelector: {matchLabels: {team: ml}}");
    let outcome = simulate(
        [manifests, &pool, &reservation("job", &request("resources: {cpu: 7.5}"))].concat(),
        NOW,
    );
    assert_eq!(outcome.status("pool")["guaranteed"], json!({"cpu": "7500m"}));
    assert_eq!(outcome.status("job")["phase"], "Active");
}

#[test]
fn what_the_api_server_would_refuse_is_an_error_that_names_the_field() {
    let cpu = request("resources: {cpu: 1}");
    let backwards =
        format!("earliestStart: 2027-01-05T00:00:00Z, deadline: 2027-01-05T01:00:00+02:00, {cpu}");
    for (manifest, cause) in [
        (
            reservation("r", &request("resources: {memory: 10GB}")),
            "spec.requests[0].resources.memory (\"10GB\") has an unknown unit",
        ),
        (reservation("r", &request("resources: {cpu: -1}")), "resources.cpu (\"-1\") is negative"),
        (
            reservation("r", &request("resources: {cpu: true}")),
            "resources.cpu must be a number or a string",
        ),
        (
            reservation("r", &request("resources: {cpu: 1}, count: 3, gangSize: 2")),
            "gangSize must divide count",
        ),
        (reservation("r", &backwards), "deadline must be after earliestStart"),
        (
            reservation("r", &format!("start: '2027-01-05 10:00', {cpu}")),
            "spec.start (\"2027-01-05 10:00\") is not a time",
        ),
        (reservation("r", &format!("dedline: x, {cpu}")), "spec.dedline is an unknown field"),
        (reservation("r", &cpu.replace("1h", "1.5h")), "duration (\"1.5h\") is not a duration"),
        (reservation("r", "priority: 1"), "spec.requests is required"),
        (reservation("Train", &cpu), "metadata.name must be lower-case"),
        (
            object("Queue", "q", "capacity: {cpu: 50 %}"),
            "spec.capacity.cpu (\"50 %\") is not a share",
        ),
        (object("Queue", "q", "parentName: p, horizon: 1d"), "for roots only"),
        (object("Queue", "q", "state: closed"), "must be one of Open, Closed"),
        (
            object(
                "YarnCluster",
                "hadoop",
                "resourceManagers: ['http://rm'], yarnSite: {configMapName: a}",
            ),
            "spec is invalid: set exactly one of resourceManagers and yarnSite",
        ),
        (
            reservation("r", &format!("priority: 2147483648, {cpu}")),
            "spec.priority may be at most 2147483647",
        ),
        (
            object("Queue", "q", "parentName: a") + &object("Queue", "q", "parentName: b"),
            "parentName cannot be changed",
        ),
        (object("Queue", "q, labels: {a: b c}", ""), "metadata.labels.a (\"b c\") must be"),
        (object("Queue", "q", "") + "---\na: b\n  c: d", "JSON: line 8: "),
        (object("Queu", "q", ""), "kind is unknown"),
        (
            object("Queue", "q", "").replace("v1alpha1", "v1"),
            "apiVersion must be laycan.dev/v1alpha1",
        ),
        ("{apiVersion: v1, kind: Node, metadata: 7}".into(), "has no metadata.name"),
        ("just words".into(), "is not a Kubernetes object"),
        ("a: [".into(), "is not valid YAML or JSON"),
    ] {
        let ran = run(&manifest);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{manifest}");
        assert!(ran.stderr.contains(cause), "{manifest}\n{}", ran.stderr);
    }
}

#[test]
fn each_limit_of_the_schemas_holds_exactly() {
    let list = |count: usize, item: &dyn Fn(usize) -> String| {
        Vec::from_iter((0..count).map(item)).join(", ")
    };
    let window = |n| {
        format!("{{start: 2{n:03}-01-01T00:00:00Z, end: 2{n:03}-01-02T00:00:00Z, capacity: {{}}}}")
    };
    let stage = |n| format!("{{name: s{n}, duration: 1h, resources: {{cpu: 1}}}}");
    let cases: [(usize, &dyn Fn(usize) -> String); 7] = [
        (16, &|n| reservation("r", &format!("requests: [{}]", list(n, &stage)))),
        (16, &|n| {
            reservation(
                "r",
                &request(&format!("resources: {{{}}}", list(n, &|n| format!("r{n}: 1")))),
            )
        }),
        (100_000, &|n| reservation("r", &request(&format!("resources: {{cpu: 1}}, count: {n}")))),
        (32, &|n| {
            reservation(
                "r",
                &request(&format!("resources: {{cpu: '{}'}}", "0".repeat(n - 1) + "1")),
            )
        }),
        (99, &|n| reservation("r", &request(&format!("resources: {{cpu: '1e-{n}'}}")))),
        (32, &|n| object("Queue", "q", &format!("capacityWindows: [{}]", list(n, &window)))),
        (63, &|n| object("Queue", &"q".repeat(n), "")),
    ];
    for (limit, manifest) in cases {
        assert_eq!(
            [limit, limit + 1].map(|n| run(&manifest(n)).code),
            [0, 1],
            "{}",
            manifest(limit)
        );
    }
}

#[test]
fn a_change_that_endangers_a_booking_can_fail_a_check() {
    let directory = tempfile::tempdir().unwrap();
    let (dump, proposed) =
        (simulate(quickstart(), NOW).0.to_string(), directory.path().join("proposed.yaml"));
    let check = |gpus: u32, flags: &[&str]| {
        let capacity = format!("capacity: {{cpu: 256, memory: 2Ti, nvidia.com/gpu: {gpus}}}");
        std::fs::write(&proposed, object("Queue", "gpu-pool", &capacity)).unwrap();
        laycan(
            &[&["simulate", "--now", NOW, "-f", "-", "-f", proposed.to_str().unwrap()], flags]
                .concat(),
            &dump,
        )
    };
    assert_eq!([check(16, &["--fail-on-risk"]).code, check(15, &[]).code], [0, 0]);
    let failed = check(15, &["--fail-on-risk"]);
    assert_eq!(failed.code, 3);
    assert!(
        failed.stderr.starts_with("at risk: default/train: pool gpu-pool has less nvidia.com/gpu")
    );
}

#[test]
fn a_file_that_is_not_unicode_is_refused_by_name() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("latin1.yaml");
    let text = object("Queue", "q, annotations: {owner: José}", "");
    std::fs::write(&file, Vec::from_iter(text.chars().map(|c| c as u8))).unwrap();
    let ran = laycan(&["simulate", "-f", file.to_str().unwrap()], "");
    assert_eq!(ran.code, 1);
    assert!(ran.stderr.contains("latin1.yaml: it is not UTF-8 text"), "{}", ran.stderr);
}

#[test]
fn what_kubectl_drops_in_silence_gets_a_warning() {
    let (a, b) = (object("Queue", "a", ""), object("Queue", "b", ""));
    for (between, warning) in [
        ("", "line 6: \"apiVersion\" is given again"),
        ("...\n", "line 7: no --- stands before this"),
    ] {
        let ran = run(&(a.clone() + &b.replace("---\n", between)));
        assert!(ran.code == 0 && ran.stderr.contains(warning), "{ran:?}");
    }
}

#[test]
fn aliases_and_nesting_are_refused_past_a_limit() {
    let megabyte = "x".repeat(1 << 20);
    let uses = |count| vec!["*a"; count].join(", ");
    let nest = |inner: &str| format!("{}{inner}{}", "[".repeat(100), "]".repeat(100));
    let mut doubling = String::from("a0: &a0 []\n");
    for level in 1..64 {
        doubling += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    for (yaml, limit) in [
        (format!("a: &a {megabyte}\nb: [{}]", uses(10_000)), "limit of 64 MiB"),
        (format!("a: &a {{? {megabyte} : 1}}\nb: {{<<: [{}]}}", uses(10_000)), "limit of 64 MiB"),
        (format!("---\na: &a {}\nb: [{}]\n", &megabyte[..4096], uses(999)).repeat(99), "64 MiB"),
        (doubling, "limit of 64 MiB"),
        (format!("a: {}", nest(&nest(""))), "limit of 128 levels"),
        (format!("a: &a {}\nb: {}", nest(""), nest("*a")), "limit of 128 levels"),
        ("a: &a [*a]".into(), "inside its own anchor"),
    ] {
        let ran = run(&yaml);
        assert!(ran.code == 1 && ran.stderr.contains(limit), "{limit}: {ran:?}");
    }
}

/// Its values count for more than aliases may copy.
#[test]
fn a_large_file_without_aliases_is_read() {
    let padding = "0,".repeat(1_100_000);
    let large = format!("apiVersion: example.com/v1\nkind: Padding\ndata: [{padding}]\n---\n");
    assert_eq!(simulate(large + &quickstart(), NOW), simulate(quickstart(), NOW));
}
