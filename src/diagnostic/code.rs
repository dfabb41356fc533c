//! The kinds of diagnostics. Their names are stable: scripts match on them.

macro_rules! codes {
    ($($variant:ident = $name:literal, $meaning:literal;)*) => {
        /// The kind of a diagnostic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}

codes! {
    ShapeMismatch = "shape-mismatch", "The sizes of a node's operands do not fit together.";
    RankMismatch = "rank-mismatch", "An operand has more or fewer axes than the operator takes.";
    DtypeMismatch = "dtype-mismatch", "An operand has a dtype that the operator does not take, or two differ that must agree.";
    IndexOutOfRange = "index-out-of-range", "An index reaches past the axis that it selects from.";
    BadAxis = "bad-axis", "An axis is out of range or repeated.";
    BadAttribute = "bad-attribute", "An attribute is missing, of the wrong kind or out of range.";
    BadValue = "bad-value", "An operand has a value that the operator does not take, such as a step of 0.";
    BadArity = "bad-arity", "A node or subgraph has too few or too many inputs or outputs.";
    Cycle = "cycle", "Nodes depend on their own outputs.";
    UndefinedName = "undefined-name", "A node or output reads a name that nothing defines.";
    RedefinedName = "redefined-name", "A name is defined twice.";
    RecursiveFunction = "recursive-function", "A function of the model calls itself.";
    InputMismatch = "input-mismatch", "The given sizes contradict what the model declares for its inputs.";
    DeclaredMismatch = "declared-mismatch", "A type that the file declares contradicts the inferred one.";
    NoSizeFits = "no-size-fits", "The conditions that the nodes put on the sizes cannot all hold.";
    ContractMismatch = "contract-mismatch", "An input or output is not what the contract says.";
    PinnedSize = "pinned-size", "An axis is declared dynamic, but only one size works.";
    UnrolledBatch = "unrolled-batch", "The batch is dynamic, but an output is made from a fixed number of its samples.";
    MixedSamples = "mixed-samples", "`free` meets a node that mixes the samples, treats them differently, or gives them different shapes.";
    StoredSize = "stored-size", "`free` meets stored data that pins a size, or a constant that can be read in two ways.";
    CannotFree = "cannot-free", "`free` cannot tell what a node does to a batch or at other sizes.";
    OnlyEmpty = "only-empty", "A node works only if an input is empty, so input sizes are not assumed to be at least 1.";
    Undecided = "undecided", "A range or a contract could be neither proved nor refuted.";
    Incomplete = "incomplete", "`--complete` is given, and a tensor's dtype or shape is not inferred.";
    Unusable = "unusable", "A model cannot be read, or a flag names something that it does not have.";
    InvalidBranch = "invalid-branch", "A subgraph would fail, and data decides whether it runs.";
    UnknownOperator = "unknown-operator", "There is no rule for an operator, so its outputs are unknown.";
    NewerOpset = "newer-opset", "The model imports a newer opset than is known, and gets the latest rules.";
    EmptyRange = "empty-range", "A Range's constants run the wrong way, so it is always empty.";
    RuntimesDiffer = "runtimes-differ", "ONNX Runtime departs from the specification here.";
    ExternalData = "external-data", "A file of external data is outside the model's folder, or does not fit the tensors in it.";
    LimitReached = "limit-reached", "A part of the model is past a stated limit and was not followed.";
    IrVersion = "ir-version", "The IR version is missing or newer than any known, or too old for what the model has.";
    MissingImport = "missing-import", "A node's domain is not imported, or at a version that does not fit.";
    SchemaOperator = "schema-operator", "The imported opset does not have an operator yet, or no longer.";
    SchemaAttribute = "schema-attribute", "An attribute is missing, repeated, of another type, or not in this version of the operator.";
    SchemaArity = "schema-arity", "This version of the operator takes other numbers of inputs or outputs.";
    SchemaDtype = "schema-dtype", "This version of the operator does not take or give a dtype.";
    DeclaredDtype = "declared-dtype", "The file declares another dtype for a tensor than it has.";
    MissingType = "missing-type", "An input, an output or a declaration lacks its type, its dtype or its rank.";
    DuplicateName = "duplicate-name", "Two nodes or functions share a name, or a subgraph defines one that is in use around it.";
    MalformedTensor = "malformed-tensor", "A stored tensor lacks its name or dtype, or its data does not fit its shape.";
    MalformedGraph = "malformed-graph", "A graph or function breaks a rule of the format, such as the order of its nodes.";
    UnloadableSubgraph = "unloadable-subgraph", "A subgraph that need not run has a fault that ONNX Runtime finds on loading.";
    RuntimeOperator = "runtime-operator", "An operator in the default domain is ONNX Runtime's own, and not in the standard.";
    NoKernel = "no-kernel", "ONNX Runtime has no kernel on the CPU for an operator at this version or dtype.";
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
