//! What a graph declares and stores.

use super::{Context, Loaders, Validator, refusals::Site, scopes::Definer};
use crate::{
    diagnostic::Code,
    model::{AttributeValue, DataFault, Declaration, Declared, Dim, Graph, Name, NodeRef, Stored},
    ops::schema::Kind,
    tensor::DType,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::cell::LazyCell;

impl Validator<'_> {
    /// Runs at the end of a graph, when all its names are bound.
    pub(super) fn declared_dtypes<'p>(
        &mut self,
        graph: &Graph,
        context: Context<'p>,
        site: &impl Fn(usize) -> Site<'p>,
    ) {
        let model = self.model;
        let producers = LazyCell::new(|| {
            let outputs =
                |(at, &node): (usize, &NodeRef)| model[node].outputs.iter().map(move |&name| (name, at));
            graph.nodes.iter().enumerate().flat_map(outputs).collect::<HashMap<_, _>>()
        });
        for Declaration { name, declared } in
            graph.inputs.iter().chain(&graph.outputs).chain(graph.value_info.iter().rev())
        {
            let is_outer = self.scopes.is_outer(*name);
            let (Some(stated), Some(binding)) = (Kind::declared(declared), self.scopes.get(*name)) else {
                continue;
            };
            let is_overruled = !is_outer && std::mem::replace(&mut binding.is_declared, true);
            let Some(kind) = binding.kind.filter(|&kind| kind != stated && !is_overruled) else { continue };
            let by = match binding.definer {
                Definer::Input if kind.unwrapped() == stated.unwrapped() => continue,
                Definer::Stored
                    if !is_outer
                        && context.function.is_none()
                        && graph.inputs.iter().all(|x| x.name != *name) =>
                {
                    Loaders::CHECKER
                }
                _ => Loaders::all(),
            };
            let message = format!(
                "`{}` is declared as {stated}, but is {kind}; correct the declaration or remove it",
                &model[*name]
            );
            self.refuse(
                producers.get(name).map_or(context.into(), |&at| site(at)),
                by,
                Code::DeclaredDtype,
                message,
            );
        }
    }

    pub(super) fn declared_forms(&mut self, graph: &Graph, context: Context) {
        let (model, is_main) = (self.model, !context.is_subgraph && context.function.is_none());
        for (noun, list) in
            [("the input ", &graph.inputs), ("the output ", &graph.outputs), ("", &graph.value_info)]
        {
            let is_port = is_main && !noun.is_empty();
            for Declaration { name, declared } in list {
                self.dtype_in_ir_version(Kind::declared(declared).map(|kind| kind.dtype), context);
                let binding = self.scopes.get(*name).copied();
                let [is_fed, is_stored] =
                    [Definer::Input, Definer::Stored].map(|x| binding.is_some_and(|own| own.definer == x));
                let is_container =
                    binding.and_then(|x| x.kind).is_some_and(|kind| kind != Kind::tensor(kind.dtype));
                let (lack, by) = match declared {
                    _ if is_stored && !is_port => continue,
                    Declared::Tensor(None, _) if is_container => ("dtype", Loaders::all()),
                    _ if !is_port && binding.is_some_and(|binding| binding.is_declared) => continue,
                    _ if lacks_dtype(declared) => {
                        ("dtype", if is_port { Loaders::all() } else { Loaders::RUNTIME })
                    }
                    _ if !is_port || model.oddities.opaque.contains(name) => continue,
                    Declared::Nothing if is_fed && std::ptr::eq(list, &graph.inputs) => {
                        ("type", Loaders::all())
                    }
                    Declared::Nothing => ("type", Loaders::CHECKER),
                    Declared::Tensor(_, None) => ("shape", Loaders::CHECKER),
                    _ => continue,
                };
                let mend =
                    if std::ptr::eq(list, &graph.inputs) { "" } else { "; `onnx-shapes annotate` stores it" };
                self.refuse(
                    context,
                    by,
                    Code::MissingType,
                    format!("{noun}`{}` is declared with no {lack}{mend}", &model[*name]),
                );
            }
        }
    }

    pub(super) fn stored_tensors<'p>(
        &mut self,
        graph: &Graph,
        context: Context<'p>,
        site: &impl Fn(usize) -> Site<'p>,
    ) {
        let model = self.model;
        let inputs: HashMap<_, _> = graph.inputs.iter().map(|input| (input.name, &input.declared)).collect();
        let mut names = HashSet::with_capacity_and_hasher(graph.initializers.len(), Default::default());
        for stored in &graph.initializers {
            let name = &model[stored.name];
            if stored.name.is_empty() {
                self.refuse(
                    context,
                    context.strict(),
                    Code::MalformedTensor,
                    "an initializer has no name".into(),
                );
            } else if !names.insert(stored.name) {
                let message = format!("two initializers are called `{name}`; remove one");
                self.refuse(context, context.strict(), Code::DuplicateName, message);
            }
            match inputs.get(&stored.name) {
                Some(Declared::Tensor(_, Some(dims))) if !fits(dims, &stored.dims) => {
                    let shape = stored.dims.iter().join(", ");
                    let message = format!(
                        "the initializer `{name}` has the shape [{shape}], which its input does not take"
                    );
                    self.refuse(context, Loaders::all(), Code::MalformedTensor, message);
                }
                None if model.ir_version < 4 && !model.oddities.lacks_ir_version && !stored.is_sparse() => {
                    let message =
                        "before IR version 4, each initializer must also be an input; raise `ir_version`";
                    let is_read = self.scopes.get(stored.name).is_some_and(|binding| binding.is_read_nearby);
                    let by = if is_read { context.strict() } else { Loaders::all() };
                    self.refuse(context, by, Code::IrVersion, message.into());
                }
                _ => {}
            }
            self.stored(stored, stored.name, context.into());
        }
        for (at, node) in graph.nodes.iter().map(|&node| &model[node]).enumerate() {
            for attribute in &node.attributes {
                if let AttributeValue::Tensor(stored) = &attribute.value {
                    self.stored(stored, node.outputs.first().copied().unwrap_or_default(), site(at));
                }
            }
        }
    }

    /// `name` is what reads it go by.
    fn stored(&mut self, stored: &Stored, name: Name, site: Site) {
        self.dtype_in_ir_version(stored.dtype, site.context);
        let (model, fault) = (self.model, stored.data_fault());
        if fault.is_none() && !stored.has_spare_data() && !stored.has_empty_raw_data() {
            return;
        }
        // ONNX Runtime drops an initializer that nothing reads before it looks at its data.
        let (is_read, is_of_node) =
            self.scopes.get(name).map_or((false, true), |x| (x.is_read, x.definer != Definer::Stored));
        let runtime = if is_read || is_of_node { Loaders::RUNTIME } else { Loaders::empty() };
        let checker = if is_of_node { Loaders::all() } else { site.context.strict() };
        let (problem, by) = match fault {
            Some(DataFault::NoDtype) => ("no dtype that is known".into(), Loaders::all()),
            Some(DataFault::BadShape) => {
                (format!("the impossible shape [{}]", stored.dims.iter().join(", ")), checker | runtime)
            }
            Some(DataFault::WrongField) => {
                ("its data in a field that its dtype does not use".into(), checker | runtime)
            }
            Some(DataFault::Length { has, needs, unit }) => {
                let is_only_long = has > needs && needs > 0 && !stored.has_spare_data();
                (
                    format!("{has} {unit} of data, where its dtype and shape need {needs}"),
                    if is_only_long { runtime } else { checker | runtime },
                )
            }
            None if stored.has_empty_raw_data() => {
                ("an empty `raw_data` beside its data; remove that".into(), runtime)
            }
            None => ("data in two fields; keep `raw_data` alone".into(), checker),
        };
        self.refuse(
            site,
            by,
            Code::MalformedTensor,
            format!("the stored tensor of `{}` has {problem}", &model[name]),
        );
    }

    fn dtype_in_ir_version(&mut self, dtype: Option<DType>, context: Context) {
        let Some(dtype) = dtype else { return };
        let since = dtype.first_ir_version();
        let version = self.model.ir_version;
        if (1..since).contains(&version) {
            let message = format!(
                "{dtype} came with IR version {since}, and the model has {version}; raise `ir_version`"
            );
            self.refuse(context, context.strict(), Code::IrVersion, message);
        }
    }
}

fn lacks_dtype(declared: &Declared) -> bool {
    match declared {
        Declared::Nothing => false,
        Declared::Tensor(dtype, _) => dtype.is_none(),
        Declared::Sequence(of) | Declared::Optional(of) => lacks_dtype(of),
        Declared::Map(key, value) => key.is_none() || lacks_dtype(value),
    }
}

fn fits(declared: &[Dim], stored: &[i64]) -> bool {
    let agree = |(dim, size): (&Dim, &i64)| !matches!(dim, Dim::Fixed(fixed) if fixed != size);
    declared.len() == stored.len() && declared.iter().zip(stored).all(agree)
}
