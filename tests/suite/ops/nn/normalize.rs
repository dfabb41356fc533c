//! Normalizations.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn batch_normalization_has_parameters_per_channel() {
    gives(&[
        ("weight p: float32[3]; BatchNormalization(float32[n, 3, h], p, p, p, p)", "float32[n, 3, h]"),
        ("weight p: float32[1]; BatchNormalization(float32[n], p, p, p, p)", "float32[n]"),
        (
            "opset 7; weight p: float32[3, 4]; BatchNormalization(float32[n, 3, 4], p, p, p, p, spatial=0)",
            "float32[n, 3, 4]",
        ),
        (
            "weight p: float32[3]; y, m, v = BatchNormalization(float16[n, 3], p, p, p, p, training_mode=1)",
            "float16[n, 3], float32[3], float32[3]",
        ),
    ]);
    needs(&[("weight p: float32[3]; BatchNormalization(float32[n, c], p, p, p, p)", "c == 3")]);
    refuses(&[
        ("weight p: float32[3]; BatchNormalization(float32[n, 3], p, p, p, float32[4])", "the variance"),
        ("weight p: float32[3]; y, m, v = BatchNormalization(float32[n, 3], p, p, p, p)", "`training_mode`"),
        ("opset 9; weight p: float32[3]; BatchNormalization(float16[n, 3], p, p, p, p)", "dtype-mismatch"),
    ]);
}

#[test]
fn instance_and_group_normalization() {
    gives(&[("InstanceNormalization(float32[n, 3, t], float32[3], float32[3])", "float32[n, 3, t]")]);
    refuses(&[
        ("InstanceNormalization(float32[n, 3, t], float32[3], float32[2])", "the bias"),
        ("InstanceNormalization(float32[n, 3], float32[3], float32[3])", "at least 3 axes"),
    ]);
    gives(&[
        (
            "opset 18; GroupNormalization(float32[n, 6, t], float32[2], float32[2], num_groups=2)",
            "float32[n, 6, t]",
        ),
        (
            "opset 21; GroupNormalization(float32[n, 6, t], float32[6], float32[6], num_groups=2)",
            "float32[n, 6, t]",
        ),
    ]);
    refuses(&[
        ("opset 21; GroupNormalization(float32[n, 6, t], float32[2], float32[2], num_groups=2)", "the scale"),
        ("GroupNormalization(float32[n, 6, t], float32[6], float32[6], num_groups=4)", "multiple of 4"),
    ]);
}

#[test]
fn layer_normalization_gives_statistics_for_the_leading_axes() {
    gives(&[
        (
            "y, m, s = LayerNormalization(float16[n, 3, 4], float16[4], axis=1)",
            "float16[n, 3, 4], float32[n, 1, 1], float32[n, 1, 1]",
        ),
        (
            "y, m = LayerNormalization(float32[n, 4], float32[4], stash_type=bfloat16)",
            "float32[n, 4], bfloat16[n, 1]",
        ),
        (
            "y, s = SimplifiedLayerNormalization(float32[n, t, 4], float32[4])",
            "float32[n, t, 4], float32[n, t, 1]",
        ),
        ("opset 23; RMSNormalization(float32[n, 4], float16[4])", "float16[n, 4]"),
    ]);
    refuses(&[
        ("LayerNormalization(float32[n, 4], float32[5])", "cannot broadcast the scale"),
        ("LayerNormalization(float32[n, 4], float32[4], axis=2)", "bad-axis"),
    ]);
}

#[test]
fn normalizations_without_parameters() {
    gives(&[(
        "LRN(MeanVarianceNormalization(LpNormalization(float32[n, 3, h, w])), size=3)",
        "float32[n, 3, h, w]",
    )]);
    refuses(&[
        ("LpNormalization(float32[n, 3], p=3)", "`p` of 1 or 2"),
        ("MeanVarianceNormalization(float32[n, 3], axes=[2])", "bad-axis"),
        ("LRN(float32[n, 3, h, w])", "`size`"),
    ]);
}

#[test]
fn the_skip_input_may_lack_its_batch() {
    gives(&[
        (
            "y, m, _, s = com.microsoft::SkipLayerNormalization(float16[n, t, 4], float16[1, t, 4], \
             float16[4])",
            "float16[n, t, 4], float32[n, t, 1], float16[n, t, 4]",
        ),
        (
            "com.microsoft::SkipSimplifiedLayerNormalization(float32[n, t, 4], float32[t, 4], float32[4], \
             float32[4])",
            "float32[n, t, 4]",
        ),
    ]);
    refuses(&[
        (
            "com.microsoft::SkipLayerNormalization(float32[2, 3, 4], float32[2, 1, 4], float32[4])",
            "the skip input",
        ),
        (
            "com.microsoft::SkipLayerNormalization(float32[3, 4], float32[1, 3, 4], float32[4])",
            "the skip input",
        ),
        ("com.microsoft::SkipLayerNormalization(float32[4], float32[4], float32[4])", "rank 2 or 3"),
    ]);
}

#[test]
fn fused_group_normalization_has_channels_last_by_default() {
    gives(&[
        (
            "com.microsoft::GroupNorm(float32[n, h, w, 8], float32[8], float32[8], groups=2, activation=0)",
            "float32[n, h, w, 8]",
        ),
        (
            "y, s = com.microsoft::SkipGroupNorm(float32[n, 8, h, w], float32[8], float32[8], float32[n, \
             8], groups=2, channels_last=0)",
            "float32[n, 8, h, w], float32[n, 8, h, w]",
        ),
    ]);
    refuses(&[(
        "com.microsoft::GroupNorm(float32[1, 8, 4, 4], float32[8], float32[8], groups=2)",
        "the scale",
    )]);
}
