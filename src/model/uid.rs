//! The identity of an object.

/// An object's `metadata.uid`, which no other object has, even one that later takes its name.
pub type Uid = crate::engine::Name;
