//! Changes to the inputs and outputs of graphs.

use super::{Definition, Editor, GraphKey, Port, ValueKey};
use crate::{
    model::{Declared, Dim, Info, NewType},
    symbolic::Size,
    tensor::Tensor,
};
use foldhash::HashMap;

impl Editor<'_> {
    /// Takes inputs off the main graph. One that has an initializer becomes a constant.
    pub fn retain_inputs(&mut self, keep: impl Fn(&Self, ValueKey) -> bool) -> Vec<ValueKey> {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            self[Self::MAIN].inputs.iter().cloned().partition(|port| keep(self, port.value));
        self.graphs[0].inputs = kept;
        for port in &dropped {
            let value = &mut self.values[port.value.0];
            value.is_listed = false;
            value.maker = if value.data.is_some() { Definition::Stored } else { Definition::Nothing };
        }
        dropped.iter().map(|port| port.value).collect()
    }

    /// Whether an input has an initializer that a caller may override.
    pub fn has_default(&self, input: ValueKey) -> bool {
        self[input].maker == Definition::Input && self[input].data.is_some()
    }

    /// The type of an input's default, with its elements if they are few.
    pub fn default_of(&self, input: ValueKey) -> Option<Tensor> {
        Some(self[input].data.as_ref().filter(|_| self.has_default(input))?.decode().ok()?.tensor())
    }

    /// Whether its graph lists it as an input, as old files do with every initializer.
    pub fn is_input(&self, value: ValueKey) -> bool {
        self[value].is_listed
    }

    /// Whether the file has a type for it that an input or an output can have.
    pub fn has_declared_dtype(&self, value: ValueKey) -> bool {
        self.declaration(value).has_type()
    }

    /// Makes a value of the main graph an input, with the type that the file has for it.
    pub fn make_input(&mut self, value: ValueKey) -> ValueKey {
        if self[value].maker == Definition::Input {
            return value;
        }
        let input = self.add_value(Self::MAIN, Definition::Input, self[value].name);
        let info = self.declaration(value);
        self.graphs[0].inputs.push(Port { value: input, original: input, info });
        self.forward(value, input);
        input
    }

    /// Puts these inputs of the main graph first, in this order.
    pub fn order_inputs(&mut self, first: &[ValueKey]) {
        let places: HashMap<_, _> = first.iter().zip(0..).collect();
        self.graphs[0].inputs.sort_by_key(|port| places.get(&port.value).copied().unwrap_or(usize::MAX));
    }

    /// Gives the main graph these outputs, with the names and types that the file has for them.
    pub fn set_outputs(&mut self, outputs: &[ValueKey]) {
        let port = |&value: &ValueKey| Port { value, original: value, info: self.declaration(value) };
        self.graphs[0].outputs = outputs.iter().map(port).collect();
    }

    /// Whether new constants must be initializers that the main graph lists as inputs. Before IR 4 there are
    /// no others, and before opset 9 a Constant holds only floats. No caller can feed such an input.
    pub(super) fn lists_constants(&self) -> bool {
        self.ir_version() < 4 && self[Self::MAIN].opset < 9
    }

    pub(super) fn list_as_input(&mut self, constant: ValueKey) {
        let info = self.declaration(constant);
        self.graphs[0].inputs.push(Port { value: constant, original: constant, info });
        self.values[constant.0].is_listed = true;
    }

    pub(super) fn declaration(&self, value: ValueKey) -> Info {
        let main = &self[Self::MAIN];
        let port = main.inputs.iter().chain(&main.outputs).find(|port| port.original == value);
        let of_weight = || {
            let tensor = self.tensor(value).filter(|_| self[value].maker == Definition::Stored)?;
            let dims = tensor.shape.iter().flatten().map(|size| size.as_int().map_or(Dim::Open, Dim::Fixed));
            Some(Info::default().with_type(&Declared::Tensor(tensor.dtype, Some(dims.collect()))))
        };
        port.map(|port| port.info.clone())
            .or_else(|| self[value].info.clone())
            .or_else(of_weight)
            .unwrap_or_default()
    }

    pub fn set_input_type(&mut self, graph: GraphKey, at: usize, ty: &NewType) {
        let port = &mut self.graphs[graph.0].inputs[at];
        port.info = port.info.with_type(ty);
    }

    /// Lets an output of a graph show another value, of this type. It keeps its name.
    pub fn set_output(&mut self, graph: GraphKey, at: usize, value: ValueKey, ty: &NewType) {
        let port = &mut self.graphs[graph.0].outputs[at];
        (port.value, port.info) = (value, port.info.with_type(ty));
    }

    /// Declares the rank of each output of a graph that has no declared shape.
    pub fn declare_output_ranks(&mut self, graph: GraphKey) {
        for (at, port) in self[graph].outputs.clone().into_iter().enumerate() {
            let Some(tensor) = self.tensor(port.value).filter(|_| !port.info.has_shape()) else { continue };
            if let Some((dtype, shape)) = tensor.dtype.zip(tensor.shape.as_ref()) {
                let ranked = Declared::Tensor(Some(dtype), Some(vec![Dim::Open; shape.len()]));
                self.set_output(graph, at, port.value, &ranked);
            }
        }
    }

    /// Declares the length of a list that a node makes, if that is a number.
    pub fn declare_length(&mut self, list: ValueKey) {
        let Some(tensor) = self.tensor(list).filter(|_| self.producer(list).is_some()) else { return };
        if let Some(&[Size::Int(length)]) = tensor.shape.as_deref() {
            let ty = Declared::Tensor(tensor.dtype, Some(vec![Dim::Fixed(length)]));
            let info = &mut self.values[list.0].info;
            *info = Some(info.take().unwrap_or_default().with_type(&ty));
        }
    }

    /// Drops the declared types of the inner values whose shapes inference finds anyway.
    pub fn forget_inferred_types(&mut self) {
        for value in self.values.iter_mut().filter(|value| value.ty.shape().is_some()) {
            value.info = value.info.as_ref().map(Info::without_type);
        }
    }

    /// Drops the types that the file declares for inner values, for a rewrite that changes them.
    pub fn forget_types(&mut self) {
        self.values.iter_mut().for_each(|value| value.info = value.info.as_ref().map(Info::without_type));
    }
}
