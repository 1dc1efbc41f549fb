//! The identity of an object.

crate::engine::identifier! {
    /// An object's `metadata.uid`, which no other object has, even one that later takes its name.
    Uid
}
