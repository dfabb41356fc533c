//! Changes to the inputs and outputs of graphs.

use super::{Editor, GraphKey, Maker, Port, ValueKey};
use crate::model::{Info, NewType};

impl Editor<'_> {
    /// Takes inputs off the main graph. One that has an initializer becomes a constant.
    pub fn retain_inputs(&mut self, keep: impl Fn(&Self, ValueKey) -> bool) {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            self[Self::MAIN].inputs.iter().cloned().partition(|port| keep(self, port.value));
        self.graphs[0].inputs = kept;
        for port in dropped {
            let value = &mut self.values[port.value.0];
            value.maker = if value.data.is_some() { Maker::Stored } else { Maker::Nothing };
        }
    }

    pub fn has_default(&self, input: ValueKey) -> bool {
        self[input].data.is_some()
    }

    /// Makes a value of the main graph an input, in the place of its node's output.
    pub fn add_input(&mut self, value: ValueKey, ty: &NewType) -> ValueKey {
        let input = self.add_value(Self::MAIN, Maker::Input, self[value].name);
        (self.values[input.0].ty, self.values[input.0].inferred) =
            (self[value].ty.clone(), self[value].inferred);
        let info = self[value].info.clone().unwrap_or_default().with_type(ty);
        self.graphs[0].inputs.push(Port { value: input, original: input, info });
        self.forward(value, input);
        input
    }

    /// Gives the main graph these outputs, under their own names.
    pub fn set_outputs(&mut self, outputs: &[(ValueKey, NewType)]) {
        let port = |(value, ty): &(ValueKey, NewType)| {
            let old = self[Self::MAIN].outputs.iter().find(|port| port.original == *value);
            let info = old.map(|port| &port.info).or(self[*value].info.as_ref()).cloned().unwrap_or_default();
            Port { value: *value, original: *value, info: info.with_type(ty) }
        };
        self.graphs[0].outputs = outputs.iter().map(port).collect();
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

    /// Drops the types that the file declares for inner values, for a rewrite that changes them.
    pub fn forget_types(&mut self) {
        self.values.iter_mut().for_each(|value| value.info = value.info.as_ref().map(Info::without_type));
    }
}
