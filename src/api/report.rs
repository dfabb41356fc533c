//! The result of inference, for the main graph. Nodes and subgraphs are in the JSON.

use super::{Condition, Diagnostic, Size, stack::with_stack};
use crate::{
    analysis::gate,
    infer::{Basis, Inference, ValueId},
    report::json,
    symbolic::Arena,
    tensor::DType,
};
use std::{fmt, io};

/// What [`Model::infer`](super::Model::infer) found. It holds on every run on which the model succeeds.
pub struct Report {
    pub(super) inference: Inference,
    /// Has its formulas, and so must be entered to look at any.
    pub(super) arena: Arena,
    /// The model's name, for messages.
    pub(super) model: String,
}

/// A value of the graph. `None` is unknown, or does not apply because it is a sequence, map or optional.
/// `Display` gives its type: `float32[batch, 3]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tensor {
    /// The tensor's name in the file.
    pub name: String,
    /// The lower-case ONNX name, except for `float32` and `float64`.
    pub dtype: Option<&'static str>,
    /// A size for each axis.
    pub shape: Option<Vec<Size>>,
    /// In elements.
    pub strides: Option<Vec<Size>>,
    /// In elements, from the start of the owner's memory.
    pub offset: Option<Size>,
    /// The tensor that owns the memory, if this is a view.
    pub view_of: Option<String>,
    /// Whether its type rests on what the file declares, because inference knew nothing.
    pub declared: bool,
    notation: String,
}

impl Report {
    /// The graph's inputs.
    pub fn inputs(&self) -> impl Iterator<Item = Tensor> {
        self.inference.main().inputs.iter().map(|&value| self.describe(value))
    }

    /// The graph's outputs.
    pub fn outputs(&self) -> impl Iterator<Item = Tensor> {
        self.inference.main().outputs.iter().flatten().map(|&value| self.describe(value))
    }

    /// Inputs, initializers and node outputs, in graph order.
    pub fn tensors(&self) -> impl Iterator<Item = Tensor> {
        self.inference.main().values.iter().map(|&value| self.describe(value))
    }

    /// What must hold for the model to run.
    pub fn requires(&self) -> impl Iterator<Item = Condition> {
        let certain = self.inference.requires.iter().filter(|requirement| requirement.certain);
        certain.map(|x| Condition::of(x.condition, self.inference.label(x.node).into(), &self.arena))
    }

    /// What the report takes on trust, in words.
    pub fn assumptions(&self) -> impl Iterator<Item = String> {
        self.inference.assumptions.iter().map(|assumption| self.arena.enter(|| gate::describe(assumption)))
    }

    /// The errors and warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.arena.enter(|| Diagnostic::all(&self.inference))
    }

    /// Whether the model is invalid or refuses the given sizes.
    pub fn has_errors(&self) -> bool {
        self.arena.enter(|| self.inference.has_errors())
    }

    /// Writes what `onnx-shapes infer` prints, in many small pieces.
    pub fn write_json(&self, out: impl io::Write) -> io::Result<()> {
        // In a fork, so that a writer that blocks holds up nobody else.
        self.arena.fork().enter(|| json::write(out, &self.inference, None))
    }

    /// [`Self::write_json`] for the command, which has the report to itself and may ask for `pitches`.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn write_json_padded(&self, out: impl io::Write, pad_rank: Option<usize>) -> io::Result<()> {
        let inference = &self.inference;
        self.arena.enter(|| {
            std::thread::scope(|scope| {
                // The diagnostics come last, so the model is validated while its graph is written. The
                // inference keeps the result. Without this thread, the writer does the work.
                if let Some(arena) = Arena::fork_current_if_small() {
                    let thread = std::thread::Builder::new().stack_size(crate::base::limits::STACK_BYTES);
                    let _ = thread.spawn_scoped(scope, move || arena.enter(|| drop(inference.reported())));
                }
                json::write(out, inference, pad_rank)
            })
        })
    }

    /// Looks at the inference in its arena, with a stack that suffices to infer again.
    pub(super) fn read<T: Send>(&self, look: impl FnOnce(&Inference) -> T + Send) -> T {
        with_stack(|| self.arena.enter(|| look(&self.inference)))
    }

    fn describe(&self, id: ValueId) -> Tensor {
        let value = &self.inference[id];
        let sizes = |sizes: &[_]| sizes.iter().map(|&size| Size::of(size, &self.arena)).collect();
        let (layout, notation) = self
            .arena
            .enter(|| (value.ty.as_tensor().and_then(|tensor| tensor.strided()), value.ty.to_string()));
        Tensor {
            name: self.inference.name(id).into(),
            dtype: value.ty.dtype().map(DType::name),
            shape: value.ty.shape().map(sizes),
            strides: layout.as_ref().map(|layout| sizes(&layout.strides)),
            offset: layout.map(|layout| Size::of(layout.offset, &self.arena)),
            view_of: value.view_of.map(|owner| self.inference.name(owner).into()),
            declared: matches!(value.basis, Basis::Declared | Basis::FromDeclared),
            notation,
        }
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.notation)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Report").field("has_errors", &self.has_errors()).finish_non_exhaustive()
    }
}
