//! What each name stands for, at the place where the pass is.

use crate::{
    model::{ModelFile, Name},
    ops::schema::Kind,
};

#[derive(Clone, Copy, Default)]
pub(super) struct Binding {
    pub kind: Option<Kind>,
    pub definer: Definer,
    pub is_read: bool,
    /// Whether its own graph reads it, and not only a subgraph.
    pub is_read_nearby: bool,
    /// Whether a declaration of it has been looked at. Only the last one counts.
    pub is_declared: bool,
    /// That of its graph. The main graph's is 1.
    depth: u16,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Definer {
    #[default]
    Input,
    /// An initializer or a Constant, which ONNX Runtime takes for one.
    Stored,
    Node,
}

pub(super) struct Scopes {
    /// By the index of the name.
    bindings: Vec<Binding>,
    /// For each graph: the least depth that it sees, and the bindings to put back when it ends.
    open: Vec<(u16, Vec<(Name, Binding)>)>,
}

impl Scopes {
    pub fn new(model: &ModelFile) -> Self {
        Self { bindings: vec![Binding::default(); model.names.count()], open: Vec::new() }
    }

    pub fn depth(&self) -> u16 {
        self.open.len() as u16
    }

    pub fn enter(&mut self, sees_outside: bool) {
        let floor = self.open.last().filter(|_| sees_outside).map_or(self.depth() + 1, |outer| outer.0);
        self.open.push((floor, Vec::new()));
    }

    pub fn leave(&mut self) {
        for (name, binding) in self.open.pop().into_iter().flat_map(|(_, shadowed)| shadowed).rev() {
            self.bindings[name.index()] = binding;
        }
    }

    pub fn get(&mut self, name: Name) -> Option<&mut Binding> {
        let floor = self.open.last()?.0;
        Some(&mut self.bindings[name.index()]).filter(|binding| binding.depth >= floor)
    }

    /// Whether a graph around the current one defines it.
    pub fn is_outer(&mut self, name: Name) -> bool {
        let depth = self.depth();
        self.get(name).is_some_and(|binding| binding.depth < depth)
    }

    pub fn define(&mut self, name: Name, kind: Option<Kind>, definer: Definer) {
        if name.is_empty() {
            return;
        }
        let binding = Binding { kind, definer, depth: self.depth(), ..Binding::default() };
        let before = std::mem::replace(&mut self.bindings[name.index()], binding);
        if let [_, .., (_, shadowed)] = &mut self.open[..] {
            shadowed.push((name, before));
        }
    }
}
