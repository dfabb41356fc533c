//! Types without their shapes, as schemas speak of them.

use crate::{
    model::Declared,
    tensor::{DType, Type},
};
use itertools::Itertools;
use std::fmt;

/// How each container is written around its dtype. The order is that of the table's masks.
const CONTAINERS: [(&str, &str); 8] = [
    ("", ""),
    ("sequence(", ")"),
    ("optional(", ")"),
    ("optional(sequence(", "))"),
    ("map(int64, ", ")"),
    ("map(string, ", ")"),
    ("sequence(map(int64, ", "))"),
    ("sequence(map(string, ", "))"),
];

/// A dtype, alone or in a container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    container: u8,
    pub dtype: DType,
}

impl Kind {
    pub fn tensor(dtype: DType) -> Self {
        Self { container: 0, dtype }
    }

    /// `None` if it is not known, or nested as no operator takes it.
    pub fn of(ty: &Type) -> Option<Self> {
        match ty {
            Type::Unknown => None,
            Type::Tensor(tensor) => tensor.dtype.map(Self::tensor),
            Type::Sequence(sequence) => Self::of(&sequence.element)?.in_sequence(),
            Type::Optional(optional) => Self::of(&optional.element)?.in_optional(),
            Type::Map(key, value) => Self::of(value)?.in_map((*key)?),
        }
    }

    /// The kind of a type that a file declares.
    pub fn declared(declared: &Declared) -> Option<Self> {
        match declared {
            Declared::Nothing => None,
            Declared::Tensor(dtype, _) => dtype.map(Self::tensor),
            Declared::Sequence(of) => Self::declared(of)?.in_sequence(),
            Declared::Optional(of) => Self::declared(of)?.in_optional(),
            Declared::Map(key, value) => Self::declared(value)?.in_map((*key)?),
        }
    }

    /// An optional's content, and any other kind itself. Subgraphs hand on either for the other.
    pub fn unwrapped(self) -> Self {
        self.moved(&[(2, 0), (3, 1)]).unwrap_or(self)
    }

    pub(super) fn in_sequence(self) -> Option<Self> {
        self.moved(&[(0, 1), (4, 6), (5, 7)])
    }

    pub(super) fn in_optional(self) -> Option<Self> {
        self.moved(&[(0, 2), (1, 3)])
    }

    fn in_map(self, key: DType) -> Option<Self> {
        match key {
            DType::Int64 => self.moved(&[(0, 4)]),
            DType::String => self.moved(&[(0, 5)]),
            _ => None,
        }
    }

    fn moved(self, moves: &[(u8, u8)]) -> Option<Self> {
        let &(_, container) = moves.iter().find(|&&(from, _)| from == self.container)?;
        Some(Self { container, ..self })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (before, after) = CONTAINERS[usize::from(self.container)];
        write!(f, "{before}{}{after}", self.dtype)
    }
}

/// For each container, a bit for each dtype by its number.
#[derive(Clone, Copy, Default)]
pub struct Kinds([u64; CONTAINERS.len()]);

impl Kinds {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut kinds = Self::default();
        for (mask, digits) in kinds.0.iter_mut().zip(text.split('/')).filter(|(_, digits)| !digits.is_empty())
        {
            *mask = u64::from_str_radix(digits, 16).ok()?;
        }
        Some(kinds)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.0[usize::from(kind.container)] >> kind.dtype as u64 & 1 == 1
    }

    /// The mask of the dtypes, unless it has containers too.
    pub(crate) fn tensors_alone(&self) -> Option<u64> {
        self.0[1..].iter().all(|&mask| mask == 0).then_some(self.0[0])
    }

    pub fn sole(&self) -> Option<Kind> {
        self.members().exactly_one().ok()
    }

    /// The members in the same container as `like`, or else all, for a message.
    pub fn listed(&self, like: Kind) -> String {
        const MOST: usize = 8;
        let has_alike = self.0[usize::from(like.container)] != 0;
        let members =
            self.members().filter(|kind| !has_alike || kind.container == like.container).collect_vec();
        match &members[..] {
            [first @ .., last] if (1..MOST).contains(&first.len()) => {
                format!("{} or {last}", first.iter().join(", "))
            }
            _ if members.len() > MOST => format!("{} and others", members[..MOST - 1].iter().join(", ")),
            _ => members.iter().join(""),
        }
    }

    fn members(&self) -> impl Iterator<Item = Kind> {
        let containers = (0..).zip(&self.0).filter(|&(_, &mask)| mask != 0).map(|(container, _)| container);
        let all =
            containers.cartesian_product(DType::ALL).map(|(container, &dtype)| Kind { container, dtype });
        all.filter(|&kind| self.has(kind))
    }
}
