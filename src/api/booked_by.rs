//! Who made a Reservation or a workload.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::engine::Name;

/// The webhook writes it, and an admission policy keeps tenants from giving it another's name.
pub const BOOKED_BY_ANNOTATION: &str = "laycan.dev/booked-by";
/// In characters. A name is copied into every record of usage.
const LONGEST_NAME: usize = 256;

/// Empty if it is not known.
pub fn booked_by(metadata: &ObjectMeta) -> Name {
    let name = metadata.annotations.as_ref().and_then(|all| all.get(BOOKED_BY_ANNOTATION));
    name.map_or_else(Name::default, |name| {
        name.chars().take(LONGEST_NAME).collect::<String>().into()
    })
}
