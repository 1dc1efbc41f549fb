//! Writing the Reservations of one namespace, as the user.

use anyhow::{bail, ensure};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch, Preconditions},
};
use serde_json::{Value, json};

use crate::{
    api::{
        Lenient, Reservation, ReservationSpec,
        names::{is_dns_label, is_domain},
    },
    client::{
        errors::explain_api_error,
        wait::Timeout,
        write::{ATTEMPTS, patch_params, post_params},
    },
};

/// Besides the durations. Others are left alone, so that those of a later version survive.
const EDITED_FIELDS: [&str; 7] = [
    "start",
    "earliestStart",
    "deadline",
    "timePreference",
    "startEarly",
    "releaseFrom",
    "recurrence/except",
];

/// What becomes of a request that is refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfRefused {
    Wait,
    Withdraw,
}

pub(crate) struct Editor {
    api: Api<Lenient<Reservation>>,
    timeout: Timeout,
    /// If set, another Reservation of the same name is left alone.
    uid: Option<String>,
}

impl Editor {
    pub fn new(client: Client, namespace: &str, timeout: Timeout) -> anyhow::Result<Self> {
        ensure!(is_dns_label(namespace), "{namespace:?} is not the name of a namespace");
        Ok(Self { api: Api::namespaced(client, namespace), timeout, uid: None })
    }

    pub fn only_of(self, uid: String) -> Self {
        Self { uid: Some(uid), ..self }
    }

    pub(super) async fn get(&self, name: &str) -> anyhow::Result<Reservation> {
        ensure!(
            is_domain(name),
            "{name:?} is not the name of a Reservation; `laycan list` shows them"
        );
        let found = self.api.get(name).await.map_err(explain_api_error)?.into_result()?;
        ensure!(
            self.uid.is_none() || self.uid == found.uid(),
            "{name} has been replaced by another of that name"
        );
        Ok(found)
    }

    pub(super) async fn create(&self, manifest: Value) -> anyhow::Result<Reservation> {
        let created = self.api.create(&post_params(), &serde_json::from_value(manifest)?).await;
        Ok(created.map_err(explain_api_error)?.into_result()?)
    }

    /// False if it has changed since it was `found`.
    pub(super) async fn delete(&self, found: &Reservation) -> anyhow::Result<bool> {
        let unchanged =
            Preconditions { uid: found.uid(), resource_version: found.resource_version() };
        match self
            .api
            .delete(&found.name_any(), &DeleteParams::default().preconditions(unchanged))
            .await
        {
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
            outcome => outcome.map(|_| true).map_err(explain_api_error),
        }
    }

    /// Sets the times and durations that `change` gives, provided that the object is still as it saw it.
    pub(super) async fn edit(
        &self,
        name: &str,
        mut change: impl FnMut(&Reservation) -> anyhow::Result<ReservationSpec>,
    ) -> anyhow::Result<Reservation> {
        for _ in 0..ATTEMPTS {
            let found = self.get(name).await?;
            let patch = Patch::<()>::Json(patch(&found, &change(&found)?)?);
            match self.api.patch(name, &patch_params(), &patch).await {
                Err(kube::Error::Api(status)) if status.code == 409 => {}
                outcome => return Ok(outcome.map_err(explain_api_error)?.into_result()?),
            }
        }
        bail!("{name} keeps changing; try again")
    }

    /// `written`, once the operator has answered that spec.
    pub(super) async fn decided(&self, written: Reservation) -> anyhow::Result<Reservation> {
        self.timeout.decided(&self.api, written).await
    }

    /// Waits until `written` is `done`.
    pub(super) async fn wait(
        &self,
        written: &Reservation,
        done: impl Fn(&Reservation) -> bool,
    ) -> anyhow::Result<Reservation> {
        let namespace = written.namespace().unwrap_or_default();
        let see = format!("laycan describe {} -n {namespace}", written.name_any());
        self.timeout.poll(&self.api, written, &see, |found| Ok(Some(found).filter(&done))).await
    }
}

fn patch(found: &Reservation, spec: &ReservationSpec) -> serde_json::Result<json_patch::Patch> {
    let (old, new) = (json!(found), json!({"spec": spec}));
    let durations = (0..found.spec.requests.len()).map(|n| format!("requests/{n}/duration"));
    let steps =
        (EDITED_FIELDS.map(String::from).into_iter().chain(durations)).filter_map(|field| {
            let path = format!("/spec/{field}");
            match new.pointer(&path) {
                value if value == old.pointer(&path) => None,
                Some(value) => Some(json!({"op": "add", "path": path, "value": value})),
                None => Some(json!({"op": "remove", "path": path})),
            }
        });
    let version = &found.metadata.resource_version;
    let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version});
    serde_json::from_value(steps.chain([guard]).collect())
}
