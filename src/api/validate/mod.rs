//! The checks that the API server would make, for objects that come from a file.
//!
//! They are read from the CRDs themselves. `tests/e2e/local/agreement.yaml` holds them to what a
//! real API server does.

mod metadata;
mod schema;
mod validator;

pub(crate) use validator::Validator;
