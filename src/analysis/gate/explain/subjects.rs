//! What there is to say of a symbol, and of a node.

use super::{Explanation, Tracer};
use crate::{
    analysis::gate::{cause, describe, finding, hint::exporter_notes, obstacle},
    diagnostic::NodeId,
    infer::{Source, SymbolInfo, ValueId},
    symbolic::Size,
};
use itertools::Itertools;

/// A longer list is cut short.
const MAX_LISTED: usize = 8;

#[derive(Default)]
struct Rows(Vec<(String, String)>);

impl Rows {
    /// The label goes with the first line.
    fn add(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        let mut lines = lines.into_iter().collect_vec();
        if lines.len() > MAX_LISTED + 1 {
            let more = lines.split_off(MAX_LISTED).len();
            lines.push(format!("and {more} more"));
        }
        let labels = [label].into_iter().chain(std::iter::repeat("")).map(String::from);
        self.0.extend(labels.zip(lines));
    }

    fn about(self, name: &str, what: String) -> Explanation {
        Explanation { name: name.into(), ty: what, remark: None, facts: self.0, axes: Vec::new() }
    }
}

impl Tracer<'_> {
    pub(super) fn symbol(&self, &SymbolInfo { symbol, source }: &SymbolInfo) -> Explanation {
        let (inference, mut rows) = (self.inference, Rows::default());
        let what = match source {
            Source::Input { input, axis, .. } => {
                format!("axis {axis} of the input `{}`", &inference.model[input])
            }
            Source::Data { node, .. } => self.arising(node, Some(source)),
            Source::Lost { node, .. } => match cause::lost_size(inference, symbol.into()) {
                Some(cause) => self.lost("unknown", cause),
                None => self.arising(node, Some(source)),
            },
        };
        rows.add("range", [symbol.bounds().to_string()]);
        if let Some(node) = source.node() {
            self.surroundings(node, &mut rows);
        }
        let needs = inference.requires.iter().filter(|x| x.condition.symbols().contains(&symbol));
        rows.add("needs", needs.map(|x| format!("{} for {}", x.condition, inference.label(x.node))));
        let has_it = |value: &ValueId| {
            inference[*value].ty.shape().into_iter().flatten().any(|size| size.symbols().contains(&symbol))
        };
        let all = inference.value_ids().filter(has_it).collect_vec();
        let outputs = inference.main().outputs.iter().flatten().copied().filter(has_it);
        rows.add("first in", all.first().map(|&value| self.typed(value)));
        rows.add("outputs", outputs.map(|value| self.typed(value)));
        rows.add("tensors", [all.len().to_string()]);
        rows.about(symbol.name(), what)
    }

    /// A size that the flags have made a number or a formula.
    pub(super) fn fixed(&self, (name, size): &(String, Size)) -> Explanation {
        Rows::default().about(name, format!("{size}, as given"))
    }

    pub(super) fn visit(&self, node: NodeId) -> Explanation {
        let (inference, mut rows) = (self.inference, Rows::default());
        self.surroundings(node, &mut rows);
        rows.add("gives", inference[node].outputs.iter().flatten().map(|&value| self.typed(value)));
        let needs = inference.requirements.iter().filter(|x| x.node == node);
        let when = |certain| if certain { "" } else { " if the data takes the run there" };
        rows.add("needs", needs.map(|x| format!("{}{}", x.condition, when(x.certain))));
        rows.add("assumes", inference.assumptions.iter().filter(|x| x.node == Some(node)).map(describe));
        let unchecked = obstacle::unchecked_nodes(inference).find(|obstacle| obstacle.node == Some(node));
        rows.add("unchecked", unchecked.map(|obstacle| obstacle.reason(inference)));
        rows.about(&inference.label(node), inference.op_type(node).into())
    }

    /// Where a node stands, what it reads, and what its subgraphs give.
    fn surroundings(&self, node: NodeId, rows: &mut Rows) {
        let inference = self.inference;
        let (module, source) = exporter_notes(&inference.model[inference[node].node].notes());
        rows.add("inside", inference[node].parent.map(|parent| self.node(parent)));
        rows.add("module", module);
        rows.add("source", source);
        rows.add("reads", inference[node].inputs.iter().flatten().map(|&value| self.typed(value)));
        for &(role, scope) in &inference[node].subgraphs {
            rows.add(role.name(), inference[scope].outputs.iter().flatten().map(|&value| self.typed(value)));
        }
    }

    /// `shape: int64[2] = [batch, 4]`
    fn typed(&self, value: ValueId) -> String {
        let elements = finding::elements(self.inference, value).map(|list| format!(" = {list}"));
        format!(
            "{}: {}{}",
            self.inference.name(value),
            self.inference[value].ty,
            elements.unwrap_or_default()
        )
    }
}
