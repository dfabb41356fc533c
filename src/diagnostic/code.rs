//! The kinds of diagnostics. Their names are stable: scripts match on them.

macro_rules! codes {
    ($($variant:ident = $name:literal, $meaning:literal, $advice:literal;)*) => {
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

            /// What usually mends it.
            pub fn advice(self) -> &'static str {
                match self {
                    $(Self::$variant => $advice,)*
                }
            }
        }
    };
}

codes! {
    ShapeMismatch = "shape-mismatch", "The sizes of a node's operands do not fit together.",
        "Compare the operands that are listed. If a constant bakes a size in, export with that axis dynamic or run `onnx-shapes free`.";
    RankMismatch = "rank-mismatch", "An operand has more or fewer axes than the operator takes.",
        "Add or remove an axis with Unsqueeze or Squeeze, or correct the input's shape.";
    DtypeMismatch = "dtype-mismatch", "An operand has a dtype that the operator does not take, or two differ that must agree.",
        "ONNX converts no dtype by itself, so insert a Cast.";
    IndexOutOfRange = "index-out-of-range", "An index reaches past the axis that it selects from.",
        "Shorten the input, or enlarge the table that is indexed.";
    BadAxis = "bad-axis", "An axis is out of range or repeated.",
        "Name each axis once, from -rank to rank - 1.";
    BadAttribute = "bad-attribute", "An attribute is missing, of the wrong kind or out of range.",
        "Set the attribute as the operator's specification says.";
    BadValue = "bad-value", "An operand has a value that the operator does not take, such as a step of 0.",
        "Correct the constant, or the nodes that compute it.";
    BadArity = "bad-arity", "A node or subgraph has too few or too many inputs or outputs.",
        "Give the node or subgraph the inputs and outputs that its operator takes.";
    Cycle = "cycle", "Nodes depend on their own outputs.",
        "Rewire one of the listed nodes; only a Loop or Scan can feed a result back.";
    UndefinedName = "undefined-name", "A node or output reads a name that nothing defines.",
        "Correct the name, or restore the node or initializer that defined it.";
    RedefinedName = "redefined-name", "A name is defined twice.",
        "Rename one of the definitions, and its readers.";
    RecursiveFunction = "recursive-function", "A function of the model calls itself.",
        "Write the recursion as a Loop.";
    InputMismatch = "input-mismatch", "The given sizes contradict what the model declares for its inputs.",
        "Give sizes that fit the inputs, or make the axis dynamic with `onnx-shapes free`.";
    DeclaredMismatch = "declared-mismatch", "A type that the file declares contradicts the inferred one.",
        "Correct or remove the declaration; --ignore-declared disregards it.";
    NoSizeFits = "no-size-fits", "The conditions that the nodes put on the sizes cannot all hold.",
        "Look for a size that was baked in at export; `check --why` names the node that needs each condition.";
    ContractMismatch = "contract-mismatch", "An input or output is not what the contract says.",
        "Correct the model, or write the contract anew with `onnx-shapes contract` if the change is meant.";
    MissingSize = "missing-size", "A flag names a size that this model lacks and another model of the call has.",
        "Make the axis dynamic under that name, check the model in a call of its own, or pass --allow missing-size.";
    PinnedSize = "pinned-size", "An axis is declared dynamic, but only one size works.",
        "Compute the size from the input's shape at export, or run `onnx-shapes free`.";
    UnrolledBatch = "unrolled-batch", "The batch is dynamic, but an output is made from a fixed number of its samples.",
        "Replace the Python loop over the samples by batched operators, and export again.";
    MixedSamples = "mixed-samples", "`free` or `check --independent` meets a node that mixes the samples, treats them differently, or gives them different shapes.",
        "Keep the batch fixed, or change the model so that each sample is treated alone.";
    PaddingLeak = "padding-leak", "`check --padding` meets a node that lets masked positions change a real result.",
        "Apply the mask just before the node, or batch only inputs of one length.";
    StoredSize = "stored-size", "`free` meets stored data that pins a size, or a constant that can be read in two ways.",
        "Export with that axis dynamic, or say how the constant is to be read.";
    CannotFree = "cannot-free", "`free` cannot tell what a node does to a batch or at other sizes.",
        "Export with that axis dynamic.";
    CannotConvert = "cannot-convert", "`convert` meets a node or a dtype that the goal cannot express.",
        "Convert to the lowest version that the message names, or export the model without it.";
    Unverified = "unverified", "A new model cannot be shown to load and to do what the original does, so it is not written.",
        "Leave out the flag that leads to it, or mend the node that is named.";
    OnlyEmpty = "only-empty", "A node works only if an input is empty, so input sizes are not assumed to be at least 1.",
        "Look for a wrong constant at the node, unless the input is meant to be empty.";
    Undecided = "undecided", "A range, a contract, a node on a target or an independence could be neither proved nor refuted.",
        "Narrow the range, fix inputs with --value, or describe custom operators with --rules.";
    Incomplete = "incomplete", "`--complete` is given, and a tensor's dtype or shape is not inferred.",
        "`onnx-shapes explain` tells where the type is lost; --rules or --value may supply it.";
    Unusable = "unusable", "A model cannot be read, or a flag names something that it does not have.",
        "Check the path of the file, and the names in the flags.";
    InvalidBranch = "invalid-branch", "A subgraph would fail, and data decides whether it runs.",
        "Correct the subgraph, or make sure that no call takes it.";
    UnknownOperator = "unknown-operator", "There is no rule for an operator, so its outputs are unknown.",
        "Correct the operator's name or domain, or describe it with --rules.";
    NewerOpset = "newer-opset", "The model imports a newer opset than ONNX Runtime loads, or than the rules know.",
        "Export at an older opset.";
    EmptyRange = "empty-range", "A Range's constants run the wrong way, so it is always empty.",
        "Swap the start and the limit, or change the sign of the step.";
    RuntimesDiffer = "runtimes-differ", "ONNX Runtime departs from the specification here.",
        "Rewrite the node in a form on which runtimes agree; the message names the case.";
    ExternalData = "external-data", "A file of external data is outside the model's folder, or does not fit the tensors in it.",
        "Put the whole data file beside the model, under the name that the model gives.";
    MissingWeights = "missing-weights", "A file of external data is absent, so its weights are not checked and the model does not load.",
        "Put the data file beside the model. Where only the graph is checked, allow this warning.";
    NanWeight = "nan-weight", "`check --scan-weights` finds a NaN in a stored tensor.",
        "Export again from a checkpoint without NaN. If the NaN is meant, pass --allow nan-weight.";
    LimitReached = "limit-reached", "A part of the model is past a stated limit and was not followed.",
        "Split the model with `onnx-shapes cut`, and check the parts.";
    IrVersion = "ir-version", "The IR version is missing or newer than any known, or too old for what the model has.",
        "Set `ir_version` to what the message asks for.";
    MissingImport = "missing-import", "A node's domain is not imported, or at a version that does not fit.",
        "Add the domain to `opset_import`, at one version for the model and its functions.";
    SchemaOperator = "schema-operator", "The imported opset does not have an operator yet, or no longer.",
        "Export at an opset that has the operator.";
    SchemaAttribute = "schema-attribute", "An attribute is missing, repeated, of another type, or not in this version of the operator.",
        "Write the node for the imported opset; a change of the opset's number alone converts nothing.";
    SchemaArity = "schema-arity", "This version of the operator takes other numbers of inputs or outputs.",
        "Write the node for the imported opset, or import the one that it was written for.";
    SchemaDtype = "schema-dtype", "This version of the operator does not take or give a dtype.",
        "Cast the operand, or export at an opset whose operator takes the dtype.";
    SchemaShape = "schema-shape", "ONNX's shape inference, which loaders run, refuses an operand's rank or an attribute that depends on it.",
        "Give the operand the rank that the specification names, or correct the attribute or the body's declaration.";
    DeclaredDtype = "declared-dtype", "The file declares another dtype for a tensor than it has.",
        "Correct or remove the declaration.";
    MissingType = "missing-type", "An input, an output or a declaration lacks its type, its dtype or its rank.",
        "Declare the type; `onnx-shapes annotate` stores those of outputs and inner tensors.";
    DuplicateName = "duplicate-name", "Two nodes or functions share a name, or a subgraph defines one that is in use around it.",
        "Rename one of the two.";
    MalformedTensor = "malformed-tensor", "A stored tensor lacks its name or dtype, or its data does not fit its shape.",
        "Store the tensor again, with a name, a dtype and data that fits its shape.";
    MalformedGraph = "malformed-graph", "A graph or function breaks a rule of the format, such as the order of its nodes.",
        "Mend what the message names; the tool that last edited the graph is the likely cause.";
    UnloadableSubgraph = "unloadable-subgraph", "A subgraph that need not run has a fault that ONNX Runtime finds on loading.",
        "Correct the subgraph, or remove the branch if it is never taken.";
    RuntimeOperator = "runtime-operator", "An operator in the default domain is ONNX Runtime's own, and not in the standard.",
        "Ship the model from before ONNX Runtime optimized it, if other runtimes are to load it.";
    NoKernel = "no-kernel", "ONNX Runtime has no kernel on the CPU for an operator at this version or dtype.",
        "Cast to a dtype that has a kernel, or export at another opset. If another execution provider runs the model, pass --allow no-kernel.";
    TargetRefuses = "target-refuses", "A target refuses a node or leaves it to the CPU, or does not read the model's opset or IR version.",
        "`onnx-shapes convert --target` rewrites what it can, and `onnx-shapes cut` drops an end of the model.";
    TargetLimit = "target-limit", "A tensor breaks a target's limit on rank or size, at some of the given sizes.",
        "Narrow the range, or merge axes; `onnx-shapes convert --target` does the latter.";
    TargetDynamic = "target-dynamic", "A target needs fixed sizes, and the file leaves those of an input open.",
        "Fix them with `onnx-shapes convert --target` and --shape. If the session fixes them, pass --allow target-dynamic.";
    KernelRefuses = "kernel-refuses", "ONNX Runtime's kernel on the CPU refuses a node's attributes or operands.",
        "Rewrite the node as the message says. If another execution provider runs the model, pass --allow kernel-refuses.";
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
