//! Help, completion, and life as a kubectl plugin.

use std::process::Command;

use crate::support::{NOW, command, laycan, simulate};

#[test]
fn the_page_is_refused_any_address_but_loopback() {
    let ran = laycan(&["ui", "--listen", ":8642"], "");
    assert!(ran.code == 2 && ran.stderr.contains("only on loopback"), "{ran:?}");
}

#[test]
fn a_slip_is_named_before_any_cluster_is_needed() {
    for (flags, complaint) in [
        ("--gpus 1 --for 12", "--for \"12\": expected a duration"),
        ("--gpus 1 --for 1h --at noonish", "--at \"noonish\": not a time"),
        ("--for 1h --resource gpu", "expected NAME=AMOUNT"),
        ("--for 1h --cpu 1 --resource cpu=2", "cpu is asked for twice"),
        ("--gpus 1 --for 1h --time-zone Mars", "IANA time zone"),
    ] {
        for command in ["fit", "book"] {
            let words = format!("--kubeconfig absent {command} -q research {flags}");
            let ran = laycan(&words.split(' ').collect::<Vec<_>>(), "");
            assert!(ran.code != 0 && ran.stderr.contains(complaint), "{ran:?}");
        }
    }
}

#[test]
fn a_reader_that_has_gone_changes_no_exit_code() {
    let pool = |cpu: u32| {
        format!(
            "{{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {{name: pool}},
              spec: {{capacity: {{cpu: {cpu}}}}}}}"
        )
    };
    let booking = "{apiVersion: laycan.dev/v1alpha1, kind: Reservation, metadata: {name: job},
        spec: {queueName: pool, requests: [{name: a, resources: {cpu: 2}, duration: 1h}]}}";
    let dump = simulate(format!("---\n{}\n---\n{booking}", pool(2)), NOW).0;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("---\n{dump}\n---\n{}", pool(1))).unwrap();
    let shrunk = file.path().to_str().unwrap();
    for (args, code) in [
        (&["crds"][..], 0),
        (&["import", "examples/yarn/capacity-scheduler.xml", "--node-selector", ""], 0),
        (&["simulate", "-f", "absent.yaml"], 1),
        (&["simulate", "-f", shrunk, "--now", NOW, "--fail-on-risk"], 3),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let status = command(args).stdout(closed.try_clone().unwrap()).stderr(closed).status();
        assert_eq!(status.unwrap().code(), Some(code), "{args:?}");
    }
}

#[test]
fn bash_completes_flags() {
    let script = laycan(&["completion", "bash"], "").stdout
        + "COMP_WORDS=(laycan fit --gp); COMP_CWORD=2; _laycan laycan --gp fit; echo $COMPREPLY";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let output = Command::new("bash").arg(file.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--gpus\n");
}

#[test]
fn the_plugin_is_linked_over_nothing_else() {
    let dir = tempfile::tempdir().unwrap();
    let install = || laycan(&["install-plugin", "--dir", dir.path().to_str().unwrap()], "");
    let run = |program: &str, args: &[&str]| {
        let output = Command::new(dir.path().join(program)).args(args).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!((install().code, install().code), (0, 0));
    assert!(run("kubectl-laycan", &["fit", "-h"]).contains("Usage: kubectl laycan fit"));
    assert_eq!(run("kubectl_complete-laycan", &["ti"]), "timeline\n");
    assert_eq!(run("kubectl_complete-laycan", &["fit", "--gp"]), "--gpus\n");

    let plugin = dir.path().join("kubectl-laycan");
    std::fs::remove_file(&plugin).unwrap();
    std::fs::write(&plugin, "another").unwrap();
    assert!(install().stderr.contains("is already there"));
    assert_eq!(std::fs::read_to_string(plugin).unwrap(), "another");
}
