//! Classical models: linear ones, support vector machines and tree ensembles. Each takes a table
//! with a row for each sample.

use super::features::{one_list, table};
use crate::ops::prelude::*;

operators![
    LinearClassifier = since(1, linear_classifier)
        .named("ai.onnx.ml::LinearClassifier")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::ml::load_linear_classifier),
    LinearRegressor = since(1, linear_regressor)
        .named("ai.onnx.ml::LinearRegressor")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0]))),
    SVMClassifier = since(1, svm_classifier)
        .named("ai.onnx.ml::SVMClassifier")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::ml::load_svm_classifier),
    SVMRegressor = since(1, svm_regressor)
        .named("ai.onnx.ml::SVMRegressor")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::ml::load_svm_regressor),
    TreeEnsembleClassifier = since(1, tree_classifier)
        .named("ai.onnx.ml::TreeEnsembleClassifier")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::trees::load_classifier),
    TreeEnsembleRegressor = since(1, tree_regressor)
        .named("ai.onnx.ml::TreeEnsembleRegressor")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::trees::load_regressor),
    TreeEnsemble = since(5, tree_ensemble)
        .named("ai.onnx.ml::TreeEnsemble")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::trees::load_tree_ensemble),
    CDist = since(1, distances)
        .named("com.microsoft::CDist")
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::fused::load_distances),
];

fn count_floats(node: &Node, name: &str) -> Checked<Size> {
    Ok(Size::of(node.floats(name)?.unwrap_or_default().len()))
}

fn check_transform(node: &Node) -> Checked<()> {
    node.choice("post_transform", &["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]).map(drop)
}

fn labels_and_scores(rows: Size, labels: Option<DType>, scores: Size) -> Outputs {
    many([Tensor::new([rows]).of(labels), Tensor::new([rows, scores])])
}

/// The rows of a table that is multiplied by the coefficients of `targets` results. ONNX Runtime
/// lets coefficients go unused.
fn linear_rows(node: &Node, targets: Size) -> Checked<Size> {
    check_transform(node)?;
    let ([rows, features], coefficients) = (table(node, 0)?, count_floats(node, "coefficients")?);
    node.require(coefficients.at_least(features * targets), Code::ShapeMismatch, || {
        format!("has {coefficients} coefficients, too few for {targets} results from {features} features")
    })?;
    node.performs(|| rows * features * targets);
    Ok(rows)
}

fn linear_classifier(node: &Node) -> Outputs {
    let (labels, classes) = one_list(node, &["classlabels_strings", "classlabels_ints"])?;
    let (targets, scores) = match count_floats(node, "intercepts")? {
        // One decision function scores both of two classes.
        Size::ONE => (Size::ONE, classes),
        Size::ZERO if classes == Size::Int(2) => (Size::ONE, classes),
        Size::ZERO => (classes, classes),
        targets => (targets, targets),
    };
    labels_and_scores(linear_rows(node, targets)?, labels, scores)
}

fn linear_regressor(node: &Node) -> Outputs {
    let targets = node.positive("targets", Some(1))?.into();
    one(Tensor::new([linear_rows(node, targets)?, targets]))
}

/// The rows of a table that is compared with so many support vectors. With none, the machine is
/// linear and has coefficients for `targets` results.
fn svm_rows(node: &Node, supports: Size, targets: Size) -> Checked<Size> {
    check_transform(node)?;
    node.choice("kernel_type", &["LINEAR", "POLY", "RBF", "SIGMOID"])?;
    let (name, vectors) = match supports.as_int() {
        Some(1..) => ("support_vectors", supports),
        _ => ("coefficients", targets.max(1)),
    };
    let ([rows, features], stored) = (table(node, 0)?, count_floats(node, name)?);
    node.same(features, stored.floor_div(vectors), "numbers of given and learned features")?;
    node.performs(|| rows * stored);
    Ok(rows)
}

fn svm_classifier(node: &Node) -> Outputs {
    let (labels, classes) = one_list(node, &["classlabels_strings", "classlabels_ints"])?;
    let supports: Size =
        node.ints("vectors_per_class")?.unwrap_or_default().iter().copied().map(Size::Int).sum();
    // Raw scores of a kernel machine are one for each pair of classes.
    let by_pairs = supports != Size::ZERO && count_floats(node, "prob_a")? == Size::ZERO;
    let scores = if by_pairs { (classes * (classes - 1)).floor_div(2).max(2) } else { classes };
    labels_and_scores(svm_rows(node, supports, classes)?, labels, scores)
}

fn svm_regressor(node: &Node) -> Outputs {
    one(Tensor::new([svm_rows(node, node.int_or("n_supports", 0)?.into(), Size::ONE)?, Size::ONE]))
}

/// The rows of a table that has every feature on which a tree branches.
fn tree_rows(node: &Node, is_branch: impl Fn(usize) -> bool) -> Checked<Size> {
    let ([rows, features], tested) = (table(node, 0)?, node.ints("nodes_featureids")?.unwrap_or_default());
    if let Some(last) = tested.iter().enumerate().filter(|&(at, _)| is_branch(at)).map(|(_, &id)| id).max() {
        node.require(Size::Int(last).less_than(features), Code::IndexOutOfRange, || {
            format!("branches on feature {last}, but gets {features} features")
        })?;
    }
    Ok(rows)
}

/// [`tree_rows`] for the older operators, which list leaves among their nodes.
fn tree_rows_with_leaves(node: &Node) -> Checked<Size> {
    check_transform(node)?;
    let modes = node.texts("nodes_modes")?.unwrap_or_default();
    tree_rows(node, |at| modes.get(at).is_some_and(|mode| mode != "LEAF"))
}

fn tree_targets(node: &Node) -> Checked<Size> {
    node.int("n_targets")?.map_or(Ok(Size::Unknown), |_| node.positive("n_targets", None).map(Size::Int))
}

fn tree_classifier(node: &Node) -> Outputs {
    let (labels, classes) = one_list(node, &["classlabels_strings", "classlabels_int64s"])?;
    labels_and_scores(tree_rows_with_leaves(node)?, labels, classes)
}

fn tree_regressor(node: &Node) -> Outputs {
    node.choice("aggregate_function", &["SUM", "AVERAGE", "MIN", "MAX"])?;
    one(Tensor::new([tree_rows_with_leaves(node)?, tree_targets(node)?]))
}

fn tree_ensemble(node: &Node) -> Outputs {
    for name in ["nodes_splits", "leaf_weights", "membership_values"] {
        let dtypes = node.stored(name)?.and_then(|stored| stored.dtype).zip(node.tensor(0).dtype);
        if let Some((stored, input)) = dtypes.filter(|(stored, input)| stored != input) {
            return fail(Code::DtypeMismatch, format!("has `{name}` of {stored} for an input of {input}"));
        }
    }
    let lists = ["featureids", "truenodeids", "falsenodeids", "trueleafs", "falseleafs"]
        .map(|x| format!("nodes_{x}"));
    let leaves = ["leaf_targetids".to_string()];
    for (stored, noun, lists) in [("nodes_splits", "splits", &lists[..]), ("leaf_weights", "leaves", &leaves)]
    {
        let Some(count) = node.stored(stored)?.and_then(|stored| stored.count().as_int()) else { continue };
        for name in lists {
            if let Some(length) = node.ints(name)?.map(<[_]>::len).filter(|&length| length as i64 != count) {
                return fail(Code::BadAttribute, format!("has {count} {noun}, but {length} in `{name}`"));
            }
        }
    }
    node.shape_of(0, 2)?;
    one(Tensor::new([tree_rows(node, |_| true)?, tree_targets(node)?]))
}

fn distances(node: &Node) -> Outputs {
    let ([rows, features], [others, other_features]) = (node.dims(0)?, node.dims(1)?);
    let features = node.same(features, other_features, "numbers of features")?;
    node.performs(|| rows * others * features);
    one(Tensor::new([rows, others]))
}
