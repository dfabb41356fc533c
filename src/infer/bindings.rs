//! Which value each name stands for, at the place where the walk is.

use super::ValueId;
use crate::model::{ModelFile, Name};

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Undefined,
    /// An input of a function that its caller leaves out.
    Absent,
    Value(ValueId),
}

pub(super) struct Bindings {
    /// By the index of the name.
    current: Vec<Binding>,
    /// For each subgraph that the walk is in, the bindings to put back when it ends.
    shadowed: Vec<Vec<(Name, Binding)>>,
}

impl Bindings {
    pub fn new(model: &ModelFile) -> Self {
        Self { current: vec![Binding::Undefined; model.names.count()], shadowed: Vec::new() }
    }

    pub fn get(&self, name: Name) -> Binding {
        if name.is_empty() { Binding::Absent } else { self.current[name.index()] }
    }

    pub fn set(&mut self, name: Name, binding: Binding) {
        let before = std::mem::replace(&mut self.current[name.index()], binding);
        if let Some(shadowed) = self.shadowed.last_mut() {
            shadowed.push((name, before));
        }
    }

    pub fn enter_subgraph(&mut self) {
        self.shadowed.push(Vec::new());
    }

    pub fn leave_subgraph(&mut self) {
        for (name, binding) in self.shadowed.pop().into_iter().flatten().rev() {
            self.current[name.index()] = binding;
        }
    }
}
