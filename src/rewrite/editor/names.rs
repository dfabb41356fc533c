//! Gives values and nodes their names: the original ones, unless those are taken.

use super::Label;
use crate::model::Names;
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

pub(super) type Text = Rc<[u8]>;

/// The names that are in use in a graph and those around it.
pub(super) struct Namespace<'a> {
    original: &'a Names,
    taken: HashSet<Text>,
    /// In the order in which they were taken.
    trail: Vec<Text>,
    /// The next number to try after each stem.
    counters: HashMap<Vec<u8>, usize>,
}

impl<'a> Namespace<'a> {
    pub fn new(original: &'a Names) -> Self {
        Self { original, taken: HashSet::default(), trail: Vec::new(), counters: HashMap::default() }
    }

    pub fn take(&mut self, label: Label) -> Text {
        let (stem, mut name) = match label {
            Label::Given(name) => (self.original.bytes(name), Some(Text::from(self.original.bytes(name)))),
            Label::Fresh(stem) => (stem.as_bytes(), None),
        };
        loop {
            if let Some(name) = name.filter(|name| self.taken.insert(name.clone())) {
                self.trail.push(name.clone());
                return name;
            }
            let counter = self.counters.entry(stem.to_vec()).or_default();
            *counter += 1;
            let numbered = [stem, format!("_{counter}").as_bytes()].concat();
            name = self.original.find_bytes(&numbered).is_err().then(|| numbered.into());
        }
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Frees the names that were taken since the mark.
    pub fn release(&mut self, mark: usize) {
        self.trail.drain(mark..).for_each(|name| _ = self.taken.remove(&name));
    }
}
