//! One look at a model: its faults, the repairs that are made, and the choices that are left to the user.

use crate::{
    analysis::gate::Finding,
    diagnostic::{Code, Diagnostic, Severity},
    infer::Inference,
    model::{ModelFile, NodeRef},
    ops::{custom::qualified, schema::Schema},
    rewrite::{
        driver::Declined,
        editor::{Editor, NodeKey},
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::{iter::successors, rc::Rc, sync::Arc};

/// The repaired model, or `None` if this kind of repair has nothing to do.
pub type Repaired = Result<Option<Arc<ModelFile>>, Declined>;

/// A repair, with the operator and the name of its node if it has one.
#[derive(PartialEq, Eq, Hash)]
pub struct Applied {
    pub node: Option<(String, String)>,
    pub how: String,
}

pub struct Round<'a> {
    /// Conservative. Repairs rest on this one.
    pub source: &'a Inference,
    /// As `check` infers it. The faults are placed at its nodes.
    pub checked: &'a Inference,
    faults: &'a [Diagnostic],
    /// The nodes at which `check` has a fault.
    blamed: HashSet<NodeRef>,
    /// If a missing import of the default domain was added, the newest opset that would fit too.
    pub newest_fitting: Option<i64>,
    made: Vec<Applied>,
    choices_by_node: HashMap<NodeRef, String>,
    choices_by_code: HashMap<Code, String>,
    schemas: HashMap<([&'a str; 2], i64), Option<Rc<Schema>>>,
}

/// For a fault that no later repair may pass over, since writing the graph would pick a reading.
pub fn two_readings(code: Code, message: String, choices: &str) -> Declined {
    let finding = Finding::new(Severity::Error, code, message);
    Declined::Forbidden(vec![Finding { hint: Some(format!("nothing is repaired: {choices}")), ..finding }])
}

impl<'a> Round<'a> {
    pub fn new(source: &'a Inference, checked: &'a Inference, faults: &'a [Diagnostic]) -> Self {
        let (made, choices_by_node, choices_by_code, schemas) = Default::default();
        let blamed = faults.iter().filter_map(|fault| Some(checked[fault.node?].node)).collect();
        Self {
            source,
            checked,
            faults,
            blamed,
            newest_fitting: None,
            made,
            choices_by_node,
            choices_by_code,
            schemas,
        }
    }

    pub fn has(&self, code: Code) -> bool {
        self.faults.iter().any(|fault| fault.code == code)
    }

    /// The nodes at which `check` has one of these faults. `None` stands for those that have no node.
    pub fn places(&self, is_meant: impl Fn(Code) -> bool) -> HashSet<Option<NodeRef>> {
        let faults = self.faults.iter().filter(|fault| is_meant(fault.code));
        faults.map(|fault| fault.node.map(|node| self.checked[node].node)).collect()
    }

    /// Where `check` may place a fault of the node: there, or at the If if it does not follow the branch.
    fn places_of(&self, editor: &Editor, node: NodeKey) -> Vec<NodeRef> {
        let around = successors(editor[node].visit, |&inner| self.source[inner].parent);
        around.map(|visit| self.source[visit].node).collect()
    }

    pub fn is_suspect(&self, editor: &Editor, node: NodeKey) -> bool {
        self.places_of(editor, node).iter().any(|place| self.blamed.contains(place))
    }

    /// An editor that drops no node.
    pub fn editor(&self) -> Editor<'a> {
        Editor::open_with_faults(self.source)
    }

    /// The edited model, if a repair was made.
    pub fn finish(&self, editor: Editor) -> Repaired {
        if self.made.is_empty() { Ok(None) } else { Ok(Some(editor.finish()?.model)) }
    }

    /// The version of a node's domain. `None` for a call of a function, and if the domain is not imported.
    pub fn opset(&self, editor: &Editor, node: NodeKey) -> Option<i64> {
        let (model, (_, stored)) = (&self.source.model, editor.stored_node(node)?);
        if model.functions.contains_key(&(stored.domain, stored.op, stored.overload)) {
            return None;
        }
        if stored.domain.is_empty() {
            return Some(editor[editor[node].graph].opset).filter(|&opset| opset > 0);
        }
        model.opsets.get(&stored.domain).copied()
    }

    /// The version of a node's operator that is in force, and the opset.
    pub fn schema(&mut self, editor: &Editor<'a>, node: NodeKey) -> Option<(Rc<Schema>, i64)> {
        let ([domain, name, _], opset) = (editor.operator(node), self.opset(editor, node)?);
        let find = || Schema::find(&qualified(domain, name), opset).map(Rc::new);
        Some((self.schemas.entry(([domain, name], opset)).or_insert_with(find).clone()?, opset))
    }

    pub fn made(&mut self, how: impl Into<String>) {
        self.made.push(Applied { node: None, how: how.into() });
    }

    pub fn made_at(&mut self, editor: &Editor, node: NodeKey, how: impl Into<String>) {
        let model = &self.source.model;
        let named =
            editor.stored_node(node).map(|(at, x)| (model[x.op].to_owned(), model.label(at).into_owned()));
        self.made.push(Applied { node: named, how: how.into() });
    }

    pub fn take_made(&mut self) -> Vec<Applied> {
        std::mem::take(&mut self.made)
    }

    /// Notes what the user can choose between, for the error at this node. The first note counts.
    pub fn leave(&mut self, editor: &Editor, node: NodeKey, choices: String) {
        for place in self.places_of(editor, node) {
            self.choices_by_node.entry(place).or_insert_with(|| choices.clone());
        }
    }

    /// The same for the errors of one code.
    pub fn leave_all(&mut self, code: Code, choices: String) {
        self.choices_by_code.insert(code, choices);
    }

    /// The errors that are left, each with its choices.
    pub fn decline(&self) -> Declined {
        let errors = self.faults.iter().filter(|fault| fault.is_error()).cloned().collect_vec();
        let mut findings = Finding::all(self.checked, &errors);
        for (finding, error) in findings.iter_mut().zip(&errors) {
            let of_node = error.node.and_then(|node| self.choices_by_node.get(&self.checked[node].node));
            finding.hint = Some(match self.choices_by_code.get(&error.code).or(of_node) {
                Some(choices) => format!("nothing is repaired: {choices}"),
                None => {
                    let advice = finding.hint.as_deref().unwrap_or(error.code.advice());
                    format!("nothing is repaired, since the file does not tell what was meant. {advice}")
                }
            });
        }
        Declined::Forbidden(findings)
    }
}
