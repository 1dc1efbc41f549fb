//! Positions in one root's snapshot, as types that cannot be mixed up.

macro_rules! index_types {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) struct $name(usize);

        impl From<usize> for $name {
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$name> for usize {
            fn from(index: $name) -> Self {
                index.0
            }
        }
    )*};
}

index_types!(BookingIx, GangIx, NodeIx, PodIx, QueueIx, ResourceIx, WorkloadIx);

impl QueueIx {
    pub const ROOT: Self = Self(0);
}
