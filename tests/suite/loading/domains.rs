//! What the kernels of `com.microsoft` and `ai.onnx.ml` refuse. Each verdict is from a run.

use super::*;

const KERNEL: &str = "1 error[kernel-refuses]: ";
const PASS: &str = "0";

#[test]
fn fused_kernels_check_their_attributes() {
    let conv = |more: &str| format!("com.microsoft::FusedConv(float32[1, 1, 3], float32[1, 1, 1], {more})");
    let gemm = |more: &str| format!("com.microsoft::FusedGemm(float32[2, 2], float32[2, 2], {more})");
    let product = |bits: i64, block: i64| {
        let weights = format!("uint8[1, 1, {}], float32[1]", bits * block / 8);
        format!(
            "com.microsoft::MatMulNBits(float32[1, {block}], {weights}, K={block}, N=1, bits={bits}, block_size={block})"
        )
    };
    checks(&[
        (&conv(r#"activation="Relu""#), PASS),
        (&conv(r#"activation="Elu""#), KERNEL),
        (&conv(r#"activation="Clip", activation_params=[1.0]"#), KERNEL),
        (&gemm(r#"activation="Softsign""#), PASS),
        (&gemm(r#"activation="Gelu""#), KERNEL),
        (&product(4, 16), PASS),
        (&product(3, 16), KERNEL),
        (&product(4, 24), KERNEL),
        (
            "com.microsoft::SkipLayerNormalization(float32[1, 2, 4], float32[1, 2, 4], float32[4], epsilon=-1.0)",
            KERNEL,
        ),
        (
            "com.microsoft::Attention(float32[1, 2, 4], float32[4, 12], float32[12], num_heads=2, do_rotary=1)",
            KERNEL,
        ),
        ("com.microsoft::MultiHeadAttention(float32[1, 2, 2, 3, 2], num_heads=2)", KERNEL),
        (r#"com.microsoft::CDist(float32[2, 2], float32[2, 2], metric="cosine")"#, KERNEL),
    ]);
}

#[test]
fn classical_kernels_check_their_weights() {
    let svm = |more: &str| {
        format!("ai.onnx.ml::SVMRegressor(float32[3, 2], coefficients=[1.0, 1.0], rho=[1.0]{more})")
    };
    checks(&[
        (&svm(", kernel_params=[1.0, 1.0, 1.0]"), PASS),
        (&svm(", kernel_params=[1.0]"), KERNEL),
        (&svm(""), KERNEL),
        ("ai.onnx.ml::Scaler(float32[3, 2], scale=[1.0], offset=[1.0])", PASS),
        ("ai.onnx.ml::Scaler(float32[3, 2], scale=[1.0])", KERNEL),
        ("ai.onnx.ml::Imputer(int64[3, 2], imputed_value_floats=[1.0])", KERNEL),
        ("ai.onnx.ml::ArrayFeatureExtractor(float32[3, 2], [-1])", KERNEL),
    ]);
}

#[test]
fn a_tree_must_link_up() {
    let tree = |child: i64, leaf: i64, target: i64| {
        format!(
            r#"opset ai.onnx.ml 3; ai.onnx.ml::TreeEnsembleRegressor(float32[3, 2], n_targets=1, nodes_treeids=[0, 0, 0], nodes_nodeids=[0, 1, 2], nodes_featureids=[0, 0, 0], nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values=[1.0, 0.0, 0.0], nodes_truenodeids=[{child}, 0, 0], nodes_falsenodeids=[2, 0, 0], target_treeids=[0, 0], target_nodeids=[1, {leaf}], target_ids=[0, {target}], target_weights=[1.0, 2.0])"#
        )
    };
    checks(&[
        (&tree(1, 2, 0), PASS),
        (&tree(5, 2, 0), KERNEL),
        (&tree(0, 2, 0), KERNEL),
        (&tree(1, 7, 0), KERNEL),
        (&tree(1, 2, 3), KERNEL),
    ]);
}

#[test]
fn a_constant_of_any_domain_loads() {
    checks(&[("com.microsoft::Constant(value=float32[2]{1, 2})", "0 warning[unknown-operator]: ")]);
}
