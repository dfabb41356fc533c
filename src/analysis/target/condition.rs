//! A condition of a profile. It is a formula on integers, in which dtypes and quoted texts stand for numbers.

use super::{
    property::{Aspect, Part, Property},
    shortcut::{Shortcut, Term},
};
use crate::{
    model::AttributeValue,
    symbolic::{Cond, Size, parse_cond},
    tensor::{DType, Type},
};
use itertools::Itertools;
use std::sync::Arc;

/// What `dtype` is for a value that is no tensor. Their numbers are below 0, and those of dtypes above.
const CONTAINERS: [(&str, i64); 3] = [("sequence", -1), ("optional", -2), ("map", -3)];
/// The number of a condition's first quoted text. The one below is that of any text that it does not quote.
const FIRST_TEXT: i64 = 1 << 40;

/// The values of the attributes that a node leaves out.
pub(super) type Defaults = Arc<[(String, AttributeValue)]>;

#[derive(Clone)]
pub(super) enum Subject {
    Node(Defaults),
    Tensor,
}

pub struct Condition {
    /// As the profile has it.
    pub text: String,
    /// What it reads, each with its name.
    pub(super) properties: Vec<(String, Property)>,
    /// With a name such as `_0` in the place of each quoted text.
    formula: String,
    quoted: Vec<String>,
    subject: Subject,
    shortcut: Option<Shortcut>,
}

impl Condition {
    pub(super) fn parse(text: &str, subject: Subject) -> Result<Self, String> {
        let has_quotes = text.contains('\'') || text.contains('"');
        let parts = if has_quotes { text.split(['\'', '"']).collect_vec() } else { vec![text] };
        if parts.len() % 2 == 0 {
            return Err("a quote is not closed".into());
        }
        let quoted = parts.iter().skip(1).step_by(2).unique().map(|&text| text.to_owned()).collect_vec();
        let mut formula = String::new();
        for (at, &part) in parts.iter().enumerate() {
            match quoted.iter().position(|text| at % 2 == 1 && text == part) {
                // The padding keeps the columns of errors right.
                Some(place) => formula += &format!("_{place:<width$}", width = part.chars().count() + 1),
                None => formula += part,
            }
        }
        let mut properties: Vec<(String, Property)> = Vec::new();
        let mut term = |name: &str| {
            if let Some(number) = word(name, &quoted) {
                return Some(Term::Number(number));
            }
            let property = match subject {
                Subject::Node(_) => Property::of_node(name)?,
                Subject::Tensor => Property::of_tensor(name)?,
            };
            Some(Term::Property(properties.iter().position(|(known, _)| known == name).unwrap_or_else(
                || {
                    properties.push((name.into(), property));
                    properties.len() - 1
                },
            )))
        };
        let shortcut = Shortcut::parse(&formula, &mut term);
        if shortcut.is_none() {
            let mut resolve = |name: &str| match term(name)? {
                Term::Number(number) => Some(Size::Int(number)),
                // Any value shows whether it parses. This one is unlikely to make a divisor 0.
                Term::Property(at) => Some(Size::of(102 + at)),
            };
            parse_cond(&formula, &mut resolve).map_err(|error| error.to_string())?;
        }
        Ok(Self { text: text.into(), properties, formula, quoted, subject, shortcut })
    }

    /// Whether it holds, where that is quick to tell. `values` are those of its properties.
    pub(super) fn quick_answer(&self, values: &[Size]) -> Option<bool> {
        self.shortcut.as_ref()?.evaluate(values)
    }

    pub(super) fn evaluate(&self, values: &[Size]) -> Cond {
        self.quick_answer(values).map_or_else(|| self.as_formula(values), Cond::from)
    }

    fn as_formula(&self, values: &[Size]) -> Cond {
        let mut resolve = |name: &str| match self.properties.iter().position(|(known, _)| known == name) {
            Some(at) => Some(values[at]),
            None => word(name, &self.quoted).map(Size::Int),
        };
        parse_cond(&self.formula, &mut resolve).unwrap_or(Cond::Unknown)
    }

    pub(super) fn default(&self, attribute: &str) -> Option<&AttributeValue> {
        let Subject::Node(defaults) = &self.subject else { return None };
        defaults.iter().find(|(name, _)| name == attribute).map(|(_, value)| value)
    }

    /// `None` if the attribute has no such part.
    pub(super) fn of_attribute(&self, value: &AttributeValue, part: Part) -> Option<Size> {
        let number = match (part, value) {
            (Part::Given, _) => 1,
            (Part::Whole, &AttributeValue::Int(number)) => number,
            (Part::Whole, &AttributeValue::Float(number)) if number.fract() == 0.0 => number as i64,
            (Part::Whole, _) => {
                let text = attribute_text(value)?;
                FIRST_TEXT + self.quoted.iter().position(|x| *x == text).map_or(-1, |place| place as i64)
            }
            (Part::Item(at), AttributeValue::Ints(list)) => *list.get(at)?,
            (Part::Min, AttributeValue::Ints(list)) => *list.iter().min()?,
            (Part::Max, AttributeValue::Ints(list)) => *list.iter().max()?,
            (Part::Count, AttributeValue::Ints(list)) => list.len() as i64,
            _ => return None,
        };
        Some(Size::Int(number))
    }
}

/// The number of a dtype or of a quoted text.
fn word(name: &str, quoted: &[String]) -> Option<i64> {
    if name.contains('.') {
        return None;
    }
    if let Some(place) = name.strip_prefix('_') {
        let place: u16 = place.parse().ok().filter(|&place| usize::from(place) < quoted.len())?;
        return Some(FIRST_TEXT + i64::from(place));
    }
    let container = || CONTAINERS.iter().find(|&&(known, _)| known == name).map(|&(_, number)| number);
    DType::from_name(name).map(|dtype| dtype as i64).or_else(container)
}

/// What a condition must quote to match a text, a list of texts or a fraction.
pub(super) fn attribute_text(value: &AttributeValue) -> Option<String> {
    match value {
        AttributeValue::Text(text) => Some(text.to_string()),
        AttributeValue::Texts(texts) => Some(texts.join(",")),
        AttributeValue::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(super) fn dtype_name(number: i64) -> Option<&'static str> {
    let container = || CONTAINERS.iter().find(|&&(_, known)| known == number).map(|&(name, _)| name);
    DType::from_code(number).map(DType::name).or_else(container)
}

/// `None` if the value has no such thing, as a sequence has no rank.
pub(super) fn of_type(ty: &Type, is_constant: bool, aspect: Aspect) -> Option<Size> {
    let truth = |flag: bool| Size::Int(flag.into());
    let container = |at: usize| (aspect == Aspect::Dtype).then_some(Size::Int(CONTAINERS[at].1));
    let tensor = match (aspect, ty) {
        (Aspect::Given, _) => return Some(truth(true)),
        (Aspect::Constant, _) => return Some(truth(is_constant)),
        // A type does not tell these. Whoever knows the graph answers them first.
        (Aspect::Returned | Aspect::Fed, _) => return Some(truth(false)),
        (Aspect::Min | Aspect::Max, _) if !is_constant => return None,
        (_, Type::Tensor(tensor)) => tensor,
        (_, Type::Sequence(_)) => return container(0),
        (_, Type::Optional(_)) => return container(1),
        (_, Type::Map(..)) => return container(2),
        (_, Type::Unknown) => return Some(Size::Unknown),
    };
    let or_unknown = |size: Option<Size>| size.unwrap_or(Size::Unknown);
    Some(match (aspect, &tensor.shape) {
        (Aspect::Dtype, _) => or_unknown(tensor.dtype.map(|dtype| Size::Int(dtype as i64))),
        (Aspect::Min | Aspect::Max, _) if tensor.count() == Size::ZERO => return None,
        (Aspect::Min, _) => or_unknown(tensor.extremes().map(|(least, _)| least)),
        (Aspect::Max, _) => or_unknown(tensor.extremes().map(|(_, greatest)| greatest)),
        (Aspect::Static, Some(shape)) => truth(shape.iter().all(|size| size.as_int().is_some())),
        (Aspect::Static, None) => truth(false),
        (Aspect::Rank, Some(shape)) => Size::of(shape.len()),
        (Aspect::Elements, _) => tensor.count(),
        (Aspect::Bytes, _) => (tensor.count() * i64::from(tensor.dtype?.bits()?) + 7).floor_div(8),
        (Aspect::Longest, Some(shape)) => shape.iter().copied().reduce(Size::max)?,
        (Aspect::Axis(axis), Some(shape)) => *shape.get(axis)?,
        (Aspect::LastAxis, Some(shape)) => *shape.last()?,
        _ => Size::Unknown,
    })
}

#[test]
fn a_shortcut_answers_as_the_formula_does() {
    let cases = [
        ("rank <= 2", true),
        ("rank > 2 and longest != 1", true),
        ("not (rank in (1, 3) and longest < 2 and rank >= 2)", true),
        ("not (rank not in (0, float32) and longest == 3)", true),
        ("not (rank == 1) and not (longest == 2)", false),
        ("not (rank in (1, 2)) and longest in (2, 3)", false),
        ("rank == 1 or rank == 2 and longest == 2", false),
        ("rank <= longest", false),
    ];
    crate::symbolic::Arena::default().enter(|| {
        for (text, is_short) in cases {
            let condition = Condition::parse(text, Subject::Tensor).unwrap();
            assert_eq!(condition.shortcut.is_some(), is_short, "{text}");
            for (a, b) in (0..4).cartesian_product(0..4) {
                let values = [Size::Int(a), Size::Int(b)];
                assert!(condition.evaluate(&values) == condition.as_formula(&values), "{text} at {a}, {b}");
            }
        }
    });
}
