//! The names in a profile's conditions, such as `input0.rank` and `attr.mode`.

/// Something that a condition reads of a node, or of a tensor in a limit.
#[derive(Clone, Debug, PartialEq)]
pub enum Property {
    Opset,
    InputCount,
    OutputCount,
    Input(usize, Aspect),
    Output(usize, Aspect),
    Attribute(String, Part),
    /// Of each tensor, in a limit.
    Tensor(Aspect),
}

/// Something about a tensor. A truth is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aspect {
    Given,
    Dtype,
    Rank,
    Elements,
    Bytes,
    /// The size of the longest axis.
    Longest,
    /// The size of one axis.
    Axis(usize),
    LastAxis,
    Constant,
    /// Whether it is an output of the model.
    Returned,
    /// Whether it is an input of the model.
    Fed,
    /// Whether all sizes are numbers.
    Static,
    /// The least and the greatest element of a constant.
    Min,
    Max,
}

/// Something about an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Whole,
    Given,
    Item(usize),
    Min,
    Max,
    Count,
    /// How many computed values the node's subgraphs read from around it.
    Captures,
}

impl Property {
    /// A name in a condition on a node.
    pub(super) fn of_node(name: &str) -> Option<Self> {
        let Some((subject, path)) = name.split_once('.') else {
            return match name {
                "opset" => Some(Self::Opset),
                "inputs" => Some(Self::InputCount),
                "outputs" => Some(Self::OutputCount),
                _ => None,
            };
        };
        if subject == "attr" {
            let (attribute, part) = path.split_once('.').unwrap_or((path, ""));
            return Some(Self::Attribute(attribute.into(), Part::parse(part)?));
        }
        if let Some(at) = subject.strip_prefix("input") {
            return Some(Self::Input(at.parse().ok()?, Aspect::parse(path)?));
        }
        Some(Self::Output(subject.strip_prefix("output")?.parse().ok()?, Aspect::parse(path)?))
    }

    /// A name in a limit. Limits are about types alone, so tensors of one type are judged once.
    pub(super) fn of_tensor(name: &str) -> Option<Self> {
        let is_of_type = |x: &Aspect| {
            use Aspect::*;
            !matches!(x, Given | Constant | Returned | Fed | Min | Max)
        };
        Aspect::parse(name).filter(is_of_type).map(Self::Tensor)
    }

    pub fn aspect(&self) -> Option<Aspect> {
        match *self {
            Self::Input(_, aspect) | Self::Output(_, aspect) | Self::Tensor(aspect) => Some(aspect),
            _ => None,
        }
    }

    /// The words for a node or tensor that has this value: `input 0 of rank 6`.
    pub fn describe(&self, value: &str) -> String {
        match self {
            Self::Opset => format!("opset {value}"),
            Self::InputCount => format!("{value} input{}", if value == "1" { "" } else { "s" }),
            Self::OutputCount => format!("{value} output{}", if value == "1" { "" } else { "s" }),
            Self::Input(at, aspect) => aspect.describe(&format!("input {at}"), value),
            Self::Output(at, aspect) => aspect.describe(&format!("output {at}"), value),
            Self::Tensor(aspect) => aspect.describe("a tensor", value),
            Self::Attribute(name, part) => match part {
                Part::Whole => format!("{name} = {value}"),
                Part::Given if value == "0" => format!("no `{name}`"),
                Part::Given => format!("`{name}`"),
                Part::Item(at) => format!("{name}[{at}] = {value}"),
                Part::Min => format!("{name} down to {value}"),
                Part::Max => format!("{name} up to {value}"),
                Part::Count => format!("{value} items in {name}"),
                Part::Captures => format!("a `{name}` that reads {value} of the values computed around it"),
            },
        }
    }
}

impl Aspect {
    fn parse(path: &str) -> Option<Self> {
        Some(match path {
            "given" => Self::Given,
            "dtype" => Self::Dtype,
            "rank" => Self::Rank,
            "elements" => Self::Elements,
            "bytes" => Self::Bytes,
            "longest" => Self::Longest,
            "shape.last" => Self::LastAxis,
            "constant" => Self::Constant,
            "returned" => Self::Returned,
            "fed" => Self::Fed,
            "static" => Self::Static,
            "min" => Self::Min,
            "max" => Self::Max,
            _ => Self::Axis(path.strip_prefix("shape.")?.parse().ok()?),
        })
    }

    fn describe(self, tensor: &str, value: &str) -> String {
        let is_false = value == "0";
        let one = if is_false { "none" } else { "one" };
        match self {
            Self::Given if is_false => format!("no {tensor}"),
            Self::Given => tensor.into(),
            Self::Dtype => format!("{tensor} of {value}"),
            Self::Rank => format!("{tensor} of rank {value}"),
            Self::Elements => format!("{tensor} of {value} elements"),
            Self::Bytes => format!("{tensor} of {value} bytes"),
            Self::Longest => format!("{tensor} with an axis of {value}"),
            Self::Axis(axis) => format!("{tensor} with {value} on axis {axis}"),
            Self::LastAxis => format!("{tensor} with {value} on the last axis"),
            Self::Constant => format!("a {} {tensor}", if is_false { "computed" } else { "constant" }),
            Self::Returned => format!("{tensor} as {one} of the model's outputs"),
            Self::Fed => format!("{tensor} as {one} of the model's inputs"),
            Self::Static => format!("{tensor} of {} sizes", if is_false { "dynamic" } else { "fixed" }),
            Self::Min => format!("values down to {value} in {tensor}"),
            Self::Max => format!("values up to {value} in {tensor}"),
        }
    }
}

impl Part {
    fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "" => Self::Whole,
            "given" => Self::Given,
            "min" => Self::Min,
            "max" => Self::Max,
            "count" => Self::Count,
            "captures" => Self::Captures,
            _ => Self::Item(text.parse().ok()?),
        })
    }
}
