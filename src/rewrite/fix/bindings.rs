//! Decides what each name stands for, where nodes are unsorted or a name is defined again.
//!
//! With one definition for each name, the order of the nodes does not matter. With several, only the stored
//! order tells which one a reader means: the latest before it. So that order must itself be sound.

use super::round::{Round, two_readings};
use crate::{
    base::words::listed,
    diagnostic::Code,
    model::{Name, Node},
    ops::{self, Op, Traits},
    rewrite::{
        driver::Declined,
        editor::{Editor, GraphKey, NodeKey, ValueKey},
    },
};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

struct Binder<'e, 'a> {
    editor: &'e mut Editor<'a>,
    /// The definitions in force in the current function or model, outermost graph first.
    scopes: Vec<HashMap<&'a str, ValueKey>>,
    read: HashSet<ValueKey>,
    renamed: IndexSet<&'a str>,
    is_unsorted: bool,
}

pub fn repair<'a>(round: &mut Round<'a>, editor: &mut Editor<'a>) -> Result<(), Declined> {
    let (scopes, read, renamed) = Default::default();
    let mut binder = Binder { editor, scopes, read, renamed, is_unsorted: false };
    binder.graph(Editor::MAIN)?;
    if binder.is_unsorted {
        round.made("sorted the nodes");
    }
    if !binder.renamed.is_empty() {
        let names = listed(binder.renamed.iter().copied());
        round.made(format!("gave each definition of {names} a name of its own"));
    }
    Ok(())
}

impl<'a> Binder<'_, 'a> {
    fn text(&self, name: Name) -> &'a str {
        let inference = self.editor.inference;
        &inference.model[name]
    }

    fn find(&self, name: &str) -> Option<ValueKey> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }

    fn graph(&mut self, graph: GraphKey) -> Result<(), Declined> {
        let editor = &*self.editor;
        let given = editor[graph].inputs.iter().map(|port| port.value).chain(editor.initializers(graph));
        let given: HashMap<_, _> = given.filter_map(|value| Some((editor.name(value)?, value))).collect();
        let mut definitions: IndexMap<&str, Vec<ValueKey>> =
            given.iter().map(|(&name, &x)| (name, vec![x])).collect();
        let mut nodes =
            editor[graph].nodes.iter().filter_map(|&x| Some((x, editor.stored_node(x)?.1))).collect_vec();
        let made = nodes.iter().flat_map(|&(node, _)| editor[node].outputs.iter().flatten().copied());
        let mut contested = IndexSet::new();
        for (name, value) in made.filter_map(|value| Some((editor.name(value)?, value))) {
            let all = definitions.entry(name).or_default();
            all.push(value);
            if all.len() > 1 || self.find(name).is_some() {
                contested.insert(name);
            }
        }
        self.scopes.push(given);
        let stored = nodes.iter().copied().sorted_by_key(|(_, node)| node.position).collect_vec();
        if !contested.is_empty() && self.runs_in_order(&stored, &definitions) {
            nodes = stored;
        } else {
            self.refuse_unclear_reads(&stored, &contested, &definitions)?;
            let has_cycle = nodes.iter().any(|(_, node)| node.in_cycle);
            self.is_unsorted |= !has_cycle && !nodes.is_sorted_by_key(|(_, node)| node.position);
        }
        for (node, stored) in nodes {
            self.node(node, stored)?;
        }
        for at in 0..self.editor[graph].outputs.len() {
            let name = self.editor.name(self.editor[graph].outputs[at].value);
            if let Some(value) = name.and_then(|name| self.find(name)) {
                self.read.insert(value);
                self.editor.rebind_output(graph, at, value);
            }
        }
        self.scopes.pop();
        for name in contested {
            self.refuse_overwritten(name, &definitions[name])?;
            self.renamed.insert(name);
        }
        Ok(())
    }

    fn node(&mut self, node: NodeKey, stored: &Node) -> Result<(), Declined> {
        for (at, &name) in stored.inputs.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if let Some(value) = self.find(self.text(name)) {
                self.read.insert(value);
                self.editor.set_input(node, at, value);
            }
        }
        for body in self.editor[node].bodies.clone() {
            if self.editor[body].is_function() {
                let outer = std::mem::take(&mut self.scopes);
                self.graph(body)?;
                self.scopes = outer;
            } else {
                self.graph(body)?;
            }
        }
        for value in self.editor[node].outputs.clone().into_iter().flatten() {
            if let Some((name, scope)) = self.editor.name(value).zip(self.scopes.last_mut()) {
                scope.insert(name, value);
            }
        }
        Ok(())
    }

    /// The names that a node and its subgraphs read.
    fn reads(&self, node: &Node) -> Vec<&'a str> {
        let model = &self.editor.inference.model;
        let captured = node.subgraphs().flat_map(|graph| &model[graph].captured);
        node.inputs
            .iter()
            .chain(captured)
            .filter(|name| !name.is_empty())
            .map(|&name| self.text(name))
            .collect()
    }

    /// Whether each of the graph's own names has a definition before it is read.
    fn runs_in_order(&self, nodes: &[(NodeKey, &Node)], own: &IndexMap<&str, Vec<ValueKey>>) -> bool {
        let mut defined = HashSet::default();
        for (_, node) in nodes {
            let is_missing =
                |name: &str| own.contains_key(name) && !defined.contains(name) && self.find(name).is_none();
            if self.reads(node).into_iter().any(is_missing) {
                return false;
            }
            defined.extend(node.outputs.iter().map(|&name| self.text(name)));
        }
        true
    }

    /// In an unsorted graph, a contested name is clear only if it has one definition there, stored before its readers.
    fn refuse_unclear_reads(
        &self,
        nodes: &[(NodeKey, &Node)],
        contested: &IndexSet<&str>,
        own: &IndexMap<&str, Vec<ValueKey>>,
    ) -> Result<(), Declined> {
        if contested.is_empty() {
            return Ok(());
        }
        let mut defined = HashSet::default();
        let mut unclear = contested.iter().copied().find(|&name| own[name].len() > 1);
        for (_, node) in nodes {
            let is_early = |name: &&str| contested.contains(*name) && !defined.contains(*name);
            unclear = unclear.or(self.reads(node).into_iter().find(is_early));
            defined.extend(node.outputs.iter().map(|&name| self.text(name)));
        }
        let Some(name) = unclear else { return Ok(()) };
        let message = format!("`{name}` is defined twice, in a graph whose nodes are not sorted");
        Err(two_readings(Code::RedefinedName, message, "its readers may mean either; rename one"))
    }

    /// A definition that nothing reads may have been meant by the readers of another.
    fn refuse_overwritten(&mut self, name: &str, values: &[ValueKey]) -> Result<(), Declined> {
        if values.iter().map(|value| self.read.contains(value)).all_equal() {
            return Ok(());
        }
        let editor = &mut *self.editor;
        let computation = |&value: &ValueKey| {
            let node = editor.producer(value).filter(|&node| editor[node].bodies.is_empty())?;
            let [domain, op, _] = editor.operator(node);
            let operator = ops::find(domain, op);
            let at = editor[node].outputs.iter().position(|&output| output == Some(value));
            let is_pure = !operator.is([Op::Other, Op::Dropout]) && !operator.is(Traits::RANDOM);
            is_pure.then(|| (operator.op, editor.inputs(node), editor.attribute_messages(node), at))
        };
        let computations: Option<Vec<_>> = values.iter().map(computation).collect();
        if !computations.is_some_and(|all| all.iter().all_equal()) {
            let message = format!("`{name}` is defined twice, and nothing would read one of the two");
            return Err(two_readings(
                Code::RedefinedName,
                message,
                "its readers may mean either; rename one",
            ));
        }
        // The nodes are copies of one, so those that nothing reads go.
        for &value in values {
            if let Some(node) = editor.producer(value) {
                editor.set_pinned(node, false);
            }
        }
        Ok(())
    }
}
