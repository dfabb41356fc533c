//! Tree ensembles, whose kernels link the trees up on loading.

use super::ml::float_count;
use crate::ops::prelude::*;
use foldhash::HashSet;
use itertools::izip;

/// TreeEnsemble numbers its modes, and the older operators name them.
const MEMBER_MODE: i64 = 6;
const LAST_MODE: i64 = 7;
const MODES: &[&str] = &[
    "LEAF",
    "BRANCH_LEQ",
    "BRANCH_LT",
    "BRANCH_GTE",
    "BRANCH_GT",
    "BRANCH_EQ",
    "BRANCH_NEQ",
    "BRANCH_MEMBER",
];

fn list<'a>(node: &Node<'a>, name: &str) -> Checked<&'a [i64]> {
    Ok(node.ints(name)?.unwrap_or_default())
}

pub fn load_tree_ensemble(node: &Node) -> Checked<()> {
    let node_count = node.ints("nodes_featureids")?.unwrap_or_default().len() as i64;
    for (name, count) in [("tree_roots", node_count), ("leaf_targetids", node.int_or("n_targets", i64::MAX)?)]
    {
        let are_within = node.ints(name)?.unwrap_or_default().iter().all(|index| (0..count).contains(index));
        node.kernel_needs(are_within, || format!("needs each of its `{name}` to be from 0 to below {count}"));
    }
    for (name, most) in [("aggregate_function", 3), ("post_transform", 4)] {
        let value = node.int_or(name, 0)?;
        node.kernel_needs((0..=most).contains(&value), || {
            format!("needs `{name}` from 0 to {most}, but has {value}")
        });
    }
    for name in ["nodes_modes", "nodes_splits", "leaf_weights"] {
        let Some(tensor) = node.stored(name)? else { continue };
        node.standard_needs(tensor.rank() == Some(1), || format!("needs rank 1 for `{name}`"));
        let needed = if name == "nodes_modes" { Some(DType::Uint8) } else { node.tensor(0).dtype };
        if let Some((dtype, needed)) = tensor.dtype.zip(needed) {
            node.standard_needs(dtype == needed, || format!("needs {needed} for `{name}`, but has {dtype}"));
        }
    }
    // The runtime casts a float16 input to float32, and leaves the attributes as they are.
    node.kernel_lacks_dtypes(0, &[DType::Float16], "");
    if let Some(flags) = node.ints("nodes_missing_value_tracks_true")? {
        node.standard_needs(flags.len() as i64 == node_count, || {
            format!("has {node_count} splits, but {} in `nodes_missing_value_tracks_true`", flags.len())
        });
    }
    let modes = node.stored("nodes_modes")?;
    for mode in modes.as_ref().and_then(Tensor::elements).iter().flat_map(|all| all.iter()) {
        let Some(mode) = mode.size().as_int() else { continue };
        node.kernel_needs(mode <= LAST_MODE, || format!("has the unknown mode {mode} in `nodes_modes`"));
        node.kernel_needs(mode != MEMBER_MODE || node.attribute("membership_values").is_some(), || {
            "tests membership, but has no `membership_values`".into()
        });
    }
    expect_children(node)
}

/// Each split that a root leads to must lead on to a leaf or to another split.
fn expect_children(node: &Node) -> Checked<()> {
    let sides = [
        (list(node, "nodes_truenodeids")?, list(node, "nodes_trueleafs")?),
        (list(node, "nodes_falsenodeids")?, list(node, "nodes_falseleafs")?),
    ];
    let leaves = 0..list(node, "leaf_targetids")?.len() as i64;
    let (mut pending, mut met) = (list(node, "tree_roots")?.to_vec(), HashSet::default());
    while let Some(split) = pending.pop() {
        if !met.insert(split) {
            continue;
        }
        let at = usize::try_from(split).unwrap_or(usize::MAX);
        for (children, are_leaves) in sides {
            match (children.get(at), are_leaves.get(at)) {
                (Some(&child), Some(0)) if child != split => pending.push(child),
                (Some(child), Some(&is_leaf)) if is_leaf != 0 && leaves.contains(child) => {}
                _ => {
                    return fail(
                        Code::BadAttribute,
                        format!("has a tree that leads nowhere at split {split}"),
                    );
                }
            }
        }
    }
    Ok(())
}

pub fn load_classifier(node: &Node) -> Checked<()> {
    let named = node.texts("classlabels_strings")?.unwrap_or_default().len();
    let classes = named.max(list(node, "classlabels_int64s")?.len());
    let bases = float_count(node, "base_values")?;
    node.kernel_needs(bases <= classes.max(2), || format!("has {bases} `base_values` for {classes} classes"));
    expect_votes(node, &linked_nodes(node)?, "class", classes as i64)
}

pub fn load_regressor(node: &Node) -> Checked<()> {
    let (targets, bases) = (node.positive("n_targets", None)?, float_count(node, "base_values")?);
    node.kernel_needs(bases == 0 || bases as i64 == targets, || {
        format!("has {bases} `base_values` for {targets} targets")
    });
    expect_votes(node, &linked_nodes(node)?, "target", targets)
}

/// The nodes of an older ensemble, each as its tree and its number there. Fails unless they link up.
fn linked_nodes(node: &Node) -> Checked<HashSet<(i64, i64)>> {
    let (trees, numbers) = (list(node, "nodes_treeids")?, list(node, "nodes_nodeids")?);
    let (if_true, if_false) = (list(node, "nodes_truenodeids")?, list(node, "nodes_falsenodeids")?);
    let modes = node.texts("nodes_modes")?.unwrap_or_default();
    let values = match node.attribute("nodes_values_as_tensor") {
        Some(_) => trees.len(),
        None => float_count(node, "nodes_values")?,
    };
    let features = list(node, "nodes_featureids")?.len();
    if [numbers.len(), if_true.len(), if_false.len(), modes.len(), values, features] != [trees.len(); 6] {
        return fail(Code::BadAttribute, "needs the lists of its nodes to be of one length");
    }
    let nodes: HashSet<(i64, i64)> = izip!(trees, numbers).map(|(&tree, &number)| (tree, number)).collect();
    node.kernel_needs(nodes.len() == trees.len(), || "has two nodes of one number in a tree".into());
    for (&tree, &number, mode, &first, &second) in izip!(trees, numbers, modes, if_true, if_false) {
        node.kernel_needs(MODES.contains(&mode.as_str()), || format!("has the unknown mode \"{mode}\""));
        let is_child = |child: i64| child != number && nodes.contains(&(tree, child));
        node.kernel_needs(mode == "LEAF" || (is_child(first) && is_child(second)), || {
            format!("has a tree {tree} that leads nowhere at node {number}")
        });
    }
    Ok(nodes)
}

/// Each weight must be at one of the nodes, and for one of the `count` classes or targets.
fn expect_votes(node: &Node, nodes: &HashSet<(i64, i64)>, noun: &str, count: i64) -> Checked<()> {
    let [trees, numbers, ids] =
        ["treeids", "nodeids", "ids"].map(|name| list(node, &format!("{noun}_{name}")));
    let (trees, numbers, ids) = (trees?, numbers?, ids?);
    let weights = float_count(node, &format!("{noun}_weights"))?;
    node.kernel_needs(
        [trees.len(), numbers.len()] == [ids.len(); 2] && [0, ids.len()].contains(&weights),
        || format!("needs its `{noun}_` lists to be of one length"),
    );
    for (&tree, &number, &id) in izip!(trees, numbers, ids) {
        node.kernel_needs(nodes.contains(&(tree, number)), || {
            format!("has a weight at node {number}, which tree {tree} lacks")
        });
        node.kernel_needs(id < count, || format!("has a weight for {noun} {id}, but only {count}"));
    }
    Ok(())
}
