//! The queues in the order, and with the lines, of a drawing of their tree.

use std::collections::{BTreeMap, BTreeSet};

/// A queue's place in a drawing of the tree.
pub(crate) struct TreeRow<'a> {
    pub name: &'a str,
    /// What stands before its name.
    pub lead: String,
    /// What stands there on its further lines.
    pub below: String,
}

/// Parents before their children. Queues with no way to a root come last, as if they were roots.
pub(crate) fn tree<'a>(parents: &BTreeMap<&'a str, Option<&'a str>>) -> Vec<TreeRow<'a>> {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for (name, parent) in parents {
        children.entry(*parent).or_default().push(*name);
    }
    let roots = children.get(&None).into_iter().flatten();
    let (mut rows, mut seen) = (Vec::new(), BTreeSet::new());
    for root in roots.chain(parents.keys()) {
        let mut stack = vec![(*root, String::new(), String::new())];
        while let Some((name, lead, indent)) = stack.pop() {
            if !seen.insert(name) {
                continue;
            }
            let own = children.get(&Some(name)).map_or(&[][..], Vec::as_slice);
            for (index, child) in own.iter().rev().enumerate() {
                let (fork, rail) = if index == 0 { ("└─", "  ") } else { ("├─", "│ ") };
                stack.push((child, format!("{indent}{fork}"), format!("{indent}{rail}")));
            }
            let below = indent + if own.is_empty() { "" } else { "│" };
            rows.push(TreeRow { name, lead, below });
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_queue_is_drawn_once() {
        let parents = BTreeMap::from([
            ("pool", None),
            ("a", Some("pool")),
            ("a1", Some("a")),
            ("b", Some("pool")),
            ("orphan", Some("gone")),
            ("x", Some("y")),
            ("y", Some("x")),
        ]);
        let drawn: Vec<_> = (tree(&parents).into_iter().map(|it| it.lead + it.name)).collect();
        assert_eq!(drawn, ["pool", "├─a", "│ └─a1", "└─b", "orphan", "x", "└─y"]);
    }
}
