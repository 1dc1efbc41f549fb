//! The resources that are counted under one root, which give [`Amounts`] their meaning.

use std::{collections::BTreeSet, ops::Index};

use typed_index_collections::TiVec;

use super::{amounts::Amounts, ids::ResourceIx};
use crate::{
    engine::{Amount, Name, Resources},
    model::POD_SLOTS,
};

pub(super) struct ResourceNames(TiVec<ResourceIx, Name>);

impl ResourceNames {
    pub fn new(names: BTreeSet<&Name>) -> Self {
        Self(names.into_iter().cloned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (ResourceIx, &Name)> {
        self.0.iter_enumerated()
    }

    pub fn contains(&self, name: &Name) -> bool {
        self.0.contains(name)
    }

    pub fn amounts_from(&self, amount: impl Fn(&Name) -> i128) -> Amounts {
        self.0.iter().map(amount).collect()
    }

    pub fn zero(&self) -> Amounts {
        self.amounts_from(|_| 0)
    }

    /// Leaves out what is not counted here.
    pub fn amounts(&self, resources: &Resources) -> Amounts {
        self.amounts_from(|name| resources.get(name).into())
    }

    /// For users to read, and so without pod slots, which they do not ask for.
    pub fn resources(&self, amounts: &Amounts) -> Resources {
        self.iter()
            .filter(|(resource, name)| amounts[*resource] > 0 && name.as_ref() != POD_SLOTS)
            .map(|(resource, name)| {
                (name.clone(), Amount::try_from(amounts[resource]).unwrap_or(Amount::MAX))
            })
            .collect()
    }
}

impl Index<ResourceIx> for ResourceNames {
    type Output = Name;

    fn index(&self, resource: ResourceIx) -> &Name {
        &self.0[resource]
    }
}
