//! Text and classical machine learning.

use crate::ops::prelude::*;

pub fn load_regex(node: &Node) -> Checked<()> {
    node.needs("pattern", Node::text).map(drop)
}

pub fn load_tf_idf(node: &Node) -> Checked<()> {
    node.standard_needs(node.tensor(0).rank() != Some(0), || "needs rank 1 or 2, but gets a scalar".into());
    node.choice("mode", &["TF", "IDF", "TFIDF"])?;
    node.kernel_needs_at_least("max_skip_count", 0)?;
    let starts = node.needs("ngram_counts", Node::ints)?;
    let longest = node.positive("max_gram_length", None)?;
    node.kernel_needs(usize::try_from(longest).is_ok_and(|longest| longest <= starts.len()), || {
        format!("has a `max_gram_length` of {longest}, but {} `ngram_counts`", starts.len())
    });
    let weights = node.floats("weights")?.unwrap_or_default();
    let places = node.needs("ngram_indexes", Node::ints)?;
    node.kernel_needs(node.attribute("weights").is_none() || weights.len() == places.len(), || {
        format!("has {} `weights` for {} `ngram_indexes`", weights.len(), places.len())
    });
    let pool = match node.texts("pool_strings")? {
        Some(words) => words.len(),
        None => node.ints("pool_int64s")?.unwrap_or_default().len(),
    } as i64;
    let ends = starts.iter().skip(1).copied().chain([pool]);
    for (length, (&start, end)) in (1..).zip(starts.iter().zip(ends)) {
        let is_whole = (0..=end).contains(&start) && end <= pool && (end - start) % length == 0;
        node.kernel_needs(is_whole, || {
            format!("has `ngram_counts` that do not cut its pool into {length}-grams")
        });
    }
    Ok(())
}

pub fn load_label_encoder(node: &Node) -> Checked<()> {
    for name in ["keys_tensor", "values_tensor", "default_tensor"] {
        if let Some(tensor) = node.stored(name)? {
            node.standard_needs(tensor.rank() == Some(1), || format!("needs rank 1 for `{name}`"));
        }
    }
    Ok(())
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
    Ok(())
}
