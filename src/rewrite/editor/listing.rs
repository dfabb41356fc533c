//! Before IR version 4, every initializer is listed among its graph's inputs too.

use super::{Definition, Editor, Port};
use itertools::Itertools;

impl Editor<'_> {
    /// Writes the initializers as IR version 3 has them, or as the later ones do.
    /// Those of a subgraph that it does not list become Constant nodes.
    pub fn list_initializers(&mut self, is_listed: bool) {
        if is_listed {
            for value in self.initializers(Self::MAIN).filter(|&value| !self.is_input(value)).collect_vec() {
                let info = self.declaration(value);
                self.values[value.0].is_listed = true;
                self.graphs[0].inputs.push(Port { value, original: value, info });
            }
            self.graphs.iter_mut().for_each(|graph| graph.takes_initializers = false);
            return;
        }
        for graph in &mut self.graphs {
            graph.inputs.retain(|port| self.values[port.value.0].maker != Definition::Stored);
            graph.takes_initializers = !graph.is_function();
        }
        for value in self.values.iter_mut().filter(|value| value.maker == Definition::Stored) {
            value.is_listed = false;
        }
    }
}
