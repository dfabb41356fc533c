//! Mixtures of experts: each token is multiplied by a few matrices out of a stack.

use crate::ops::prelude::*;

operators![
    GroupedMatMul = since(29, grouped).forms(&lowerings::GROUPED_MAT_MUL),
    MoE = since(1, plain).named("com.microsoft::MoE"),
    QMoE = since(1, quantized)
        .signature(
            "T:float, T, W:number, float?, T?, W, float?, T?, W?, float?, T?, W?, W?, W?, T?, \
         float32?, float32?, float32?, float32?, float?, float? -> T"
        )
        .named("com.microsoft::QMoE")
        .auxiliary(&[3, 6, 9, 11, 12, 13, 15, 16, 17, 18, 19, 20])
        .packed(packing::experts),
];

fn grouped(node: &Node) -> Outputs {
    let ([tokens, features], [mut groups, mut inner, mut columns]) = (node.dims(0)?, node.dims(1)?);
    if node.flag("transB", false)? {
        (inner, columns) = (columns, inner);
    }
    let [rows, choices] = node.dims(2)?;
    let inner = node.same(features, inner, "inner sizes")?;
    let tokens = node.same(tokens, rows, "rows of the input and the group indices")?;
    if node.has(3) {
        let bias = node.same_shape(
            &[groups, columns],
            &node.shape_of(3, 2)?,
            "shapes of groups by columns and bias",
        )?;
        (groups, columns) = (bias[0], bias[1]);
    }
    node.elements_within(2, Size::ZERO, groups - 1, "group index")?;
    node.performs(|| tokens * choices * inner * columns);
    one(Tensor::new([tokens, choices, columns]))
}

/// One of the two or three matrices of every expert.
struct Layer {
    weights: usize,
    bias: usize,
    /// The bits of each weight, where they are packed into bytes.
    bits: Option<i64>,
}

fn plain(node: &Node) -> Outputs {
    mixture(node, [2, 4, 6].map(|weights| Layer { weights, bias: weights + 1, bits: None }))
}

fn quantized(node: &Node) -> Outputs {
    let layer = |weights, name| {
        let bits = node.positive(name, Some(node.int_or("expert_weight_bits", 4)?))?;
        let is_packed = node.tensor(weights).dtype.is_none_or(DType::is_integer);
        Ok(Layer { weights, bias: weights + 2, bits: is_packed.then_some(bits) })
    };
    let first = layer(2, "fc1_expert_weight_bits")?;
    let outputs =
        mixture(node, [first, layer(5, "fc2_expert_weight_bits")?, layer(8, "fc3_expert_weight_bits")?])?;
    node.expect(14, &node.shape_of(1, 2)?, "the router's weights")?;
    Ok(outputs)
}

fn mixture(node: &Node, layers: [Layer; 3]) -> Outputs {
    node.rank_within(0, 2..=3)?;
    let (tokens, hidden) = match node.ty(0).shape() {
        Some([leading @ .., hidden]) => (leading.iter().product(), *hidden),
        _ => (Size::Unknown, Size::Unknown),
    };
    let [rows, experts] = node.dims(1)?;
    let tokens = node.same(tokens, rows, "numbers of tokens and of the router's rows")?;
    let chosen = node.positive("k", Some(1))?;
    node.require(experts.at_least(chosen), Code::BadAttribute, || {
        format!("cannot choose {chosen} of {experts} experts")
    })?;
    let mut weights = Size::ZERO;
    for layer in layers.iter().filter(|layer| node.has(layer.weights)) {
        let [stacked, rows, columns] = node.dims(layer.weights)?;
        let columns = layer.bits.map_or(columns, |bits| (columns * 8).floor_div(bits));
        node.same(experts, stacked, "numbers of experts in the router and the weights")?;
        // Older models store each matrix transposed.
        node.require(hidden.equals(columns).or(hidden.equals(rows)), Code::ShapeMismatch, || {
            format!("cannot use matrices of {rows} by {columns} for tokens of size {hidden}")
        })?;
        if node.has(layer.bias) {
            let [stacked, width] = node.dims(layer.bias)?;
            let fits = stacked.equals(experts).and(width.equals(rows).or(width.equals(columns)));
            node.require(fits, Code::ShapeMismatch, || {
                format!(
                    "cannot add a bias [{stacked}, {width}] after {experts} matrices of {rows} by {columns}"
                )
            })?;
        }
        weights = weights + rows * columns;
    }
    node.performs(|| tokens * chosen * weights);
    one(node.tensor(0).like())
}
