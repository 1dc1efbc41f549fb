//! `laycan import`. What a real ResourceManager makes of the same files is in tests/hadoop.

use serde_json::{Value, json};

use crate::support::{NOW, laycan, simulate};

const EXAMPLE: &str = include_str!("../../examples/yarn/capacity-scheduler.xml");
const POOL: [&str; 2] = ["--capacity", "cpu=64,memory=256Gi"];

/// Standard output and standard error, or the latter alone if it failed.
fn run(args: &[&str], input: &[u8]) -> Result<(String, String), String> {
    let ran = laycan(args, input);
    if ran.code == 0 {
        return Ok((ran.stdout, ran.stderr));
    }
    assert_eq!(ran.stdout, "");
    Err(ran.stderr)
}

/// Lines of `key=value`, the first on line 2. A key that starts with `root` gets YARN's prefix.
fn xml(settings: &str) -> String {
    let property = |line: &str| {
        let (key, value) = line.trim_start().split_once('=').unwrap();
        let prefix = if key.starts_with("root") { "yarn.scheduler.capacity." } else { "" };
        format!("<property><name>{prefix}{key}</name><value>{value}</value></property>\n")
    };
    let properties: String = settings.lines().map(property).collect();
    format!("<configuration>\n{properties}</configuration>")
}

fn try_import(file: impl AsRef<[u8]>, flags: &[&str]) -> Result<(String, String), String> {
    run(&[&["import", "-"], flags].concat(), file.as_ref())
}

/// The Queues as `simulate` gives them back, which also shows that they are valid and ready.
struct Imported {
    queues: Vec<Value>,
    report: String,
}

impl Imported {
    fn new(file: &str, flags: &[&str]) -> Self {
        let (yaml, report) = try_import(file, flags).unwrap();
        let queues = simulate(yaml, NOW).0["items"].as_array().unwrap().clone();
        for queue in &queues {
            assert!(queue["status"]["path"].is_string(), "{queue}");
        }
        Self { queues, report }
    }

    fn queue(&self, name: &str) -> &Value {
        let queue = self.queues.iter().find(|q| q["metadata"]["name"] == name);
        queue.unwrap_or_else(|| panic!("no {name} in {:?}", self.names(|_| true)))
    }

    fn spec(&self, name: &str, field: &str) -> Value {
        self.queue(name)["spec"][field].clone()
    }

    fn names(&self, keep: impl Fn(&Value) -> bool) -> Vec<&str> {
        let kept = self.queues.iter().filter(|queue| keep(queue));
        let mut names: Vec<_> = kept.map(|q| q["metadata"]["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        names
    }

    fn assert_reports(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.report.contains(part), "no {part:?} in\n{}", self.report);
        }
    }
}

fn import(settings: &str) -> Imported {
    Imported::new(&xml(settings), &POOL)
}

#[test]
fn the_example_comes_out_whole() {
    let imported = Imported::new(EXAMPLE, &POOL);
    for (name, path, cpu, memory) in [
        ("root", "root", "64", "256Gi"),
        ("production-default", "root.production.default", "8", "32Gi"),
        ("high-priority", "root.production.highPriority", "16", "64Gi"),
        ("research-default", "root.research.default", "10", "40Gi"),
        ("deep-learning", "root.research.deep_learning", "20", "80Gi"),
        ("ad-hoc", "root.adHoc", "10", "40Gi"),
    ] {
        let queue = imported.queue(name);
        assert_eq!(queue["metadata"]["annotations"]["laycan.dev/yarn-path"], path);
        assert_eq!(queue["status"]["guaranteed"], json!({"cpu": cpu, "memory": memory}));
    }
    assert_eq!(imported.spec("ad-hoc", "state"), "Closed");
    let sharing = json!({"window": "7d", "average": "25%", "peak": "75%"});
    assert_eq!(imported.spec("deep-learning", "sharing"), sharing);
}

#[test]
fn capacities_in_every_spelling() {
    for (yarn, ours) in [
        (" 12.50\n", json!({"default": "12.5%"})),
        ("5e1", json!({"default": "50%"})),
        ("50%", json!({"default": "50%"})),
        ("33.333333333333336", json!({"default": "33.333333333%"})),
        ("2.0w", json!({"default": "2w"})),
        ("-1", Value::Null),
        ("[memory-mb=4096, vcores=2.0]", json!({"memory": "4Gi", "cpu": "2"})),
        ("[memory=25%,gpu=1]", json!({"memory": "25%", "nvidia.com/gpu": "1"})),
        ("[vcores=1w,yarn.io/gpu=2w]", json!({"cpu": "1w", "nvidia.com/gpu": "2w"})),
    ] {
        let file = xml("root.queues=a\nroot.a.capacity=?").replace('?', yarn);
        assert_eq!(Imported::new(&file, &POOL).spec("a", "capacity"), ours, "{yarn}");
    }
}

#[test]
fn a_maximum_of_zero_shuts_a_queue_only_in_legacy_mode() {
    let settings = "root.queues=minus,shut,gpus
        root.minus.maximum-capacity=-1
        root.shut.capacity=100
        root.shut.maximum-capacity=0
        root.gpus.maximum-capacity=[memory=8Gi,yarn.io/gpu=0]";
    let imported = import(settings);
    assert_eq!(imported.names(|q| q["spec"]["maxCapacity"].is_object()), ["gpus", "shut"]);
    assert_eq!(imported.spec("shut", "maxCapacity"), json!({"default": "0%"}));
    assert_eq!(imported.spec("gpus", "maxCapacity"), json!({"memory": "8Gi"}));
    imported.assert_reports(&[
        "shut: its maximum is below",
        "nvidia.com/gpu has none",
        "YARN ignores it",
    ]);
    let modern = format!("{settings}\nyarn.scheduler.capacity.legacy-queue-mode.enabled=false");
    assert_eq!(import(&modern).spec("shut", "maxCapacity"), Value::Null);
}

#[test]
fn names_are_valid_unique_and_independent_of_order() {
    let long = "x".repeat(70);
    let mut top =
        ["a", "default", "root", "sls_queue_1", "ETL", "etl", "123", "no", "Équipe", "_", &long];
    let names = |top: &[&str]| {
        let imported = import(&format!("root.queues={}\nroot.a.queues=default", top.join(",")));
        imported.names(|_| true).join(" ")
    };
    let found = names(&top);
    let shapes =
        "^123 a a-default default equipe etl-H etl-H no queue-H root root-H sls-queue-1 x{56}-H$";
    let shapes = regex::Regex::new(&shapes.replace('H', "[0-9a-f]{6}")).unwrap();
    assert!(shapes.is_match(&found), "{found}");
    top.reverse();
    assert_eq!(names(&top), found);
}

#[test]
fn a_restricted_queue_is_closed_to_every_namespace() {
    let is_closed = |queue: &Value| queue["spec"]["namespaceSelector"].is_object();
    let tree = "root.queues=plain,named,nobody,public,bookers
        root.named.acl_submit_applications=ada,bob analysts
        root.nobody.acl_submit_applications=&#32;
        root.public.queues=inner
        root.public.acl_submit_applications=*
        root.bookers.acl_submit_applications=*
        root.bookers.acl_submit_reservations=${user.name}";
    let open_root = import(tree);
    assert_eq!(open_root.names(is_closed), ["bookers", "named", "nobody"]);
    open_root.assert_reports(&["in YARN an ancestor let everyone in"]);
    let file = xml(&format!("{tree}\nroot.acl_submit_applications= \nroot.named.capacity=50"));
    let closed_root = Imported::new(&file, &POOL);
    assert_eq!(closed_root.names(is_closed), ["bookers", "named", "nobody", "plain"]);
    assert!(!closed_root.report.contains("let everyone in"));

    closed_root.assert_reports(&["kubectl label namespace NAME queue.laycan.dev/named=allowed"]);
    let (queues, _) = try_import(file, &POOL).unwrap();
    for (labels, phase) in [("", "Rejected"), ("queue.laycan.dev/named: allowed", "Active")] {
        let objects = format!(
            "{queues}---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: ml, labels: {{{labels}}}}}}}\n\
             ---\n{{apiVersion: laycan.dev/v1alpha1, kind: Reservation, metadata: {{name: r, namespace: ml}}, \
             spec: {{queueName: named, requests: [{{name: a, resources: {{cpu: 1}}, duration: 1h}}]}}}}"
        );
        assert_eq!(simulate(objects, NOW).status("r")["phase"], phase);
    }
}

#[test]
fn node_labels_become_roots() {
    let file = xml("root.queues=a,b
        root.a.queues=in,out
        root.a.accessible-node-labels=gpu, big_mem
        root.a.accessible-node-labels.gpu.capacity=100
        root.a.in.accessible-node-labels.gpu.capacity=[memory=1w,vcores=2,gpu=50%]
        root.a.out.accessible-node-labels=&#32;
        root.a.out.accessible-node-labels.gpu.capacity=10
        root.b.accessible-node-labels=big_mem");
    let flags = [
        ["--node-selector", "pool=batch,zone in (a, b),!spot"],
        ["--label-key", "example.com/tier"],
        ["--label-capacity", "gpu:vcores=8,memory-mb=1024,gpu=4"],
        ["--resource", "gpu=amd.com/gpu"],
        ["--root-name", "batch"],
    ];
    let imported = Imported::new(&file, flags.as_flattened());
    let labelled =
        imported.names(|q| q["metadata"]["annotations"]["laycan.dev/yarn-label"].is_string());
    assert_eq!(
        labelled,
        ["big-mem", "big-mem-a", "big-mem-b", "big-mem-in", "gpu", "gpu-a", "gpu-in"]
    );
    let guaranteed = json!({"cpu": "2", "memory": "1Gi", "amd.com/gpu": "2"});
    assert_eq!(imported.queue("gpu-in")["status"]["guaranteed"], guaranteed);
    let selector = json!({"matchLabels": {"example.com/tier": "big_mem"}});
    assert_eq!(imported.spec("big-mem", "nodeSelector"), selector);
    let selector = json!({"matchLabels": {"pool": "batch"}, "matchExpressions": [
        {"key": "zone", "operator": "In", "values": ["a", "b"]},
        {"key": "spot", "operator": "DoesNotExist"},
        {"key": "example.com/tier", "operator": "DoesNotExist"},
    ]});
    assert_eq!(imported.spec("batch", "nodeSelector"), selector);
    imported.assert_reports(&["root.a.out.accessible-node-labels.gpu.capacity: this queue"]);
}

#[test]
fn limits_on_users_are_carried_only_where_yarn_applies_them() {
    let imported = import(
        "root.queues=booked,plain,lax
        root.booked.reservable=TRUE
        root.booked.average-capacity=1
        root.booked.reservation-window=90500
        root.plain.average-capacity=10
        root.lax.reservable=true
        root.lax.reservation-policy=org.apache.hadoop.yarn.server.resourcemanager.reservation.NoOverCommitPolicy
        root.lax.average-capacity=10",
    );
    assert_eq!(imported.names(|q| q["spec"]["sharing"].is_object()), ["booked"]);
    assert_eq!(imported.spec("booked", "sharing"), json!({"window": "1m31s", "average": "1%"}));
    imported.assert_reports(&["means 1%", "became 1m31s", "not reservable", "under NoOverCommit"]);
}

#[test]
fn exactly_the_keys_that_are_not_carried_over_are_listed() {
    let imported = import(
        "root.queues=a
        root.a.capacity=10
        root.a.capacity=100
        root.a.state=RUNNING
        root.a.user-limit-factor=2
        root.a.maximum-capacity=
        root.gone.capacity=5
        root.capacity=50
        yarn.scheduler.capacity.a.state=STOPPED
        root.a.odd&#155;2J=1
        fs.secret=hunter2",
    );
    let expected = "Imported 2 Queues.

Not carried over:
  line 3: ~root.a.capacity: overridden by line 4
  line 6: ~root.a.user-limit-factor: the nearest is spec.sharing, for each namespace
  line 7: ~root.a.maximum-capacity: empty
  line 8: ~root.gone.capacity: no list of queues declares this queue
  line 9: ~root.capacity: a root has all of its nodes
  line 10: ~a.state: YARN ignores it, as the path does not begin with root
  line 11: ~root.a.odd\\u{9b}2J: laycan has no such setting
  line 12: fs.secret: not a key of the capacity scheduler
";
    assert_eq!(imported.report, expected.replace('~', "yarn.scheduler.capacity."));
}

#[test]
fn a_leaf_in_which_yarn_starts_no_application_is_closed() {
    let imported = import(
        "root.queues=open,full,empty,elastic,users,paused
        root.open.capacity=50
        root.full.capacity=25
        root.full.maximum-applications=0
        root.empty.capacity=0
        root.elastic.capacity=0
        root.elastic.maximum-applications=100
        root.users.capacity=0
        root.users.auto-create-child-queue.enabled=true
        root.paused.capacity=25
        root.paused.max-parallel-apps=0
        root.paused.queues=below
        root.paused.below.capacity=100",
    );
    assert_eq!(imported.names(|it| it["spec"]["state"] == "Closed"), ["below", "empty", "full"]);
    imported.assert_reports(&[
        "root.full.maximum-applications: is 0",
        "root.empty: it or a queue above it has no capacity",
    ]);
}

#[test]
fn surprises_are_pointed_out() {
    let imported = import(
        "root.queues=a,b,c
        root.a.capacity=60
        root.b.capacity=60
        root.c.capacity=[memory=1024,yarn.io/fpga=1]",
    );
    imported.assert_reports(&[
        "a: scaled down with its siblings",
        "c: gets none of what its root lacks: yarn.io/fpga",
        "c: gets none of what its capacity leaves out: cpu",
        "--resource yarn.io/fpga=NAME",
    ]);
    import("root.accessible-node-labels=*").assert_reports(&["root.queues lists none"]);
}

#[test]
fn variables_come_from_the_file_and_the_command_line() {
    let file = xml("root.queues=${teams}
        teams=a,${env.MORE:-b},${env.LAST}
        root.a.capacity=${share.${tier}}
        share.gold=40
        root.b.capacity=${yarn.scheduler.capacity.root.a.capacity}");
    let imported = Imported::new(&file, &[POOL[0], POOL[1], "-Dtier=gold", "-Denv.LAST=c"]);
    assert_eq!(imported.names(|_| true), ["a", "b", "c", "root"]);
    assert_eq!(imported.spec("b", "capacity"), json!({"default": "40%"}));
}

#[test]
fn includes_are_followed_from_beside_the_file() {
    let dir = tempfile::tempdir().unwrap();
    let main = dir.path().join("main.xml");
    let import = |href: &str, fallback: &str| {
        let include = format!(
            r#"<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{href}">{fallback}</xi:include></conf"#
        );
        std::fs::write(&main, xml("root.queues=a").replace("</conf", &include)).unwrap();
        run(&["import", main.to_str().unwrap(), POOL[0], POOL[1]], b"")
    };
    std::fs::write(dir.path().join("more.xml"), xml("root.a.capacity=7\nother=1")).unwrap();
    let (yaml, report) = import("more.xml", "").unwrap();
    assert!(yaml.contains("default: 7%") && report.contains("more.xml, line 3: other"));
    assert!(import("gone.xml", "<xi:fallback/>").is_ok());
    assert!(import("gone.xml", "").unwrap_err().contains("gone.xml"));
    assert!(import("main.xml", "").unwrap_err().contains("cycle"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = EXAMPLE.replace("adHoc", "équipe");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));

    let expected = try_import(&text, &POOL).unwrap();
    for bytes in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace("UTF-8", "UTF-16").into_bytes(),
    ] {
        assert_eq!(try_import(bytes, &POOL).as_ref(), Ok(&expected));
    }
}

#[test]
fn latin_1_is_refused_with_the_name_of_its_file() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        let path = directory.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let including = |href: &str| {
        let namespace = "http://www.w3.org/2001/XInclude";
        format!(r#"<configuration><include xmlns="{namespace}" href="{href}"/></configuration>"#)
    };
    let latin1 = write("teams.xml", b"<configuration><!-- Jos\xe9 --></configuration>");
    write("middle.xml", including("teams.xml").as_bytes());
    for file in [latin1, write("main.xml", including("middle.xml").as_bytes())] {
        let error = run(&["import", &file, POOL[0], POOL[1]], b"").unwrap_err();
        assert!(error.contains("teams.xml: it is not UTF-8 text"), "{error}");
    }
}

#[test]
fn trees_may_be_ten_levels_deep() {
    let nested = |levels: usize| {
        let lists = (0..levels - 1).map(|depth| format!("root{}.queues=q", ".q".repeat(depth)));
        xml(&lists.collect::<Vec<_>>().join("\n"))
    };
    assert_eq!(Imported::new(&nested(10), &POOL).queues.len(), 10);
    assert!(try_import(nested(11), &POOL).unwrap_err().contains("limit of 10"));
}

#[test]
fn what_yarn_would_refuse_or_misread_names_its_line_and_key() {
    for (setting, cause) in [
        ("capacity=150", "not a percentage"),
        ("capacity=12,5", "is not a capacity"),
        ("capacity=[memory=10GB,vcores=1]", "unknown unit"),
        ("capacity=[gpu=1,yarn.io/gpu=2]", "nvidia.com/gpu twice"),
        ("capacity=${share}", "-D NAME=VALUE"),
        ("capacity=${yarn.scheduler.capacity.root.a.capacity}", "refers to itself"),
        ("maximum-capacity=2w", "has a weight"),
        ("state=PAUSED", "not RUNNING or STOPPED"),
        ("queues=b.c", "a dot"),
        ("reservation-window=1d", "milliseconds"),
    ] {
        let file = xml(&format!("root.queues=a\nroot.a.reservable=true\nroot.a.{setting}"));
        let error = try_import(file, &POOL).unwrap_err();
        assert!(error.contains("line 4: yarn.scheduler.capacity.root.a."), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn wrong_files_and_flags_are_refused() {
    let good = xml("root.queues=a");
    for (file, flags, cause) in [
        ("", &POOL[..], "not well-formed XML"),
        ("<allocations/>", &POOL, "fs2cs"),
        (&xml("yarn.acl.enable=true"), &POOL, "is this a capacity-scheduler.xml"),
        (&good, &[], "--capacity"),
        (&good, &["--capacity", "memory=10GB"], "unknown unit"),
        (&good, &["--capacity", "cpu=50%"], "share of nothing"),
        (&good, &["--node-selector", "a b"], "not the key of a label"),
        (&good, &["--node-selector", "", "--label-capacity", "ssd:cpu=1"], "node labels are"),
    ] {
        let error = try_import(file, flags).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_queue_with_no_key_for_a_label_is_kept_off_its_nodes() {
    let imported = import(
        "root.queues=ml,bi
        root.ml.capacity=50
        root.bi.capacity=50
        root.ml.accessible-node-labels.gpu.capacity=100",
    );
    assert_eq!(
        imported.names(|q| q["spec"]["maxCapacity"] == json!({"default": "0%"})),
        ["gpu-bi"]
    );
    imported.assert_reports(&["root.bi.accessible-node-labels.gpu.capacity: is not set"]);
}

#[test]
fn the_maximum_of_the_root_limits_its_children() {
    let imported = import("root.queues=a,b\nroot.maximum-capacity=50\nroot.a.maximum-capacity=70");
    assert_eq!(imported.spec("a", "maxCapacity"), json!({"default": "35%"}));
    assert_eq!(imported.spec("b", "maxCapacity"), json!({"default": "50%"}));
    let imported =
        import("root.queues=a\nroot.maximum-capacity=[memory=2048]\nroot.a.capacity=[memory=1024]");
    assert_eq!(imported.spec("a", "maxCapacity"), json!({"memory": "2Gi"}));
}

#[test]
fn what_yarn_would_refuse_is_imported_with_a_warning() {
    for (a, b, below, warning) in [
        ("40%", "60", "100", "the % sign"),
        ("40", "50", "100", "do not sum to 100"),
        ("40", "1w", "100", "mix percentages"),
        ("[memory=1024]", "[memory=1024]", "100", "are not absolute"),
    ] {
        let settings = format!(
            "root.queues=a,b\nroot.a.capacity={a}\nroot.b.capacity={b}\nroot.a.queues=c\nroot.a.c.capacity={below}"
        );
        import(&settings).assert_reports(&["YARN would refuse", warning]);
    }
}

#[test]
fn a_prefix_keeps_two_clusters_apart() {
    let file = xml("root.queues=default\nroot.default.accessible-node-labels=gpu");
    let imported = Imported::new(&file, &[&POOL[..], &["--prefix", "emr"]].concat());
    assert_eq!(imported.names(|_| true), ["emr-default", "emr-gpu", "emr-gpu-default", "emr-root"]);
}

#[test]
fn a_label_with_no_name_is_not_carried_over() {
    import("root.queues=a\nroot.a.capacity=100\nroot.a.accessible-node-labels..capacity=100")
        .assert_reports(&["root.a.accessible-node-labels..capacity"]);
}

#[test]
fn an_absolute_maximum_gives_none_of_what_it_leaves_out_if_yarn_counts_that() {
    let queue = "root.queues=a
        root.a.capacity=[memory=1024,vcores=1]
        root.a.maximum-capacity=[memory=8192,vcores=4]";
    assert!(import(queue).spec("a", "maxCapacity")["nvidia.com/gpu"].is_null());
    let calculator = "yarn.scheduler.capacity.resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
    let imported = import(&format!("{queue}\n{calculator}"));
    assert_eq!(imported.spec("a", "maxCapacity")["nvidia.com/gpu"], "0");
    imported.assert_reports(&["leaves out nvidia.com/gpu, so YARN gives none"]);
    let without_memory = import(&format!("{}\n{calculator}", queue.replace("memory=8192,", "")));
    assert_eq!(without_memory.spec("a", "maxCapacity"), json!({"cpu": "4"}));
}

#[test]
fn a_maximum_of_another_kind_is_kept_and_pointed_out() {
    let absolute = "[memory=1024,vcores=1]";
    for (capacity, maximum) in [("100", absolute), (absolute, "50")] {
        let imported = import(&format!(
            "root.queues=a\nroot.a.capacity={capacity}\nroot.a.maximum-capacity={maximum}"
        ));
        assert!(imported.spec("a", "maxCapacity").is_object());
        imported.assert_reports(&["Check these", "root.a.maximum-capacity: YARN ignores it, as"]);
    }
}

#[test]
fn a_variable_may_come_from_a_core_site_beside_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let main = directory.path().join("main.xml");
    std::fs::write(&main, xml("root.queues=a\nroot.a.capacity=${share}")).unwrap();
    std::fs::write(directory.path().join("core-site.xml"), xml("share=7")).unwrap();
    let (yaml, _) = run(&["import", main.to_str().unwrap(), POOL[0], POOL[1]], b"").unwrap();
    assert!(yaml.contains("default: 7%"), "{yaml}");
}
