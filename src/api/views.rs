//! An inferred model as people read it: an explanation, a table or a page.

use super::{Demands, Error, Report};
use crate::{
    analysis::gate::{self, explain},
    infer::UsageError,
    report::{
        gate::human::write_explanations,
        page,
        table::{Filter, Table},
    },
};
use std::{fmt, path::Path};

/// Text for a terminal. `Display` gives it without its colours.
#[derive(Clone, Debug)]
pub struct Text(pub(crate) String);

/// Which nodes [`Report::table`] lists. By default, all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Rows {
    names: Vec<String>,
    ops: Vec<String>,
    fold: bool,
}

impl Rows {
    /// Nodes whose name, or an output's, contains this text, like `--name`.
    pub fn name(mut self, text: &str) -> Self {
        self.names.push(text.into());
        self
    }

    /// Nodes of this operator, like `--op`.
    pub fn op(mut self, operator: &str) -> Self {
        self.ops.push(operator.into());
        self
    }

    /// Leaves out constants and shape arithmetic, like `--fold`.
    pub fn fold(self, fold: bool) -> Self {
        Self { fold, ..self }
    }
}

impl Report {
    /// Where each size of a tensor comes from or why it is unknown, or what a node or a symbol is.
    /// Long chains are shortened unless `full` is set.
    pub fn explain(&self, name: &str, full: bool) -> Result<Text, Error> {
        self.read(|inference| {
            let explanation = explain(inference, name).map_err(|error| self.blame(error))?;
            super::render(|out| write_explanations(out, &explanation, full)).map(Text)
        })
    }

    /// The table of nodes, shapes, strides and views that `onnx-shapes show` prints.
    pub fn table(&self, rows: &Rows) -> Result<Text, Error> {
        self.read(|inference| {
            let table = Table::of(inference, &Filter::new(&rows.names, &rows.ops, rows.fold));
            let table = table.map_err(Error::usage)?;
            super::render(|out| table.write(out)).map(Text)
        })
    }

    /// The graph as one page that works offline, as `onnx-shapes show --html` writes it.
    pub fn html(&self) -> Result<String, Error> {
        self.html_demanding(&Demands::default())
    }

    /// The same page, with the verdicts on [`Demands::target`], [`Demands::independent`] and [`Demands::padding`].
    pub fn html_demanding(&self, demands: &Demands) -> Result<String, Error> {
        let title = Path::new(&self.model).file_name().unwrap_or_default().to_string_lossy();
        self.read(|inference| {
            let targets = &super::targets::read_profiles(&demands.targets)?;
            let demands =
                gate::Demands { targets, questions: &demands.questions, ..gate::Demands::default() };
            let data =
                page::data(inference, &inference.options, demands, &title).map_err(|x| self.blame(x))?;
            super::render(|out| page::write(out, &data))
        })
    }

    fn blame(&self, error: UsageError) -> Error {
        Error::usage(format!("{}: {error}", self.model))
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        anstream::adapter::strip_str(self.0.trim_end()).fmt(f)
    }
}
