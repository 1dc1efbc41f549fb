//! The chart's admission policies for workloads, as kubectl shows them.

use serde_json::{Value, json};

use super::{
    chart::{self, MORE_KINDS, POLICIES},
    manifests::*,
};
use crate::harness::*;

const POLICY: Kind =
    Kind::cluster("admissionregistration.k8s.io/v1", "validatingadmissionpolicies");

const JOB_PODS: &str = "/spec/template";
const CRON_JOBS: &str = "/spec/jobTemplate";
const CRON_PODS: &str = "/spec/jobTemplate/spec/template";
const SET_DRIVER_PODS: &str = "/spec/replicatedJobs/0/template/spec/template";
const SET_WORKER_JOBS: &str = "/spec/replicatedJobs/1/template";
const SET_WORKER_PODS: &str = "/spec/replicatedJobs/1/template/spec/template";
const TORCH_WORKERS: &str = "/spec/pytorchReplicaSpecs/Worker/template";
const RAY_WORKERS: &str = "/spec/rayClusterSpec/workerGroupSpecs/0/template";

/// May write every kind of workload, but no Reservation.
const RUNNER: &str = "runner";
/// May also create Reservations, in the namespace `default`.
const BOOKER: &str = "booker";
const CRON_CONTROLLER: &str = "system:serviceaccount:kube-system:cronjob-controller";

async fn add_users(cluster: &Cluster) {
    let groups = ["batch", "jobset.x-k8s.io", "kubeflow.org", "ray.io", "example.com"];
    cluster
        .apply(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": "run"},
            "rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}],
        }))
        .await;
    for command in [
        "create clusterrolebinding run --clusterrole=run --user=runner --user=booker",
        "create rolebinding book --clusterrole=laycan-edit --user=booker",
        "create namespace other",
    ] {
        cluster.kubectl(&command.split(' ').collect::<Vec<_>>()).await;
    }
}

/// What the API server would say to `user`, who creates `object`.
async fn create_as(cluster: &Cluster, user: &str, object: &Value) -> Result<String, String> {
    let create = ["create", "--dry-run=server", "--validate=false", "--as", user, "-f", "-"];
    cluster.try_kubectl(&create, &object.to_string()).await
}

/// The same for a merge patch of `target`, which is `KIND/NAME`.
async fn patch_as(
    cluster: &Cluster,
    user: &str,
    target: &str,
    patch: &Value,
) -> Result<String, String> {
    let patch = patch.to_string();
    let args = ["patch", target, "--dry-run=server", "--type=merge", "--as", user, "-p", &patch];
    cluster.try_kubectl(&args, "").await
}

fn is_refused(outcome: &Result<String, String>) -> bool {
    let lack = "lacks the permission to create reservations.laycan.dev in the namespace";
    outcome.as_ref().is_err_and(|complaint| complaint.contains(lack))
}

async fn wait_until_refused(cluster: &Cluster, object: &Value) {
    eventually("the policy to apply", async || {
        let outcome = create_as(cluster, RUNNER, object).await;
        is_refused(&outcome).then_some(()).ok_or(format!("{outcome:?}"))
    })
    .await;
}

fn booking(object: Value) -> Value {
    object.label("", "book", "pool")
}

/// `kubectl apply` must succeed. Gives the warnings that it prints.
async fn warnings(cluster: &Cluster, object: &Value) -> Vec<String> {
    let apply =
        ["apply", "--dry-run=server", "--validate=false", "--warnings-as-errors", "-f", "-"];
    let Err(complaint) = cluster.try_kubectl(&apply, &object.to_string()).await else {
        return Vec::new();
    };
    let only_warned =
        complaint.contains("warning received") || complaint.contains("warnings received");
    assert!(only_warned, "{complaint}\n{object}");
    complaint.lines().filter(|line| line.starts_with("Warning:")).map(str::to_owned).collect()
}

async fn wait_until_warned(cluster: &Cluster, object: &Value) {
    eventually("a warning", async || warnings(cluster, object).await.pop().ok_or("none".into()))
        .await;
}

/// The cases share one control plane, because the CRDs are slow to install.
#[tokio::test]
async fn the_policies_refuse_those_who_may_not_book_and_warn_of_mistakes() {
    let cluster = Cluster::scheduled().await;
    cluster.install_crds_of(PROJECTS).await;
    add_users(&cluster).await;
    cluster.wait_for_service_account().await;
    // An expression that cannot be evaluated then gives a warning, where it would give none.
    let mut policies = chart::render(&[], POLICIES).await;
    for policy in &mut policies {
        if policy["kind"] == POLICIES[0] {
            policy["spec"]["failurePolicy"] = json!("Fail");
        }
    }
    chart::apply(&cluster, policies).await;
    wait_until_refused(&cluster, &booking(job())).await;
    wait_until_warned(&cluster, &job().label("", "typo", "x")).await;

    for name in ["laycan-book", "laycan-hints"] {
        let policy = cluster.wait_for(POLICY, name, "type-checked", is_current).await;
        assert_eq!(policy["status"]["typeChecking"], json!({}), "{name}");
    }
    // It would delete the objects whose owners are made up.
    cluster.crash("kube-controller-manager").await;

    only_a_booker_creates_what_books(&cluster).await;
    only_a_booker_changes_a_booking(&cluster).await;
    correct_manifests_get_no_warning(&cluster).await;
    each_mistake_gets_its_warning(&cluster).await;
}

async fn only_a_booker_creates_what_books(cluster: &Cluster) {
    let mut co_owned = booking(job()).owned_by("jobset.x-k8s.io/v1alpha2", "JobSet");
    co_owned["metadata"]["ownerReferences"][0]["controller"] = json!(false);
    let from_cron_job = booking(job()).owned_by("batch/v1", "CronJob");
    let books = [job(), job_set(), pytorch_job(), mpi_job(), ray_job()].map(booking);
    for object in books.into_iter().chain([
        cron_job().label(CRON_JOBS, "book", "pool"),
        cron_job().label(CRON_JOBS, "book", "pool").owned_by("batch/v1", "Job"),
        // A Job with no labels is given those of its template.
        job().label(JOB_PODS, "book", "pool"),
        cron_job().label(CRON_PODS, "book", "pool"),
        from_cron_job.clone(),
        booking(job()).owned_by("example.com/v1", "JobSet"),
        co_owned,
    ]) {
        let outcome = create_as(cluster, RUNNER, &object).await;
        assert!(is_refused(&outcome), "{outcome:?}\n{object}");
        create_as(cluster, BOOKER, &object).await.unwrap();
    }

    let mut elsewhere = booking(job());
    elsewhere["metadata"]["namespace"] = json!("other");
    let complaint = create_as(cluster, BOOKER, &elsewhere).await.unwrap_err();
    let lack =
        "booker lacks the permission to create reservations.laycan.dev in the namespace other";
    assert!(complaint.contains(lack), "{complaint}");

    create_as(cluster, CRON_CONTROLLER, &from_cron_job).await.unwrap();
    for object in [
        job(),
        job_set(),
        cron_job(),
        booking(cron_job()),
        job().label(JOB_PODS, "queue", "pool").annotate("", "duration", "1h"),
        booking(job()).owned_by("jobset.x-k8s.io/v1alpha2", "JobSet"),
    ] {
        create_as(cluster, RUNNER, &object).await.unwrap();
    }
}

async fn only_a_booker_changes_a_booking(cluster: &Cluster) {
    cluster.create(JOB, job().named("plain")).await;
    cluster.create(JOB, booking(job()).annotate("", "duration", "1h").named("booked")).await;
    let child = booking(job()).owned_by("jobset.x-k8s.io/v1alpha2", "JobSet");
    cluster.create(JOB, child.named("child")).await;
    cluster.apply(cron_job().named("plain")).await;
    cluster.apply(cron_job().label(CRON_JOBS, "book", "pool").named("booked")).await;

    let label = |key: &str, value: Value| json!({"metadata": {"labels": {key: value}}});
    let annotation = |key: &str, value: Value| json!({"metadata": {"annotations": {key: value}}});
    let in_jobs = |patch: Value| json!({"spec": {"jobTemplate": patch}});
    for (target, patch) in [
        ("job/plain", label("laycan.dev/book", json!("pool"))),
        ("job/booked", label("laycan.dev/book", json!("another"))),
        ("job/booked", annotation("laycan.dev/duration", json!("9h"))),
        ("job/booked", annotation("laycan.dev/duration", Value::Null)),
        ("job/booked", annotation("laycan.dev/priority", json!("9"))),
        ("job/child", json!({"metadata": {"ownerReferences": null}})),
        ("cronjob/plain", in_jobs(label("laycan.dev/book", json!("pool")))),
        ("cronjob/booked", in_jobs(annotation("laycan.dev/duration", json!("9h")))),
    ] {
        let outcome = patch_as(cluster, RUNNER, target, &patch).await;
        assert!(is_refused(&outcome), "{target} {patch}: {outcome:?}");
        patch_as(cluster, BOOKER, target, &patch).await.unwrap();
    }
    for (target, patch) in [
        ("job/plain", annotation("laycan.dev/duration", json!("9h"))),
        ("job/booked", label("laycan.dev/book", Value::Null)),
        ("job/booked", label("team", json!("a"))),
        ("job/booked", json!({"metadata": {"finalizers": ["example.com/keep"]}})),
        ("job/booked", json!({"spec": {"suspend": true}})),
        ("job/child", label("laycan.dev/book", json!("another"))),
        ("cronjob/booked", json!({"spec": {"suspend": true}})),
    ] {
        let outcome = patch_as(cluster, RUNNER, target, &patch).await;
        assert!(outcome.is_ok(), "{target} {patch}: {outcome:?}");
    }
    let promise = annotation("laycan.dev/promised-start", json!(tomorrow()));
    patch_as(cluster, OPERATOR_ACCOUNT, "job/booked", &promise).await.unwrap();
}

async fn correct_manifests_get_no_warning(cluster: &Cluster) {
    let mut every_annotation = booking(job());
    for key in
        "duration start earliest-start deadline priority at-end restartable promised-start state"
            .split(' ')
    {
        every_annotation = every_annotation.annotate("", key, "x");
    }
    let mut another_domain = job();
    another_domain["metadata"]["labels"] = json!({"team.laycan.dev/x": "y", "app": "z"});
    let books = [job_set(), pytorch_job(), mpi_job(), ray_job()].map(booking);
    for object in books.into_iter().chain([
        job(),
        pod(),
        cron_job(),
        another_domain,
        every_annotation.label(JOB_PODS, "reservation", "job-train-1"),
        job().label(JOB_PODS, "queue", "pool").annotate(JOB_PODS, "gang-size", "4"),
        job().label(JOB_PODS, "book", "pool"),
        cron_job().label(CRON_JOBS, "book", "pool").annotate(CRON_JOBS, "duration", "1h"),
        cron_job().label(CRON_PODS, "reservation", "nightly"),
        job_set().label(SET_WORKER_JOBS, "queue", "pool").label(SET_WORKER_PODS, "queue", "pool"),
        pytorch_job().label(TORCH_WORKERS, "reservation", "train"),
        server("Deployment").label("", "queue", "pool").label(JOB_PODS, "queue", "pool"),
        pod().label("", "queue", "pool").label("", "gang", "a").annotate("", "gang-size", "2"),
    ]) {
        assert_eq!(warnings(cluster, &object).await, [""; 0], "{object}");
    }
}

async fn each_mistake_gets_its_warning(cluster: &Cluster) {
    const ON_PODS: &str = "counts only on pods";
    const ON_ITSELF: &str = "laycan.dev/book does nothing here: put it in metadata.labels";
    const ON_JOBS: &str = "laycan.dev/book does nothing here: put it in spec.jobTemplate.metadata";
    let mut labelled_job = job();
    labelled_job["metadata"]["labels"] = json!({"app": "train"});
    let mut lasting_ray_job = booking(ray_job());
    lasting_ray_job["spec"]["shutdownAfterJobFinishes"] = json!(false);
    for (object, warning) in [
        (
            job().label("", "queue", "pool"),
            "laycan.dev/queue counts only on pods: put it in each pod template of this Job",
        ),
        (job().label("", "reservation", "train"), "laycan.dev/reservation counts only on pods"),
        (job().annotate("", "gang-size", "4"), "laycan.dev/gang-size counts only on pods"),
        (job_set().label("", "queue", "pool").label(SET_DRIVER_PODS, "queue", "pool"), ON_PODS),
        (job_set().label(SET_WORKER_JOBS, "queue", "pool"), ON_PODS),
        (cron_job().label(CRON_JOBS, "queue", "pool"), ON_PODS),
        (mpi_job().label("", "queue", "pool"), ON_PODS),
        (server("StatefulSet").label("", "queue", "pool"), ON_PODS),
        (labelled_job.label(JOB_PODS, "book", "pool"), ON_ITSELF),
        (job_set().label(SET_WORKER_JOBS, "book", "pool"), ON_ITSELF),
        (pytorch_job().label(TORCH_WORKERS, "book", "pool"), ON_ITSELF),
        (booking(cron_job()), ON_JOBS),
        (booking(server("Deployment")), "a Deployment cannot book itself"),
        (booking(pod()), "a Pod cannot book itself"),
        (job().annotate("", "book", "pool"), "laycan.dev/book must be a label"),
        (pod().annotate("", "queue", "pool"), "laycan.dev/queue must be a label"),
        (booking(job()).label("", "duration", "1h"), "laycan.dev/duration must be an annotation"),
        (
            booking(job()).annotate(JOB_PODS, "duration", "1h"),
            "laycan.dev/duration counts only beside the label",
        ),
        (
            cron_job().label(CRON_JOBS, "book", "pool").annotate("", "duration", "1h"),
            "in spec.jobTemplate.metadata",
        ),
        (
            booking(job()).annotate("", "duraton", "1h"),
            "know laycan.dev/duraton here. After laycan.dev/, the labels are book, queue",
        ),
        (job().label(JOB_PODS, "qeue", "pool"), "does not know laycan.dev/qeue here"),
        (ray_job().annotate(RAY_WORKERS, "gangsize", "2"), "the annotations are duration, start"),
        (pod().label("", "a", "x").annotate("", "b", "x"), "know laycan.dev/a, laycan.dev/b here"),
        (lasting_ray_job, "set spec.shutdownAfterJobFinishes"),
    ] {
        let warnings = warnings(cluster, &object).await;
        assert!(
            matches!(&warnings[..], [only] if only.contains(warning)),
            "{warnings:?}\n{object}"
        );
    }
}

#[tokio::test]
async fn the_policies_cover_an_added_kind_and_no_shape_makes_the_warnings_refuse() {
    let cluster = Cluster::local().await;
    cluster.apply(RENDER_CRD).await;
    cluster.wait_for_crds().await;
    add_users(&cluster).await;
    chart::apply(&cluster, chart::render(&[MORE_KINDS], POLICIES).await).await;
    wait_until_refused(&cluster, &booking(render())).await;
    wait_until_warned(&cluster, &render().label("/spec/stages/0/pod", "qeue", "pool")).await;
    create_as(&cluster, RUNNER, &booking(job()).owned_by("example.com/v1", "Render"))
        .await
        .unwrap();

    // So many that the policy runs out of its budget.
    let many = vec![json!({"pod": {}}).label("/pod", "queue", "pool"); 15_000];
    for spec in [
        Value::Null,
        json!("text"),
        json!({"stages": 7}),
        json!({"stages": [null, 1, [], {"pod": "text"}]}),
        json!({"stages": {"a": {"pod": {"metadata": {"labels": [1], "annotations": null}}}}}),
        json!({"stages": [{"pod": {"metadata": {"labels": {"laycan.dev/a\n\u{1b}b": {}}}}}]}),
        json!({"stages": many}),
    ] {
        let mut object = render();
        object["spec"] = spec;
        create_as(&cluster, RUNNER, &object).await.unwrap();
        create_as(&cluster, BOOKER, &booking(object)).await.unwrap();
    }
}

#[tokio::test]
async fn the_webhook_suspends_what_books_and_nothing_else_depends_on_it() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&["--webhook-listen=127.0.0.1:0"]).await;
    cluster.install_crds_of(&["training-operator"]).await;
    chart::install_webhooks(&cluster, &operator).await;
    let stored = async |object: &Value| {
        let text = cluster.dry_run(object).await?;
        Ok::<Value, String>(serde_json::from_str(&text).unwrap())
    };
    eventually("a Job to be suspended", async || {
        let job = stored(&booking(job())).await?;
        (job["spec"]["suspend"] == true).then_some(()).ok_or(job.to_string())
    })
    .await;
    // It has no runPolicy until the webhook adds one.
    let pytorch_job = stored(&booking(pytorch_job())).await.unwrap();
    assert_eq!(pytorch_job["spec"]["runPolicy"]["suspend"], true);

    operator.kill();
    let complaint = stored(&booking(job())).await.unwrap_err();
    assert!(complaint.contains("suspend.laycan.dev"), "{complaint}");
    let (mut suspended, mut of_the_system) = (booking(job()), booking(job()));
    suspended["spec"]["suspend"] = json!(true);
    of_the_system["metadata"]["namespace"] = json!("kube-system");
    let child = booking(job()).owned_by("jobset.x-k8s.io/v1alpha2", "JobSet");
    for object in [job(), suspended, of_the_system, child] {
        stored(&object).await.unwrap();
    }
}
