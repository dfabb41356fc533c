//! Reads the notation of the terminal, contracts and rules: `float32[batch, 3, height // 2]`.
//!
//! This module only splits the text. What a dtype word or a size means is up to the caller.

/// How deep containers may be nested.
const MAX_DEPTH: usize = 8;

/// A type as it is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Notation {
    /// `?`
    Unknown,
    /// The word before the brackets, which may be `?`, and what is between them.
    Tensor(String, Vec<Axis>),
    Sequence(Box<Notation>),
    /// The dtype word of the keys, and the values.
    Map(String, Box<Notation>),
    Optional(Box<Notation>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    /// `?`
    Unknown,
    /// Any number of axes: `...`, or `...name`. The text includes the dots.
    Many(String),
    /// The text of a formula.
    Size(String),
}

impl Notation {
    /// The error says what is wrong, for a message that already quotes the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::nested(text, 0)
    }

    fn nested(text: &str, depth: usize) -> Result<Self, String> {
        let text = text.trim();
        if text == "?" {
            return Ok(Self::Unknown);
        }
        if depth > MAX_DEPTH {
            return Err(format!("containers are nested more than {MAX_DEPTH} deep"));
        }
        let malformed =
            || "expected a dtype and a shape, such as `float32[batch, 3]` or `int64[]`".to_owned();
        let (word, rest) = text.split_at(text.find(['[', '(']).ok_or_else(malformed)?);
        let word = word.trim();
        if word.is_empty() {
            return Err(malformed());
        }
        if let Some(rest) = rest.strip_prefix('[') {
            let inside = rest.strip_suffix(']').ok_or("expected `]` at the end")?;
            let axes = split(inside)?.into_iter().map(Axis::parse).collect::<Result<_, _>>()?;
            return Ok(Self::Tensor(word.into(), axes));
        }
        let inside = rest[1..].strip_suffix(')').ok_or("expected `)` at the end")?;
        let inner = |text| Self::nested(text, depth + 1).map(Box::new);
        match (word.to_ascii_lowercase().as_str(), &split(inside)?[..]) {
            ("sequence", [item]) => inner(item).map(Self::Sequence),
            ("optional", [item]) => inner(item).map(Self::Optional),
            ("map", [key, value]) => Ok(Self::Map((*key).into(), inner(value)?)),
            ("sequence" | "optional", _) => Err(format!("expected one type in `{word}(..)`")),
            ("map", _) => Err("expected a dtype and a type in `map(..)`".into()),
            _ => Err(malformed()),
        }
    }
}

impl Axis {
    fn parse(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        match text {
            "" => Err("a size is missing before a comma".into()),
            "?" => Ok(Self::Unknown),
            _ if text.strip_prefix("...").is_some_and(is_name) => Ok(Self::Many(text.into())),
            _ => Ok(Self::Size(text.into())),
        }
    }
}

/// Splits at the commas outside brackets, and trims. As in Python, a trailing comma is allowed.
fn split(text: &str) -> Result<Vec<&str>, String> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, c) in text.char_indices() {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.checked_sub(1).ok_or_else(|| format!("a `{c}` closes nothing"))?,
            ',' if depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    if depth > 0 {
        return Err("a bracket is not closed".into());
    }
    let last = text[start..].trim();
    if !last.is_empty() {
        parts.push(last);
    }
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tensor(dtype: &str, sizes: &[&str]) -> Notation {
        Notation::Tensor(dtype.into(), sizes.iter().map(|&size| Axis::Size(size.into())).collect())
    }

    #[test]
    fn splits_only_at_outer_commas() {
        let parsed = Notation::parse(" float32 [ batch,3 , min(a, b) // 2, ] ");
        assert_eq!(parsed, Ok(tensor("float32", &["batch", "3", "min(a, b) // 2"])));
        assert_eq!(Notation::parse("int64[]"), Ok(tensor("int64", &[])));
    }

    #[test]
    fn reads_open_axes_and_containers() {
        let axes = vec![Axis::Many("...".into()), Axis::Unknown, Axis::Size("... * 2".into())];
        assert_eq!(Notation::parse("?[..., ?, ... * 2]"), Ok(Notation::Tensor("?".into(), axes)));
        let map = Notation::Map("int64".into(), tensor("T", &["a", "b"]).into());
        assert_eq!(Notation::parse("sequence(map(int64, T[a, b]))"), Ok(Notation::Sequence(map.into())));
        assert_eq!(Notation::parse("optional(?)"), Ok(Notation::Optional(Notation::Unknown.into())));
    }

    #[test]
    fn refuses_what_is_malformed() {
        let deep = "optional(".repeat(20) + "?" + &")".repeat(20);
        for text in ["", "float32", "[1]", "T[a", "T[a,,b]", "T[(a]", "T[a][b]", "T(a)", "map(?)", &deep] {
            assert!(Notation::parse(text).is_err(), "{text}");
        }
    }
}
