//! Who may do what. That the operator may do enough is shown by every other test, which
//! runs it under its own service account.

use crate::harness::*;

async fn assert_rights(cluster: &Cluster, user: &str, rights: &[(&str, bool)]) {
    for (request, allowed) in rights {
        assert_eq!(cluster.may(user, request).await, *allowed, "{user}: {request}");
    }
}

#[tokio::test]
async fn the_operator_has_no_more_rights_than_it_needs() {
    let cluster = Cluster::scheduled().await;
    let rights = [
        ("update reservations --subresource=status", true),
        ("get secrets -n laycan-system", true),
        ("update leases/laycan -n laycan-system", true),
        ("update leases/laycan-cluster -n kube-public", true),
        ("create leases -n kube-public", false),
        ("list leases -A", false),
        ("get secrets -n default", false),
        ("list secrets -A", false),
        ("get configmaps -n kube-system", false),
        ("update leases/another -n laycan-system", false),
        ("update leases/laycan -n kube-system", false),
        ("delete leases/laycan -n laycan-system", false),
        ("create reservations", true),
        ("patch jobs", true),
        ("patch jobs --subresource=status", true),
        ("create jobs", false),
        ("delete jobs", false),
        ("patch cronjobs", false),
        ("update queues -A", false),
        ("delete queues -A", false),
        ("create pods", false),
        ("create pods --subresource=exec", false),
        ("patch nodes -A", false),
        ("create clusterrolebindings -A", false),
    ];
    assert_rights(&cluster, OPERATOR_ACCOUNT, &rights).await;
}

#[tokio::test]
async fn the_usual_roles_reach_reservations_but_never_their_status() {
    let cluster = Cluster::scheduled().await;
    for (role, proof) in [
        ("view", "list reservations"),
        ("edit", "create reservations"),
        ("admin", "create reservations"),
    ] {
        cluster
            .kubectl(&["create", "rolebinding", role, "--clusterrole", role, "--user", role])
            .await;
        eventually("the roles to be aggregated", async || {
            cluster.may(role, proof).await.then_some(()).ok_or(format!("{role} may not {proof}"))
        })
        .await;
        let rights = [
            ("delete reservations", role != "view"),
            ("list queues -A", true),
            ("update queues -A", false),
            ("list reservations -n kube-system", false),
            ("update reservations --subresource=status", false),
            ("patch reservations --subresource=status", false),
        ];
        assert_rights(&cluster, role, &rights).await;
    }

    // Nor can a booking be brought along in a new object.
    let mut forged = gpu_reservation("forged", "pool", 8, tomorrow(), "1h");
    forged["status"] = serde_json::json!({"phase": "Admitted"});
    cluster.try_kubectl(&["create", "--as=edit", "-f", "-"], &forged.to_string()).await.unwrap();
    assert!(is_unjudged(&cluster.get(RESERVATION, "forged").await));
}
