//! A model's inputs and outputs as a server is to declare them.

use crate::{
    infer::{Inference, Options, Origin, UsageError, ValueId, infer},
    model::{Declared, Dim},
    tensor::Type,
};

pub struct ServedPort {
    pub name: String,
    pub ty: Type,
    /// `None` is an unknown rank, or an axis that is left open.
    pub dims: Option<Vec<Option<i64>>>,
}

/// The inputs that a caller must feed, and the outputs.
///
/// A server holds its configuration against ONNX Runtime's view of the model. It lets an input be narrower than that,
/// but an output's axis must be a number just where the runtime finds one on loading.
pub fn served_ports(inference: &Inference) -> Result<[Vec<ServedPort>; 2], UsageError> {
    let (main, model) = (inference.main(), &inference.model);
    let numbers = |inference: &Inference, value: ValueId| -> Option<Vec<Option<i64>>> {
        Some(inference[value].ty.shape()?.iter().map(|size| size.as_int()).collect())
    };
    let inputs =
        main.inputs.iter().filter(|&&input| inference[input].origin == Origin::Input).map(|&input| {
            ServedPort {
                name: inference.name(input).into(),
                ty: inference[input].ty.clone(),
                dims: numbers(inference, input),
            }
        });

    let rules = inference.options.rules.clone();
    let loaded = infer(model, &Options { as_loader: true, rules, ..Options::default() })?;
    let mut outputs = Vec::new();
    for (at, declaration) in model[main.graph].outputs.iter().enumerate() {
        let ty = main.outputs[at].map_or(Type::Unknown, |value| inference[value].ty.clone());
        let found = loaded.main().outputs[at].and_then(|value| numbers(&loaded, value)).unwrap_or_default();
        let declared = match &declaration.declared {
            Declared::Tensor(_, Some(dims)) => &dims[..],
            _ => &[],
        };
        let dim = |axis: usize| match declared.get(axis) {
            Some(&Dim::Fixed(size)) => Some(size),
            _ => found.get(axis).copied().flatten(),
        };
        let dims = ty.shape().map(|shape| (0..shape.len()).map(dim).collect());
        outputs.push(ServedPort { name: model[declaration.name].into(), ty, dims });
    }
    Ok([inputs.collect(), outputs])
}
