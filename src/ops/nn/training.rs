//! The preview operators for training.

use crate::ops::prelude::*;

operators![
    Adagrad = since(1, |node| optimize(node, 1))
        .signature("float, int64, T:float+ -> T+")
        .named("ai.onnx.preview.training::Adagrad"),
    Adam = since(1, |node| optimize(node, 2))
        .signature("float, int64, T:float+ -> T+")
        .named("ai.onnx.preview.training::Adam"),
    Momentum = since(1, momentum)
        .signature("float, int64, T:float+ -> T+")
        .named("ai.onnx.preview.training::Momentum"),
    Gradient = since(1, gradient).named("ai.onnx.preview.training::Gradient"),
];

fn momentum(node: &Node) -> Outputs {
    node.choice("mode", &["standard", "nesterov"])?;
    optimize(node, 1)
}

/// After the rate and the step count come all parameters, all gradients, and then each of `states`
/// for all parameters. The outputs are the new parameters and the new states.
fn optimize(node: &Node, states: usize) -> Outputs {
    let given = node.input_count() - 2;
    let count = given / (2 + states);
    if count * (2 + states) != given || node.output_count() != count * (1 + states) {
        let (inputs, outputs) = (2 + states, 1 + states);
        return fail(
            Code::BadArity,
            format!("needs {inputs} inputs and {outputs} outputs for each parameter"),
        );
    }
    for input in [0, 1] {
        node.same(node.tensor(input).count(), 1, "numbers of given and wanted rates or step counts")?;
    }
    let output = |at: usize| {
        let (group, parameter) = (at / count, at % count);
        // A new state is made from the parameter, its gradient and that state; a new parameter from all.
        let sources = (0..2 + states).filter(|&source| group == 0 || source < 2 || source == group + 1);
        let mut shape = Shape::new();
        for source in sources {
            let Some(other) = node.ty(2 + source * count + parameter).shape() else {
                node.leave_unchecked();
                return Ok(Tensor::unranked());
            };
            shape = node.broadcast(&shape, other)?;
        }
        Ok(Tensor::new(shape))
    };
    many((0..node.output_count()).map(output).collect::<Checked<Vec<_>>>()?)
}

fn gradient(node: &Node) -> Outputs {
    node.needs("y", Node::text)?;
    let (varied, fixed) = (node.needs("xs", Node::texts)?.len(), node.texts("zs")?.unwrap_or_default().len());
    if node.input_count() != varied + fixed || node.output_count() > varied {
        return fail(
            Code::BadArity,
            "needs an input for each of `xs` and `zs`, and an output for each of `xs`",
        );
    }
    many(node.tensors().take(varied).map(|x| x.like().of(x.dtype)))
}
