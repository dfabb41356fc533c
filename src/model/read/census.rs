//! Counts what an outline lists, so that one with too much is refused before any of it is decoded.
//!
//! An empty node takes two bytes in a file, and hundreds in memory.

use crate::{
    base::limits::{MAX_NAMED_VALUES, MAX_NESTING, MAX_NODES},
    model::{error::Problem, splice::Span},
};

#[derive(Clone, Copy)]
enum Kind {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
}

#[derive(Default)]
struct Census {
    /// Functions and graphs count too.
    nodes: usize,
    values: usize,
}

pub(super) fn check(outline: &[u8]) -> Result<(), Problem> {
    if outline.len() <= 2 * MAX_NODES {
        return Ok(());
    }
    Census::default().count(Span::of(outline), Kind::Model, 0)
}

impl Census {
    fn count(&mut self, message: Span, kind: Kind, depth: usize) -> Result<(), Problem> {
        for field in message.fields() {
            let Some(content) = field.content(field.number) else { continue };
            let inner = match (kind, field.number) {
                (Kind::Model, 7) | (Kind::Attribute, 6 | 11) => Kind::Graph,
                (Kind::Model, 25) => Kind::Function,
                (Kind::Graph, 1) | (Kind::Function, 7) => Kind::Node,
                (Kind::Node, 5) | (Kind::Function, 11) => Kind::Attribute,
                // Initializers, inputs, outputs and declared types.
                (Kind::Graph, 5 | 11..=13 | 15) | (Kind::Function, 4 | 5 | 12) | (Kind::Node, 2) => {
                    self.values += 1;
                    if self.values > MAX_NAMED_VALUES {
                        return Err(Problem::TooManyValues);
                    }
                    continue;
                }
                _ => continue,
            };
            self.nodes +=
                usize::from(!matches!((kind, inner), (_, Kind::Attribute) | (Kind::Model, Kind::Graph)));
            if self.nodes > MAX_NODES {
                return Err(Problem::TooManyNodes);
            }
            // The decoder refuses what is deeper.
            if depth < 4 * MAX_NESTING {
                self.count(content, inner, depth + 1)?;
            }
        }
        Ok(())
    }
}
