//! The operators of `ai.onnx.ml` that prepare features or label results.

use crate::{ops::prelude::*, tensor::Sequence};

operators![
    ArrayFeatureExtractor = since(1, extract)
        .named("ai.onnx.ml::ArrayFeatureExtractor")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .run_check(cpu::ml::run_feature_extractor),
    Binarizer = since(1, |node| one(node.tensor(0).like()))
        .named("ai.onnx.ml::Binarizer")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    CastMap = since(1, cast_map).named("ai.onnx.ml::CastMap").traits(&[Traits::HOLDS_WEIGHTS]),
    CategoryMapper = since(1, map_categories)
        .named("ai.onnx.ml::CategoryMapper")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    DictVectorizer =
        since(1, vectorize_map).named("ai.onnx.ml::DictVectorizer").traits(&[Traits::HOLDS_WEIGHTS]),
    FeatureVectorizer = since(1, vectorize)
        .signature("number+ -> float32")
        .named("ai.onnx.ml::FeatureVectorizer")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &Vec::from_iter(0..call.operands.len())))),
    Imputer = since(1, impute)
        .named("ai.onnx.ml::Imputer")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .run_check(cpu::ml::run_imputer),
    LabelEncoder = since(1, swap_strings_and_integers)
        .since(2, encode_labels)
        .since(4, encode_labels)
        .named("ai.onnx.ml::LabelEncoder")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0])))
        .load_check(cpu::ml::load_label_encoder),
    Normalizer = since(1, normalize)
        .named("ai.onnx.ml::Normalizer")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0]))),
    OneHotEncoder = since(1, one_hot)
        .named("ai.onnx.ml::OneHotEncoder")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    Scaler = since(1, scale)
        .named("ai.onnx.ml::Scaler")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::ml::load_scaler),
    ZipMap = since(1, zip_map)
        .named("ai.onnx.ml::ZipMap")
        .traits(&[Traits::HOLDS_WEIGHTS])
        .batching(Batching::Lanes(|call| batching::rows(call, &[0]))),
];

/// The rows and columns of an input. A list is one row.
pub fn table(node: &Node, input: usize) -> Checked<[Size; 2]> {
    match node.rank_within(input, 1..=2)? {
        Some(1) => Ok([Size::ONE, node.tensor(input).count()]),
        _ => node.dims(input),
    }
}

/// The dtype and length of a list that is stored under one of several names, by its dtype.
pub fn one_list(node: &Node, names: &[&str]) -> Checked<(Option<DType>, Size)> {
    let mut found = Vec::new();
    for &name in names {
        let (dtype, length) = if name.contains("string") {
            (Some(DType::String), Size::of(node.texts(name)?.unwrap_or_default().len()))
        } else if name.contains("float") {
            (Some(DType::Float32), Size::of(node.floats(name)?.unwrap_or_default().len()))
        } else if name.contains("tensor") {
            node.stored(name)?.map_or((None, Size::ZERO), |tensor| (tensor.dtype, tensor.count()))
        } else {
            (Some(DType::Int64), Size::of(node.ints(name)?.unwrap_or_default().len()))
        };
        found.extend(node.attribute(name).map(|_| (dtype, length)));
    }
    // Converters write the lists that they do not use as empty ones.
    if found.len() > 1 {
        found.retain(|&(_, length)| length != Size::ZERO);
    }
    match found[..] {
        [list] => Ok(list),
        _ => fail(Code::BadAttribute, format!("needs exactly one of `{}`", names.join("`, `"))),
    }
}

fn check_keys(given: Option<DType>, wanted: Option<DType>) -> Checked<()> {
    match given.zip(wanted) {
        Some((given, wanted)) if given != wanted => {
            fail(Code::DtypeMismatch, format!("needs keys of {wanted}, but gets {given}"))
        }
        _ => Ok(()),
    }
}

/// The dtype of the values of a map that must have such keys.
fn map_values(node: &Node, keys: Option<DType>) -> Checked<Option<DType>> {
    match node.ty(0) {
        Type::Map(given, values) => check_keys(*given, keys).map(|()| values.dtype()),
        Type::Unknown => Ok(None),
        other => fail(Code::DtypeMismatch, format!("takes a map, not {other}")),
    }
}

fn extract(node: &Node) -> Outputs {
    let shape = node.shape_from(0, 1)?;
    let (leading, columns) = (&shape[..shape.len() - 1], shape[shape.len() - 1]);
    node.elements_within(1, -columns, columns - 1, "index")?;
    let rows = if leading.is_empty() { &[Size::ONE] } else { leading };
    one(Tensor::new(rows.iter().copied().chain([node.tensor(1).count()])))
}

fn cast_map(node: &Node) -> Outputs {
    map_values(node, Some(DType::Int64))?;
    let dtype = match node.choice("cast_to", &["TO_FLOAT", "TO_STRING", "TO_INT64"])? {
        "TO_FLOAT" => DType::Float32,
        "TO_STRING" => DType::String,
        _ => DType::Int64,
    };
    let columns = match node.choice("map_form", &["DENSE", "SPARSE"])? {
        "DENSE" => node.data_size(0, Size::Unknown),
        _ => node.positive("max_map", Some(1))?.into(),
    };
    one(Tensor::new([Size::ONE, columns]).of(dtype))
}

fn vectorize_map(node: &Node) -> Outputs {
    let (keys, columns) = one_list(node, &["string_vocabulary", "int64_vocabulary"])?;
    one(Tensor::new([Size::ONE, columns]).of(map_values(node, keys)?))
}

fn swap_strings_and_integers(node: &Node) -> Outputs {
    let other = |dtype| if dtype == DType::String { DType::Int64 } else { DType::String };
    one(node.tensor(0).like().of(node.tensor(0).dtype.map(other)))
}

fn map_categories(node: &Node) -> Outputs {
    if node.needs("cats_strings", Node::texts)?.len() != node.needs("cats_int64s", Node::ints)?.len() {
        return fail(Code::BadAttribute, "needs as many `cats_strings` as `cats_int64s`");
    }
    swap_strings_and_integers(node)
}

fn encode_labels(node: &Node) -> Outputs {
    let (from, keys) = one_list(node, &["keys_strings", "keys_int64s", "keys_floats", "keys_tensor"])?;
    let (to, values) =
        one_list(node, &["values_strings", "values_int64s", "values_floats", "values_tensor"])?;
    check_keys(node.tensor(0).dtype, from)?;
    node.require(keys.equals(values), Code::BadAttribute, || format!("has {keys} keys for {values} values"))?;
    one(node.tensor(0).like().of(to))
}

/// Each input is cut or padded to its listed width, so its own width is free.
fn vectorize(node: &Node) -> Outputs {
    let widths = node.needs("inputdimensions", Node::ints)?;
    if widths.len() != node.input_count() || widths.iter().any(|&width| width < 0) {
        return fail(Code::BadAttribute, "needs a width in `inputdimensions` for each input");
    }
    let rows_of = |input| match node.ty(input).shape() {
        Some([rows, _, ..]) => Ok(*rows),
        _ => table(node, input).map(|[rows, _]| rows),
    };
    let rows = (1..widths.len())
        .try_fold(rows_of(0)?, |rows, at| node.same(rows, rows_of(at)?, "numbers of rows"))?;
    one(Tensor::new([rows, widths.iter().copied().map(Size::Int).sum()]))
}

fn impute(node: &Node) -> Outputs {
    one_list(node, &["imputed_value_floats", "imputed_value_int64s"])?;
    one(Tensor::new(node.shape_from(0, 1)?.iter().copied()))
}

fn normalize(node: &Node) -> Outputs {
    node.choice("norm", &["MAX", "L1", "L2"])?;
    node.rank_within(0, 1..=2)?;
    one(node.tensor(0).like())
}

fn one_hot(node: &Node) -> Outputs {
    let (_, categories) = one_list(node, &["cats_strings", "cats_int64s"])?;
    one(Tensor::new(node.shape(0)?.iter().copied().chain([categories])))
}

fn scale(node: &Node) -> Outputs {
    let shape = node.shape_from(0, 1)?;
    // Past rank 2, ONNX Runtime finds the features on axis 1, and the reference on the last.
    let (last, second) = (shape[shape.len() - 1], shape[1.min(shape.len() - 1)]);
    for name in ["scale", "offset"] {
        if let count @ 2.. = node.floats(name)?.unwrap_or_default().len() {
            let count = Size::of(count);
            node.require(last.equals(count).or(second.equals(count)), Code::ShapeMismatch, || {
                format!("has {count} values of `{name}` for {last} features")
            })?;
        }
    }
    one(node.tensor(0).like())
}

fn zip_map(node: &Node) -> Outputs {
    let (keys, labels) = one_list(node, &["classlabels_strings", "classlabels_int64s"])?;
    let [rows, columns] = table(node, 0)?;
    node.same(columns, labels, "numbers of columns and labels")?;
    let element = Type::Map(keys, Type::from(Tensor::new([]).of(DType::Float32)).into());
    one(Sequence { length: rows, element, items: None })
}
