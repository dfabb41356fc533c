//! Compares a model's inputs and outputs with a contract's. Formulas are compared by value.

use super::{Contract, Term};
use crate::{
    analysis::gate::{accepted::is_on_inputs, claim::FUEL},
    infer::{Inference, Origin},
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Point, Premises, Solver},
    },
    tensor::{DType, Tensor, Type},
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Input,
    Output,
}

pub struct Breach {
    pub side: Side,
    pub name: String,
    pub fault: Fault,
    pub line: Option<usize>,
    pub hint: Option<String>,
}

pub enum Fault {
    /// Only the contract has it.
    Missing,
    /// A name with a `*` stands for another number of them.
    Count {
        actual: usize,
        expected: usize,
    },
    /// Only the model has it.
    Extra(Type),
    /// `at` has sizes at which they differ, if only their sizes do.
    Differs {
        actual: Type,
        expected: Type,
        at: Option<Point>,
    },
    Unsure {
        actual: Type,
        expected: Type,
    },
}

impl Breach {
    /// A further output takes nothing from callers who ask for outputs by name.
    pub fn is_harmless(&self) -> bool {
        self.side == Side::Output && matches!(self.fault, Fault::Extra(_))
    }

    pub fn point(&self) -> Option<&Point> {
        if let Fault::Differs { at, .. } = &self.fault { at.as_ref() } else { None }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(if *self == Self::Input { "input" } else { "output" })
    }
}

/// The shape of a tensor, also if it is optional.
pub(super) fn shape_of(ty: &Type) -> Option<&[Size]> {
    if let Type::Optional(optional) = ty { shape_of(&optional.element) } else { ty.shape() }
}

/// Two types side by side.
#[derive(Default)]
struct Pairing {
    /// The actual and the expected size of each axis that the contract states.
    sizes: Vec<(Size, Size)>,
    /// The kind, a dtype or a rank differs.
    clashes: bool,
    /// The contract states one of those, and it is not known of the model.
    is_open: bool,
}

impl Pairing {
    fn add(&mut self, actual: &Type, expected: &Type) {
        match (actual, expected) {
            (_, Type::Unknown) => {}
            (Type::Unknown, _) => self.is_open = true,
            (Type::Tensor(a), Type::Tensor(b)) => self.add_tensors(a, b),
            (Type::Sequence(a), Type::Sequence(b)) => self.add(&a.element, &b.element),
            (Type::Optional(a), Type::Optional(b)) => self.add(&a.element, &b.element),
            (Type::Map(key, a), Type::Map(expected_key, b)) => {
                self.add_dtypes(*key, *expected_key);
                self.add(a, b);
            }
            _ => self.clashes = true,
        }
    }

    fn add_dtypes(&mut self, actual: Option<DType>, expected: Option<DType>) {
        self.is_open |= actual.is_none() && expected.is_some();
        self.clashes |= actual.zip(expected).is_some_and(|(a, b)| a != b);
    }

    fn add_tensors(&mut self, actual: &Tensor, expected: &Tensor) {
        self.add_dtypes(actual.dtype, expected.dtype);
        match (&actual.shape, &expected.shape) {
            (_, None) => {}
            (None, Some(_)) => self.is_open = true,
            (Some(a), Some(b)) if a.len() != b.len() => self.clashes = true,
            (Some(a), Some(b)) => {
                self.sizes.extend(a.iter().copied().zip(b.iter().copied()).filter(|(_, b)| b.is_known()));
            }
        }
    }
}

struct Comparer {
    side: Side,
    known: Premises,
    solver: Solver,
}

impl Comparer {
    fn new(side: Side, known: &[Cond]) -> Self {
        Self { side, known: Premises::new(known), solver: Solver::new(FUEL) }
    }

    /// `needs` says what has to hold for an actual and an expected size to agree.
    fn ports(
        &mut self,
        terms: &[Term],
        ports: &[Port],
        mut needs: impl FnMut(Size, Size) -> Cond,
    ) -> Vec<Breach> {
        let side = self.side;
        let by_name: HashMap<&str, &Type> = ports.iter().map(|port| (port.name, port.ty)).collect();
        let listed: HashSet<&str> = terms.iter().map(|term| term.name.as_str()).collect();
        let unlisted =
            ports.iter().filter(|port| !port.is_optional && !listed.contains(port.name)).collect_vec();
        let mut breaches = Vec::new();
        for Term { name, ty, line } in terms {
            let (fault, hint) = match by_name.get(name.as_str()) {
                Some(actual) => (self.types(actual, ty, &mut needs), None),
                None => (Some(Fault::Missing), nearest(name, &unlisted)),
            };
            breaches.extend(fault.map(|fault| Breach { side, name: name.clone(), fault, line: *line, hint }));
        }
        let extra = |port: &&Port| Breach {
            side,
            name: port.name.into(),
            fault: Fault::Extra(port.ty.clone()),
            line: None,
            hint: None,
        };
        breaches.into_iter().chain(unlisted.iter().map(extra)).collect()
    }

    fn types(
        &mut self,
        actual: &Type,
        expected: &Type,
        needs: &mut impl FnMut(Size, Size) -> Cond,
    ) -> Option<Fault> {
        let mut pairing = Pairing::default();
        pairing.add(actual, expected);
        let (actual, expected) = (actual.clone(), expected.clone());
        if pairing.clashes {
            return Some(Fault::Differs { actual, expected, at: None });
        }
        // An input of which the model declares nothing takes anything.
        let mut is_unsure = pairing.is_open && self.side == Side::Output;
        for cond in pairing.sizes.into_iter().map(|(a, b)| needs(a, b)).filter(|&cond| cond != Cond::True) {
            let conds = self.known.denial(cond, &mut self.solver).unwrap_or(vec![Cond::Unknown]);
            match self.solver.find(&conds) {
                Answer::Never => {}
                Answer::Found(point) if is_on_inputs(cond) => {
                    let mut point = self.solver.lower(&conds, point).0;
                    point.retain(|symbol, _| !symbol.is_derived());
                    return Some(Fault::Differs { actual, expected, at: Some(point) });
                }
                _ => is_unsure = true,
            }
        }
        is_unsure.then_some(Fault::Unsure { actual, expected })
    }
}

struct Port<'a> {
    name: &'a str,
    ty: &'a Type,
    /// A contract need not list it.
    is_optional: bool,
}

fn nearest(name: &str, unlisted: &[&Port]) -> Option<String> {
    const MAX_COMPARED: usize = 64;
    let port = unlisted.iter().take(MAX_COMPARED).min_by_key(|port| strsim::levenshtein(name, port.name))?;
    Some(format!("the nearest name that the contract lacks is `{}`", port.name))
}

impl Contract {
    /// The contract's shapes must fit the sizes that the model fixes, and those that it shares among axes.
    pub(super) fn compare_inputs(&self, declared: &Inference) -> Vec<Breach> {
        let port = |&input: &crate::infer::ValueId| Port {
            name: declared.name(input),
            ty: &declared[input].ty,
            is_optional: declared[input].origin == Origin::DefaultedInput,
        };
        let mut first: HashMap<Symbol, Size> = HashMap::default();
        let needs = |actual: Size, expected: Size| {
            let wanted = actual.as_symbol().map_or(actual, |symbol| *first.entry(symbol).or_insert(expected));
            expected.at_least(0).and(if wanted.is_known() { wanted.equals(expected) } else { Cond::True })
        };
        let ports = declared.main().inputs.iter().map(port).collect_vec();
        Comparer::new(Side::Input, &self.narrowing).ports(&self.inputs, &ports, needs)
    }

    /// Formulas are compared where the model runs. That takes an inference `in_own_sizes`; any other
    /// is compared in its numbers alone.
    pub(super) fn compare_outputs(&self, inference: &Inference, in_own_sizes: bool) -> Vec<Breach> {
        let (main, model) = (inference.main(), &inference.model);
        let ports = model[main.graph].outputs.iter().zip(&main.outputs).map(|(output, value)| Port {
            name: &model[output.name],
            ty: value.map_or(&Type::Unknown, |value| &inference[value].ty),
            is_optional: false,
        });
        let ports = ports.unique_by(|port| port.name).collect_vec();
        if !in_own_sizes {
            let numbers = |a: Size, b: Size| a.as_int().zip(b.as_int()).is_none_or(|(a, b)| a == b).into();
            let mut breaches = Comparer::new(Side::Output, &[]).ports(&self.outputs, &ports, numbers);
            breaches.retain(|breach| !matches!(breach.fault, Fault::Unsure { .. }));
            return breaches;
        }
        let required = inference.requirements.iter().filter(|x| x.certain).map(|x| x.condition);
        let assumed = inference.assumptions.iter().filter_map(|x| x.condition);
        let known = self.narrowing.iter().copied().chain(required).chain(assumed).collect_vec();
        Comparer::new(Side::Output, &known).ports(&self.outputs, &ports, |a, b| a.equals(b))
    }
}
