//! Counts what an outline lists, so that one with too much is refused before any of it is decoded.
//!
//! An empty node takes two bytes in a file, and hundreds in memory.

use crate::{
    base::limits::{MAX_NAMED_VALUES, MAX_NODES},
    model::{
        error::Problem,
        fields::*,
        outline::{Kind, MAX_DEPTH},
        splice::Span,
    },
};

#[derive(Default)]
struct Counts {
    /// Functions and graphs count too.
    nodes: usize,
    values: usize,
}

pub(super) fn check(outline: &[u8]) -> Result<(), Problem> {
    if outline.len() <= 2 * MAX_NODES {
        return Ok(());
    }
    Counts::default().count(Span::of(outline), Kind::Model, 0)
}

/// Whether a field is an initializer, an input, an output or a declared type.
fn is_named_value(kind: Kind, number: u32) -> bool {
    match kind {
        Kind::Graph => {
            matches!(number, GRAPH_INITIALIZER | GRAPH_SPARSE_INITIALIZER | GRAPH_INPUT..=GRAPH_VALUE_INFO)
        }
        Kind::Function => matches!(number, FUNCTION_INPUT | FUNCTION_OUTPUT | FUNCTION_VALUE_INFO),
        Kind::Node => number == NODE_OUTPUT,
        _ => false,
    }
}

impl Counts {
    fn count(&mut self, message: Span, kind: Kind, depth: usize) -> Result<(), Problem> {
        for field in message.fields() {
            let Some(content) = field.content(field.number) else { continue };
            if is_named_value(kind, field.number) {
                self.values += 1;
                if self.values > MAX_NAMED_VALUES {
                    return Err(Problem::TooManyValues);
                }
                continue;
            }
            let inner = match kind.of_field(field.number) {
                None | Some(Kind::Sparse | Kind::Tensor | Kind::Weight) => continue,
                Some(inner) => inner,
            };
            let is_main_graph = kind == Kind::Model && inner == Kind::Graph;
            if inner != Kind::Attribute && !is_main_graph {
                self.nodes += 1;
            }
            if self.nodes > MAX_NODES {
                return Err(Problem::TooManyNodes);
            }
            // The decoder refuses what is deeper.
            if depth < MAX_DEPTH {
                self.count(content, inner, depth + 1)?;
            }
        }
        Ok(())
    }
}
