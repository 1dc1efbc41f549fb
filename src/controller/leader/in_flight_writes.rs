//! The Lease's record of the writes that take capacity and may yet land.

use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;

use crate::planner::ObjectVersion;

/// Every Lease that laycan has held bears it: `namespace/name/uid/version`, one to a line.
const ANNOTATION: &str = "laycan.dev/unsettled-writes";
/// In place of a list: any write at all may be on its way.
const UNKNOWN: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InFlightWrites(String);

/// The version of a Reservation on which a write is conditional.
pub(super) struct WriteTarget {
    pub namespace: String,
    pub name: String,
    pub version: u64,
}

impl InFlightWrites {
    pub fn none() -> Self {
        Self(String::new())
    }

    pub fn unknown() -> Self {
        Self(UNKNOWN.to_owned())
    }

    /// `None` if laycan has never held the Lease.
    pub(super) fn read(lease: &Lease) -> Option<Self> {
        lease.annotations().get(ANNOTATION).cloned().map(Self)
    }

    pub(super) fn write(&self, lease: &mut Lease) {
        lease.annotations_mut().insert(ANNOTATION.to_owned(), self.0.clone());
    }

    /// `None` if it is not known what was written.
    pub(super) fn targets(&self) -> Option<Vec<WriteTarget>> {
        self.0.lines().map(parse_line).collect()
    }
}

fn parse_line(line: &str) -> Option<WriteTarget> {
    let [namespace, name, _uid, version] = line.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(WriteTarget {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        version: version.parse().ok()?,
    })
}

impl<'a> FromIterator<&'a ObjectVersion> for InFlightWrites {
    fn from_iter<I: IntoIterator<Item = &'a ObjectVersion>>(targets: I) -> Self {
        let line = |ObjectVersion { namespace, name, uid, version, .. }: &ObjectVersion| {
            format!("{}/{name}/{uid}/{version}\n", namespace.as_deref().unwrap_or_default())
        };
        Self(targets.into_iter().map(line).collect())
    }
}
