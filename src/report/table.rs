//! The graph as an aligned table: a row for each input and each output of a node.

use super::terminal::plain;
use crate::{
    analysis::flow::{Flow, Role},
    diagnostic::NodeId,
    infer::{Basis, Inference, Outcome, Scope, UsageError, ValueId},
    symbolic::Size,
    tensor::Tensor,
};
use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

const HEADINGS: [&str; 6] = ["NODE", "OPERATOR", "TYPE", "STRIDES", "TENSOR", "NOTES"];
/// A longer cell is printed whole, but does not widen its column for all the other rows.
const MAX_COLUMN: usize = 100;
/// A node's name of this length is not repeated in the names of its outputs.
const LONG_NAME: usize = 8;

/// Which rows to keep. A row must match one of the names, if any, and one of the operators, if any.
pub struct Filter {
    names: Vec<String>,
    ops: Vec<String>,
    fold: bool,
}

impl Filter {
    pub fn new(names: &[String], ops: &[String], fold: bool) -> Self {
        let tidy = |all: &[String]| {
            all.iter().map(|text| text.trim().to_lowercase()).filter(|text| !text.is_empty()).collect()
        };
        Self { names: tidy(names), ops: tidy(ops), fold }
    }

    fn matches_name(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|part| name.to_lowercase().contains(part))
    }

    fn matches_op(&self, op: &str) -> bool {
        self.ops.is_empty() || self.ops.contains(&op.to_lowercase())
    }

    /// Refuses a name or operator that nothing in the model has, which is most likely mistyped.
    fn check(&self, inference: &Inference) -> Result<(), UsageError> {
        let nodes = || inference.node_ids();
        let ops = || nodes().map(|node| inference.op_type(node)).unique();
        if let Some(op) = self.ops.iter().find(|&wanted| ops().all(|op| op.to_lowercase() != *wanted)) {
            return Err(UsageError::no_such("operator", op, ops()));
        }
        for part in &self.names {
            let values = inference.value_ids().map(|value| inference.name(value).into());
            let names = nodes().map(|node| inference.label(node)).chain(values).collect_vec();
            if !names.iter().any(|name| name.to_lowercase().contains(part)) {
                let known = names.iter().map(|name| &**name).unique();
                return Err(UsageError::no_such("name that contains", part, known));
            }
        }
        Ok(())
    }
}

struct Row {
    cells: [String; HEADINGS.len()],
    style: Style,
}

pub struct Table {
    rows: Vec<Row>,
}

impl Table {
    pub fn of(inference: &Inference, filter: &Filter) -> Result<Self, UsageError> {
        filter.check(inference)?;
        let headings = Row { cells: HEADINGS.map(String::from), style: Style::new().bold() };
        let mut builder = Builder { inference, filter, flow: Flow::of(inference), rows: vec![headings] };
        builder.scope(inference.main(), "");
        Ok(Self { rows: builder.rows })
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
            let widths = self.rows.iter().map(|row| row.cells[column].width());
            widths.filter(|&width| width <= MAX_COLUMN).max().unwrap_or(0) + 2
        });
        for Row { cells, style } in &self.rows {
            let (mut line, mut used, mut next_column) = (String::new(), 0, 0);
            for (cell, width) in cells.iter().zip(widths) {
                next_column += width;
                let padding = usize::saturating_sub(next_column, used + cell.width()).max(2);
                line.push_str(cell);
                line.extend(std::iter::repeat_n(' ', padding));
                used += cell.width() + padding;
            }
            writeln!(out, "{style}{}{style:#}", line.trim_end())?;
        }
        Ok(())
    }
}

struct Builder<'a> {
    inference: &'a Inference,
    filter: &'a Filter,
    flow: Flow,
    rows: Vec<Row>,
}

impl Builder<'_> {
    fn scope(&mut self, scope: &Scope, indent: &str) {
        let inference = self.inference;
        let outputs = scope.outputs.iter().flatten().copied().collect();
        for &input in &scope.inputs {
            if self.filter.ops.is_empty() && self.filter.matches_name(inference.name(input)) {
                let first_cells = [format!("{indent}{}", inference.name(input)), "(input)".into()];
                self.rows.push(self.row(first_cells, Some(input), &outputs, None, Style::new()));
            }
        }
        for &node in &scope.nodes {
            let start = self.rows.len();
            let wanted = self.matches(node);
            if wanted || !inference[node].subgraphs.is_empty() {
                self.node(node, &outputs, indent);
            }
            let own_end = self.rows.len();
            for &(role, inner) in &inference[node].subgraphs {
                let heading = self.rows.len();
                let mut cells = <[String; HEADINGS.len()]>::default();
                cells[0] = format!("{indent}  {}:", role.name());
                self.rows.push(Row { cells, style: Style::new().bold() });
                self.scope(&inference[inner], &format!("{indent}    "));
                if self.rows.len() == heading + 1 {
                    self.rows.pop();
                }
            }
            // A node stays, whatever the filter, to show where the rows of its subgraphs are.
            if !wanted && self.rows.len() == own_end {
                self.rows.truncate(start);
            }
        }
    }

    fn matches(&self, node: NodeId) -> bool {
        let (inference, filter) = (self.inference, self.filter);
        let mut outputs = inference[node].outputs.iter().flatten();
        (!filter.fold || self.flow.role(node) == Role::Main)
            && filter.matches_op(inference.op_type(node))
            && (filter.matches_name(&inference.label(node))
                || outputs.any(|&output| filter.matches_name(inference.name(output))))
    }

    fn node(&mut self, node: NodeId, graph_outputs: &foldhash::HashSet<ValueId>, indent: &str) {
        let (inference, visit) = (self.inference, &self.inference[node]);
        let style = match visit.outcome {
            Outcome::Failed => AnsiColor::Red.on_default().bold(),
            Outcome::NoRule | Outcome::Unknown(..) => AnsiColor::Yellow.on_default(),
            _ if self.flow.role(node) < Role::Main => Style::new().dimmed(),
            _ => Style::new(),
        };
        let mut outputs = visit.outputs.iter().flatten().copied();
        let first_cells = [format!("{indent}{}", inference.label(node)), inference.op_type(node).into()];
        self.rows.push(self.row(
            first_cells,
            outputs.next(),
            graph_outputs,
            why_unknown(visit.outcome),
            style,
        ));
        for output in outputs {
            self.rows.push(self.row(Default::default(), Some(output), graph_outputs, None, style));
        }
    }

    fn row(
        &self,
        [node, op]: [String; 2],
        value: Option<ValueId>,
        graph_outputs: &foldhash::HashSet<ValueId>,
        why_unknown: Option<&str>,
        style: Style,
    ) -> Row {
        let mut notes = why_unknown.map(String::from).into_iter().collect_vec();
        let [mut ty, mut strides, mut name] = <[String; 3]>::default();
        if let Some(id) = value {
            let value = &self.inference[id];
            let layout = value.ty.as_tensor().and_then(Tensor::strided);
            ty = value.ty.to_string();
            name = shortened(self.inference.name(id), &node);
            strides = layout.as_ref().map_or("?".into(), |x| format!("[{}]", x.strides.iter().format(", ")));
            let offset = layout.map(|x| x.offset).filter(|&offset| offset != Size::ZERO);
            let offset = offset.map(|offset| format!(" at offset {offset}")).unwrap_or_default();
            if graph_outputs.contains(&id) {
                notes.push("output".into());
            }
            notes
                .extend(value.view_of.map(|owner| format!("view of {}{offset}", self.inference.name(owner))));
            notes.extend(on_trust(value.basis).map(String::from));
        }
        Row { cells: [node, op, ty, strides, name, notes.join("; ")].map(|cell| plain(&cell)), style }
    }
}

/// `…_output_0` for a tensor that is named after a node with a long name.
fn shortened(tensor: &str, node: &str) -> String {
    let node = node.trim_start();
    let rest = tensor.strip_prefix(node).filter(|rest| !rest.is_empty() && node.len() >= LONG_NAME);
    rest.map_or_else(|| tensor.into(), |rest| format!("…{rest}"))
}

/// Why a node's outputs are unknown.
pub(super) fn why_unknown(outcome: Outcome) -> Option<&'static str> {
    match outcome {
        Outcome::Checked | Outcome::Unchecked(_) => None,
        Outcome::Unknown(reason, _) => Some(reason),
        Outcome::NoRule => Some("there is no rule for the operator"),
        Outcome::Failed => Some("the node fails"),
        Outcome::AfterFault => Some("an earlier node fails"),
    }
}

/// A note for a type that is declared in the file, or inferred from one that is.
pub(super) fn on_trust(basis: Basis) -> Option<&'static str> {
    match basis {
        Basis::Inferred | Basis::Fault => None,
        Basis::Declared => Some("declared in the file, not inferred"),
        Basis::FromDeclared => Some("inferred from a declared type"),
    }
}
