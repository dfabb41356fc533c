//! The types that a file declares for outputs and inner tensors. They are checked, not trusted.

use super::{Basis, Inference, Options, Origin, Scope, Value};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Declared, Dim, Graph, ModelFile, Name},
    ops::{Assumption, Knowledge},
    symbolic::{Cond, Size, Symbol},
    tensor::{Tensor, Type},
};
use foldhash::HashMap;
use itertools::Itertools;
use std::cell::RefCell;

/// The type that a graph declares for each name, and whether the name is an output.
#[derive(Default)]
pub(super) struct Declarations<'a>(HashMap<Name, (&'a Declared, bool)>);

impl<'a> Declarations<'a> {
    pub fn of(graph: &'a Graph, options: &Options) -> Self {
        if options.ignore_declared || options.conservative {
            return Self::default();
        }
        let inner = graph.value_info.iter().map(|info| (info.name, (&info.declared, false)));
        let outputs = graph.outputs.iter().map(|info| (info.name, (&info.declared, true)));
        Self(
            inner
                .chain(outputs)
                .filter(|(_, (declared, _))| !matches!(declared, Declared::Nothing))
                .collect(),
        )
    }

    pub fn get(&self, name: Name) -> Option<&'a Declared> {
        self.0.get(&name).map(|&(declared, _)| declared)
    }
}

/// How well a declared type agrees with the inferred one, from best to worst.
#[derive(PartialEq, PartialOrd, Eq, Ord)]
enum Agreement {
    Fits,
    /// The declared and the inferred type agree only where this holds, which the model does not require.
    Sometimes(Cond),
    Contradicts,
}

impl Agreement {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Sometimes(a), Self::Sometimes(b)) if matches!(a.and(b), Cond::Formula(_)) => {
                Self::Sometimes(a.and(b))
            }
            (a, b) => a.max(b),
        }
    }
}

/// Reads declared types in terms of the inputs' sizes, and compares them with the inferred ones.
pub(super) struct DeclaredTypes<'a> {
    pub model: &'a ModelFile,
    /// What the size names of the inputs stand for.
    pub named: &'a HashMap<Name, Size>,
    pub knowledge: &'a RefCell<Knowledge>,
    pub out: &'a Inference,
    /// The nodes whose subgraphs the walk is in.
    pub parents: &'a [NodeId],
}

impl DeclaredTypes<'_> {
    fn report(&self, diagnostic: Diagnostic) {
        self.knowledge.borrow_mut().diagnostics.push(diagnostic);
    }

    fn declared_type(&self, declared: &Declared) -> Type {
        declared.to_type(&|name| self.named.get(&name).copied().unwrap_or(Size::Unknown))
    }

    /// Takes from the file what inference knows nothing of: the dtype, or the whole shape.
    pub(super) fn fall_back_on_declared(&self, value: &mut Value, declarations: &Declarations, node: NodeId) {
        let inferred = match &value.ty {
            Type::Unknown => &Tensor::UNKNOWN,
            Type::Tensor(tensor) if tensor.dtype.is_none() || tensor.shape.is_none() => tensor,
            _ => return,
        };
        let Some(declared) = declarations.get(value.name) else { return };
        value.ty = match self.declared_type(declared) {
            Type::Tensor(declared) => {
                let (dtype, shape) =
                    (inferred.dtype.or(declared.dtype), inferred.shape.clone().or(declared.shape));
                if (dtype, &shape) == (inferred.dtype, &inferred.shape) {
                    return;
                }
                Tensor { dtype, shape, ..inferred.clone() }.into()
            }
            container if value.ty == Type::Unknown => container,
            _ => return,
        };
        value.basis = Basis::Declared;
        let text = format!("`{}` is {}, as the file declares", &self.model[value.name], value.ty);
        self.knowledge.borrow_mut().assumptions.push(Assumption { text, condition: None, node: Some(node) });
    }

    /// Reports declarations that contradict inference. Runs at the end of a graph, when its requirements are all known.
    pub(super) fn check_declared(&self, scope: &Scope, declarations: &Declarations) {
        for value in scope.values.iter().map(|&value| &self.out[value]) {
            let Some(&(declared, is_output)) = declarations.0.get(&value.name) else { continue };
            let agreement = self.compare(&value.ty, &self.declared_type(declared));
            let is_output = is_output && self.parents.is_empty();
            // Exporters leave the sizes of their example on inner tensors, and nothing reads those.
            if agreement == Agreement::Fits || (agreement != Agreement::Contradicts && !is_output) {
                continue;
            }
            let (name, stated) = (&self.model[value.name], self.describe(declared));
            let kind = if is_output { "the output " } else { "" };
            let message = format!("{kind}`{name}` is declared as {stated}, but is {}", value.ty);
            let diagnostic = match agreement {
                // Where `cond` fails, the mismatch is an error, so a proof over a range has to cover it.
                Agreement::Sometimes(cond) => Diagnostic {
                    condition: (value.basis == Basis::Inferred).then_some(cond),
                    ..Diagnostic::warning(
                        Code::DeclaredMismatch,
                        format!("{message}; that agrees only where {cond}"),
                    )
                },
                _ if is_output && value.basis == Basis::Inferred => {
                    Diagnostic::error(Code::DeclaredMismatch, message)
                }
                _ => Diagnostic::warning(Code::DeclaredMismatch, message),
            };
            self.report(diagnostic.at(if let Origin::Node(node) = value.origin { Some(node) } else { None }));
        }
    }

    fn compare(&self, inferred: &Type, declared: &Type) -> Agreement {
        match (inferred, declared) {
            (Type::Unknown, _) | (_, Type::Unknown) => Agreement::Fits,
            (Type::Tensor(a), Type::Tensor(b)) => self.compare_tensors(a, b),
            (Type::Sequence(a), Type::Sequence(_)) if a.length == Size::ZERO => Agreement::Fits,
            (Type::Sequence(a), Type::Sequence(b)) => self.compare(&a.element, &b.element),
            (Type::Optional(a), Type::Optional(b)) => self.compare(&a.element, &b.element),
            (Type::Optional(a), _) => self.compare(&a.element, declared),
            (_, Type::Optional(b)) => self.compare(inferred, &b.element),
            (Type::Map(a, _), Type::Map(b, _)) if a.zip(*b).is_none_or(|(a, b)| a == b) => Agreement::Fits,
            _ => Agreement::Contradicts,
        }
    }

    fn compare_tensors(&self, inferred: &Tensor, declared: &Tensor) -> Agreement {
        if inferred.dtype.zip(declared.dtype).is_some_and(|(a, b)| a != b) {
            return Agreement::Contradicts;
        }
        let Some((a, b)) = inferred.shape.as_ref().zip(declared.shape.as_ref()) else {
            return Agreement::Fits;
        };
        let facts = &self.knowledge.borrow().facts;
        let axis = |(a, &b): (&Size, &Size)| match facts.simplify_cond(a.equals(b)) {
            Cond::False => Agreement::Contradicts,
            Cond::True | Cond::Unknown => Agreement::Fits,
            cond if cond.newest_symbol().is_some_and(Symbol::is_derived) || facts.implies(cond) => {
                Agreement::Fits
            }
            cond => Agreement::Sometimes(cond),
        };
        if a.len() == b.len() {
            a.iter().zip(b).map(axis).fold(Agreement::Fits, Agreement::and)
        } else {
            Agreement::Contradicts
        }
    }

    /// A declared type with the file's own size names.
    fn describe(&self, declared: &Declared) -> String {
        let Declared::Tensor(dtype, Some(dims)) = declared else {
            return self.declared_type(declared).to_string();
        };
        let dim = |dim: &Dim| match *dim {
            Dim::Fixed(size) => size.to_string(),
            Dim::Named(name) => self.model[name].into(),
            Dim::Open => "?".into(),
        };
        format!("{}[{}]", dtype.map_or("?", |dtype| dtype.name()), dims.iter().map(dim).join(", "))
    }
}
