//! Gives the main graph's inputs and outputs other types, under their old names.

use super::{Definition, Editor, Port, ValueKey};
use crate::model::NewType;

impl Editor<'_> {
    /// Puts a new input of this type in the place of one, and gives it. The caller forwards the old one.
    pub fn replace_input(&mut self, at: usize, ty: &NewType) -> ValueKey {
        let old = self[Self::MAIN].inputs[at].clone();
        let value = self.add_value(Self::MAIN, Definition::Input, self[old.value].name);
        // The denotations of the old type would not fit.
        let info = old.info.without_type().with_type(ty);
        self.graphs[0].inputs[at] = Port { value, original: value, info };
        value
    }

    /// Lets an output show another value, with nothing of its old type.
    pub fn replace_output(&mut self, at: usize, value: ValueKey, ty: &NewType) {
        let port = &mut self.graphs[0].outputs[at];
        (port.value, port.info) = (value, port.info.without_type().with_type(ty));
    }
}
