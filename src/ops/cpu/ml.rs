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

pub fn load_linear_classifier(node: &Node) -> Checked<()> {
    node.kernel_needs(float_count(node, "intercepts")? > 0, || "has no `intercepts`".into());
    Ok(())
}

pub fn load_svm_regressor(node: &Node) -> Checked<()> {
    load_svm(node, node.int_or("n_supports", 0)?)
}

pub fn load_svm_classifier(node: &Node) -> Checked<()> {
    node.kernel_needs(float_count(node, "prob_a")? == float_count(node, "prob_b")?, || {
        "needs as many `prob_a` as `prob_b`".into()
    });
    let per_class = node.ints("vectors_per_class")?.unwrap_or_default();
    let vectors = per_class.iter().copied().fold(0, i64::saturating_add);
    load_svm(node, vectors.saturating_mul(per_class.len() as i64 - 1))
}

fn load_svm(node: &Node, least_coefficients: i64) -> Checked<()> {
    node.needs("rho", Node::floats)?;
    let parameters = node.needs("kernel_params", Node::floats)?.len();
    node.kernel_needs(matches!(parameters, 0 | 3), || {
        format!("needs 3 `kernel_params`, but has {parameters}")
    });
    let coefficients = node.needs("coefficients", Node::floats)?.len();
    node.kernel_needs(coefficients as i64 >= least_coefficients, || {
        format!("needs {least_coefficients} `coefficients`, but has {coefficients}")
    });
    Ok(())
}

pub fn load_scaler(node: &Node) -> Checked<()> {
    let (scales, offsets) = (float_count(node, "scale")?, float_count(node, "offset")?);
    node.kernel_needs(scales > 0 && scales == offsets, || {
        format!("needs as many values of `scale` as of `offset`, and some, but has {scales} and {offsets}")
    });
    Ok(())
}

pub fn run_imputer(node: &Node) -> Checked<()> {
    if let Some(dtype) = node.tensor(0).dtype {
        let has_floats = float_count(node, "imputed_value_floats")? > 0;
        node.kernel_needs(has_floats == dtype.is_float(), || format!("has no values to impute into {dtype}"));
    }
    Ok(())
}

pub fn run_feature_extractor(node: &Node) -> Checked<()> {
    node.kernel_needs(node.tensor(1).count() != Size::ZERO, || "gets no index".into());
    if let Some((least, _)) = node.tensor(1).extremes() {
        node.kernel_needs(least.at_least(0), || format!("gets the negative index {least}"));
    }
    Ok(())
}

pub(super) fn float_count(node: &Node, name: &str) -> Checked<usize> {
    Ok(node.floats(name)?.unwrap_or_default().len())
}
