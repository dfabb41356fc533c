use crate::support::rows::{gives, needs, refuses};

const STUMP: &str = r#"nodes_featureids=[3, 9, 9], nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"]"#;
const FOUR: &str = "[1.0, 1.0, 1.0, 1.0]";

#[test]
fn features() {
    gives(&[
        ("ai.onnx.ml::ArrayFeatureExtractor(string[n, 5], int64[m, 2])", "string[n, 2*m]"),
        ("ai.onnx.ml::ArrayFeatureExtractor(int64[5], int64[m])", "int64[1, m]"),
        ("ai.onnx.ml::Binarizer(int32[n])", "int32[n]"),
        (
            r#"ai.onnx.ml::CastMap(map(int64, float32[]), map_form="SPARSE", max_map=7, cast_to="TO_INT64")"#,
            "int64[1, 7]",
        ),
        (r#"ai.onnx.ml::CategoryMapper(int64[n], cats_strings=["a"], cats_int64s=[1])"#, "string[n]"),
        (
            r#"ai.onnx.ml::DictVectorizer(map(string, float64[]), string_vocabulary=["a", "b"])"#,
            "float64[1, 2]",
        ),
        ("ai.onnx.ml::FeatureVectorizer(int64[n, 2], int64[n, 9], inputdimensions=[2, 3])", "float32[n, 5]"),
        ("ai.onnx.ml::Imputer(float64[n, 2], imputed_value_floats=[0.0])", "float64[n, 2]"),
        ("opset ai.onnx.ml 1; ai.onnx.ml::LabelEncoder(string[n])", "int64[n]"),
        (
            "ai.onnx.ml::LabelEncoder(int64[n], keys_int64s=[1], values_floats=[0.5], values_strings=[])",
            "float32[n]",
        ),
        (
            "ai.onnx.ml::LabelEncoder(int32[n], keys_tensor=int32[1]{1}, values_tensor=int16[1]{2})",
            "int16[n]",
        ),
        ("ai.onnx.ml::Normalizer(int64[n, 3])", "float32[n, 3]"),
        ("ai.onnx.ml::OneHotEncoder(int64[n, 1], cats_int64s=[1, 2, 4])", "float32[n, 1, 3]"),
        ("ai.onnx.ml::Scaler(float64[n, m], scale=[2.0], offset=[1.0])", "float32[n, m]"),
        (
            r#"ai.onnx.ml::ZipMap(float32[n, 2], classlabels_strings=["a", "b"])"#,
            "sequence(map(string, float32[]))",
        ),
    ]);
    needs(&[
        ("ai.onnx.ml::ArrayFeatureExtractor(float32[n, m], [0, 4])", "m >= 5"),
        (&format!("ai.onnx.ml::Scaler(float32[n, m], scale={FOUR}, offset={FOUR})"), "m == 4"),
    ]);
}

#[test]
fn feature_errors() {
    refuses(&[
        ("ai.onnx.ml::ArrayFeatureExtractor(float32[], [0])", "rank-mismatch"),
        ("ai.onnx.ml::CastMap(float32[2])", "takes a map"),
        (r#"ai.onnx.ml::CategoryMapper(int64[n], cats_strings=["a"], cats_int64s=[1, 2])"#, "as many"),
        ("ai.onnx.ml::DictVectorizer(map(string, float32[]), int64_vocabulary=[1])", "needs keys of int64"),
        (
            "ai.onnx.ml::FeatureVectorizer(int64[2, 2], int64[3, 2], inputdimensions=[2, 2])",
            "numbers of rows",
        ),
        ("ai.onnx.ml::FeatureVectorizer(int64[2, 2], inputdimensions=[2, 2])", "a width"),
        ("ai.onnx.ml::Imputer(float32[2])", "exactly one of"),
        (
            "ai.onnx.ml::LabelEncoder(int64[n], keys_int64s=[1, 2], values_floats=[0.5])",
            "2 keys for 1 values",
        ),
        ("ai.onnx.ml::Normalizer(float32[1, 2, 3])", "rank-mismatch"),
        (r#"ai.onnx.ml::OneHotEncoder(int64[n], cats_int64s=[1], cats_strings=["a"])"#, "exactly one of"),
        ("ai.onnx.ml::ZipMap(float32[n, 3], classlabels_int64s=[0, 1])", "columns and labels"),
    ]);
}

#[test]
fn predictors() {
    let machine = |rest: &str| {
        format!(
            "y, z = ai.onnx.ml::SVMClassifier(float32[n, 1], classlabels_ints=[0, 1, 2, 3], \
             vectors_per_class=[1, 1, 1, 1], support_vectors={FOUR}{rest})"
        )
    };
    gives(&[
        (
            &format!(
                r#"y, z = ai.onnx.ml::LinearClassifier(float32[n, 4], coefficients={FOUR}, intercepts=[0.0], classlabels_strings=["a", "b"])"#
            ),
            "string[n], float32[n, 2]",
        ),
        (
            &format!("ai.onnx.ml::LinearRegressor(float64[2], coefficients={FOUR}, targets=2)"),
            "float32[1, 2]",
        ),
        (&machine(""), "int64[n], float32[n, 6]"),
        (&machine(", prob_a=[1.0], prob_b=[1.0]"), "int64[n], float32[n, 4]"),
        (
            &format!("ai.onnx.ml::SVMRegressor(float32[n, 2], n_supports=2, support_vectors={FOUR})"),
            "float32[n, 1]",
        ),
        (
            &format!(
                "y, z = ai.onnx.ml::TreeEnsembleClassifier(float32[n, 4], {STUMP}, classlabels_int64s=[0, 1, 2])"
            ),
            "int64[n], float32[n, 3]",
        ),
        (&format!("ai.onnx.ml::TreeEnsembleRegressor(float64[n, 4], {STUMP}, n_targets=2)"), "float32[n, 2]"),
        ("ai.onnx.ml::TreeEnsemble(float64[n, 4], nodes_featureids=[3], n_targets=2)", "float64[n, 2]"),
        ("com.microsoft::CDist(float32[n, 4], float32[m, 4])", "float32[n, m]"),
    ]);
    needs(&[(&format!("ai.onnx.ml::TreeEnsembleRegressor(float32[n, m], {STUMP}, n_targets=1)"), "m >= 4")]);
    refuses(&[
        (&format!("ai.onnx.ml::LinearRegressor(float32[n, 5], coefficients={FOUR})"), "too few"),
        (
            &format!(
                r#"ai.onnx.ml::LinearRegressor(float32[n, 4], coefficients={FOUR}, post_transform="X")"#
            ),
            "bad-attribute",
        ),
        (&format!("ai.onnx.ml::SVMRegressor(float32[n, 3], coefficients={FOUR})"), "learned features"),
        ("y, z = ai.onnx.ml::TreeEnsembleClassifier(float32[n, 4])", "exactly one of"),
        (
            "ai.onnx.ml::TreeEnsemble(float32[n, 3], nodes_featureids=[3], n_targets=1)",
            "branches on feature 3",
        ),
        ("com.microsoft::CDist(float32[n, 4], float32[m, 5])", "numbers of features"),
    ]);
}
