//! Name resolution: which value each name stands for, in the graph that the walk is in.

use super::ValueId;
use crate::model::{ModelFile, Name};

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Undefined,
    /// An input of a function that its caller leaves out.
    Absent,
    Value(ValueId),
}

/// A [`Binding`] in a quarter of the room, since there is one for each name in the file.
type Packed = u32;
const UNDEFINED: Packed = 0;
const ABSENT: Packed = 1;
const FIRST_VALUE: Packed = 2;

pub(super) struct Bindings {
    /// The binding of each name, by the name's index.
    current: Vec<Packed>,
    /// For each subgraph that the walk is in, the bindings to put back when it ends.
    shadowed: Vec<Vec<(Name, Packed)>>,
}

impl Bindings {
    pub fn new(model: &ModelFile) -> Self {
        Self { current: vec![UNDEFINED; model.names.count()], shadowed: Vec::new() }
    }

    #[inline]
    pub fn get(&self, name: Name) -> Binding {
        match if name.is_empty() { ABSENT } else { self.current[name.index()] } {
            UNDEFINED => Binding::Undefined,
            ABSENT => Binding::Absent,
            packed => Binding::Value(ValueId::at((packed - FIRST_VALUE) as usize)),
        }
    }

    #[inline]
    pub fn set(&mut self, name: Name, binding: Binding) {
        let packed = match binding {
            Binding::Undefined => UNDEFINED,
            Binding::Absent => ABSENT,
            // The budget ends long before 32 bits do.
            Binding::Value(value) => FIRST_VALUE + value.index() as Packed,
        };
        let before = std::mem::replace(&mut self.current[name.index()], packed);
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
