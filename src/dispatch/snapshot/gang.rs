//! The gangs that have been released.

use std::collections::HashMap;

use typed_index_collections::TiVec;

use super::pod::Pod;
use crate::{
    dispatch::ids::{GangIx, PodIx},
    engine::Name,
    model::{Uid, gang::GangRequest},
};

pub(in crate::dispatch) struct Gang<'a> {
    /// What the release records of its members say.
    pub id: &'a Uid,
    pub namespace: &'a Name,
    /// `None` if its members no longer ask for a gang. They are still evicted together.
    pub request: Option<&'a GangRequest>,
    /// The live ones.
    pub pods: Vec<PodIx>,
}

impl Gang<'_> {
    pub fn missing(&self) -> usize {
        self.request.map_or(0, |request| (request.size as usize).saturating_sub(self.pods.len()))
    }
}

/// The pods of a workload are in none: they go with their workload.
pub(super) fn gangs<'a>(pods: &TiVec<PodIx, Pod<'a>>) -> TiVec<GangIx, Gang<'a>> {
    let mut gangs = TiVec::<GangIx, Gang<'a>>::new();
    let (mut by_id, mut unrecorded) = (HashMap::new(), Vec::new());
    for (index, pod) in pods.iter_enumerated() {
        if !pod.is_live() || pod.workload.is_some() {
            continue;
        }
        let namespace = &pod.info.id.namespace;
        let request = pod.info.gang.as_ref().ok().and_then(Option::as_ref);
        if let Some(id) = pod.record.and_then(|record| record.gang.as_ref()) {
            let new = || gangs.push_and_get_key(Gang { id, namespace, request, pods: Vec::new() });
            let gang = *by_id.entry((namespace, id)).or_insert_with(new);
            gangs[gang].pods.push(index);
        } else if let Some(request) = request {
            unrecorded.push((index, namespace, request));
        }
    }

    // Pods that were released as booked have no gang on record, and may be borrowers by now.
    let mut incomplete = HashMap::<_, Vec<GangIx>>::new();
    for (index, gang) in gangs.iter_enumerated().filter(|(_, gang)| gang.missing() > 0) {
        incomplete.entry((gang.namespace, gang.request)).or_default().push(index);
    }
    for (pod, namespace, request) in unrecorded {
        let (id, request) = (&pods[pod].info.id.uid, Some(request));
        let incomplete = incomplete.entry((namespace, request)).or_default();
        let new = || gangs.push_and_get_key(Gang { id, namespace, request, pods: Vec::new() });
        let gang = incomplete.pop().unwrap_or_else(new);
        gangs[gang].pods.push(pod);
        if gangs[gang].missing() > 0 {
            incomplete.push(gang);
        }
    }
    gangs
}
