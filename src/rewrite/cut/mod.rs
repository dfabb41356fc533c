//! Writes the part of a model between some of its tensors.
//!
//! The part has what its outputs need, back to the cut. Of what lies before the cut, constants are
//! taken along, sizes are made anew from the part's inputs, and the rest become further inputs.

mod ends;

use super::{
    driver::{Declined, Promise, Transform},
    editor::{Definition, Editor, ValueKey},
    pass::Pass,
    sizes::{SizeBuilder, Sizes},
    summary::Summary,
    types::{self, SizeNames},
};
use crate::{
    infer::{Inference, UsageError, infer},
    model::ModelFile,
    ops::Traits,
};
use ends::{find, require_type};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::sync::Arc;

/// The names of tensors. Without any, an end of the part is that of the model.
#[derive(Clone, Debug, Default)]
pub struct Cut {
    pub from: Vec<String>,
    pub to: Vec<String>,
}

/// What a value is computed from.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Dependence {
    Constants,
    /// Sizes of tensors that the part has.
    OwnSizes,
    /// Also sizes of tensors before the cut.
    ForeignSizes,
    Data,
}

impl Transform for Cut {
    fn promise(&self) -> Promise {
        Promise { changes_interface: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        if self.from.is_empty() && self.to.is_empty() {
            return Err(UsageError("name a tensor to cut from, or one to cut to".into()).into());
        }
        summary.note_assumptions(source);
        let inferred = |model: Arc<ModelFile>| infer(&model, &source.options);
        let (head, ends) = head(source, self, summary)?;
        // The new inputs and outputs take their types from what this stores.
        let typed = types::store_all(&inferred(head)?, SizeNames::Everywhere, &mut Vec::new())?;
        let part = inferred(part(source, &inferred(typed)?, &ends, summary)?)?;
        if part.has_errors() {
            return Err(Declined::invalid(&part));
        }
        types::store_all(&part, SizeNames::AsDeclared, &mut summary.notes)
    }
}

/// The model up to the ends, and the ends with the outputs filled in.
/// The rest goes first, so that no size in the part rests on what only the rest needs.
fn head(whole: &Inference, ends: &Cut, summary: &mut Summary) -> Result<(Arc<ModelFile>, Cut), Declined> {
    let (facts, none) = (whole.facts(), HashSet::default());
    let pass = Pass::new(Editor::open(whole), &facts, &none);
    let (from, to) = (find(&pass.editor, &ends.from)?, find(&pass.editor, &ends.to)?);
    let cutter = Cutter::new(pass, &from);
    let to = if to.is_empty() { cutter.outputs_after(&from, summary)? } else { to };
    if let Some(&early) = to.iter().find(|to| cutter.is_before(**to) || from.contains(to)) {
        let name = cutter.pass.editor.name(early).unwrap_or_default();
        return Err(UsageError(format!(
            "`{name}` does not come after the tensors that the part starts from"
        ))
        .into());
    }
    let mut editor = cutter.pass.editor;
    let names = to.iter().filter_map(|&value| editor.name(value)).map(String::from).collect();
    let made = from.iter().copied().filter(|&value| editor[value].maker != Definition::Input);
    editor.set_outputs(&made.chain(to).collect_vec());
    editor.unpin(Editor::MAIN);
    editor.settle();
    Ok((editor.finish()?.model, Cut { from: ends.from.clone(), to: names }))
}

fn part(
    whole: &Inference,
    head: &Inference,
    ends: &Cut,
    summary: &mut Summary,
) -> Result<Arc<ModelFile>, Declined> {
    let (facts, none) = (head.facts(), HashSet::default());
    let pass = Pass::new(Editor::open(head), &facts, &none);
    let (from, to) = (find(&pass.editor, &ends.from)?, find(&pass.editor, &ends.to)?);
    let mut cutter = Cutter::new(pass, &from);
    let further = cutter.gather(&from, &to);
    let mut editor = cutter.pass.editor;
    for &value in from.iter().chain(&further).chain(&to) {
        require_type(&editor, value, whole)?;
    }
    // Inputs first, since an output of the model may be among them, and has its type as an output.
    let inputs = from.iter().chain(&further).map(|&value| editor.make_input(value)).collect_vec();
    editor.set_outputs(&to);
    editor.unpin(Editor::MAIN);
    let readers = editor.settle();
    editor.retain_inputs(|_, input| readers.of(input) > 0 || inputs.contains(&input));
    editor.order_inputs(&inputs);
    let name = |&value: &ValueKey| editor.name(value).map(String::from);
    let unread = inputs.iter().filter(|&&input| readers.of(input) == 0).filter_map(name);
    summary.notes.extend(unread.map(|name| format!("the part does not read `{name}`")));
    summary.added_inputs = further.iter().filter(|_| !from.is_empty()).filter_map(name).collect();
    editor.forget_inferred_types();
    Ok(editor.finish()?.model)
}

struct Cutter<'a> {
    pass: Pass<'a>,
    /// What the tensors of the cut come from, and what is made along with that.
    before: HashSet<ValueKey>,
    /// The part's inputs, as far as they are found.
    inputs: HashSet<ValueKey>,
    dependences: HashMap<ValueKey, Dependence>,
    builder: SizeBuilder,
}

impl<'a> Cutter<'a> {
    fn new(pass: Pass<'a>, from: &[ValueKey]) -> Self {
        let (editor, mut before) = (&pass.editor, HashSet::default());
        let nodes = editor[Editor::MAIN].nodes.clone();
        let mut needed: HashSet<_> = from.iter().copied().collect();
        for &node in nodes.iter().rev() {
            if editor[node].outputs.iter().flatten().any(|output| needed.contains(output)) {
                before.extend(editor[node].outputs.iter().flatten());
                needed.extend(editor.reads(node));
            }
        }
        before.extend(editor[Editor::MAIN].inputs.iter().map(|port| port.value).filter(|_| !from.is_empty()));
        from.iter().for_each(|value| _ = before.remove(value));
        let dependences = from.iter().map(|&value| (value, Dependence::Data)).collect();
        let mut cutter = Self {
            pass,
            before,
            inputs: from.iter().copied().collect(),
            dependences,
            builder: SizeBuilder::default(),
        };
        for node in nodes {
            for output in cutter.pass.editor[node].outputs.clone().into_iter().flatten() {
                cutter.dependence(output);
                Sizes::of(&cutter.pass, output)
                    .into_iter()
                    .for_each(|sizes| cutter.builder.learn(output, &sizes));
            }
        }
        cutter
    }

    fn is_before(&self, value: ValueKey) -> bool {
        self.before.contains(&value)
            && self.dependences.get(&value).is_none_or(|&dependence| dependence == Dependence::Data)
    }

    /// The original's values are asked for in their order, so only added nodes make this recurse.
    fn dependence(&mut self, value: ValueKey) -> Dependence {
        if let Some(&dependence) = self.dependences.get(&value) {
            return dependence;
        }
        let dependence = match self.pass.editor[value].maker {
            Definition::Stored => Dependence::Constants,
            Definition::Input | Definition::Nothing => Dependence::Data,
            Definition::Node(node)
                if self.pass.editor[node].is_pinned || !self.pass.editor.is_deterministic(node) =>
            {
                Dependence::Data
            }
            Definition::Node(node) => {
                let reads_shape = self.pass.editor.is(node, Traits::READS_SHAPE);
                let operands = self.pass.editor.reads(node);
                let is_added = self.pass.editor[node].visit.is_none();
                let passed_on = |operand: ValueKey| match self.dependence(operand) {
                    // Any other tensor of the part may depend on the size that is made anew.
                    _ if reads_shape && is_added && self.inputs.contains(&operand) => Dependence::OwnSizes,
                    Dependence::Data if reads_shape && (is_added || self.is_before(operand)) => {
                        Dependence::ForeignSizes
                    }
                    Dependence::Data if reads_shape => Dependence::OwnSizes,
                    dependence => dependence,
                };
                operands.into_iter().map(passed_on).max().unwrap_or(Dependence::Constants)
            }
        };
        *self.dependences.entry(value).or_insert(dependence)
    }

    /// The model's outputs that depend on the cut.
    fn outputs_after(&self, from: &[ValueKey], summary: &mut Summary) -> Result<Vec<ValueKey>, UsageError> {
        let (editor, mut after) = (&self.pass.editor, from.iter().copied().collect::<HashSet<_>>());
        for &node in &editor[Editor::MAIN].nodes {
            if editor.reads(node).iter().any(|operand| after.contains(operand)) {
                after.extend(editor[node].outputs.iter().flatten());
            }
        }
        let outputs = editor[Editor::MAIN].outputs.iter().map(|port| port.value).unique();
        let is_in_part =
            |output: &ValueKey| after.contains(output) && !from.contains(output) && !self.is_before(*output);
        let (kept, dropped): (Vec<_>, Vec<_>) = outputs.partition(is_in_part);
        summary.dropped_outputs = dropped.iter().filter_map(|&x| editor.name(x)).map(String::from).collect();
        if kept.is_empty() {
            return Err(UsageError(
                "no output of the model comes after the tensors that the part starts from".into(),
            ));
        }
        Ok(kept)
    }

    /// Goes back from the outputs, and gives the further inputs in the model's order.
    /// Sizes wait until the tensors are all found from which they may be taken.
    fn gather(&mut self, from: &[ValueKey], to: &[ValueKey]) -> Vec<ValueKey> {
        let (mut seen, mut further) = (from.iter().copied().collect::<HashSet<_>>(), Vec::new());
        from.iter().for_each(|&input| self.builder.offer(&self.pass, input));
        let (mut pending, mut sizes) = (to.to_vec(), Vec::new());
        loop {
            while let Some(value) = pending.pop() {
                match self.dependence(value) {
                    _ if !seen.insert(value) => {}
                    Dependence::ForeignSizes if Sizes::of(&self.pass, value).is_some() => sizes.push(value),
                    _ => self.follow(value, &mut pending, &mut further),
                }
            }
            let Some(value) = sizes.pop() else { return further.into_iter().sorted().collect() };
            match self.rebuilt(value) {
                Some(rebuilt) => {
                    self.pass.editor.forward(value, rebuilt);
                    pending.push(rebuilt);
                }
                None => self.follow(value, &mut pending, &mut further),
            }
        }
    }

    fn rebuilt(&mut self, value: ValueKey) -> Option<ValueKey> {
        let sizes = Sizes::of(&self.pass, value).filter(|_| self.pass.can_edit(Editor::MAIN))?;
        let rebuilt = self.builder.rebuild(&mut self.pass, Editor::MAIN, value, sizes);
        (self.dependence(rebuilt) <= Dependence::OwnSizes).then_some(rebuilt)
    }

    fn follow(&mut self, value: ValueKey, pending: &mut Vec<ValueKey>, further: &mut Vec<ValueKey>) {
        let editor = &self.pass.editor;
        let operands = editor.producer(value).map(|node| editor.reads(node)).unwrap_or_default();
        let reads_shape = editor.producer(value).is_some_and(|node| editor.is(node, Traits::READS_SHAPE));
        // A model's own input is handier to feed than its shape.
        let is_inner = |operand: &ValueKey| {
            self.is_before(*operand) && !self.inputs.contains(operand) && editor.producer(*operand).is_some()
        };
        if self.is_before(value) || (reads_shape && operands.iter().any(is_inner)) {
            further.push(value);
            self.inputs.insert(value);
            self.builder.offer(&self.pass, value);
        } else {
            pending.extend(operands);
        }
    }
}
