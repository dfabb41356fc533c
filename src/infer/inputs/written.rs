//! Parses a shape as it is typed in a flag: `1x3x224x224`, `[batch, past + tokens]`, `1 ? 8`.

use crate::{
    infer::UsageError,
    symbolic::{Interval, ParseError, Symbol, parse_size},
};

/// The longest name of a size that is looked for.
const MAX_NAME: usize = 256;

/// One axis of a typed shape.
pub(super) enum AxisText<'a> {
    Open,
    Number(i64),
    Name(&'a str),
    Formula(&'a str),
}

impl<'a> AxisText<'a> {
    /// Splits a shape into its axes. An `x` inside a name that `is_known` does not separate.
    pub fn split(text: &'a str, is_known: &dyn Fn(&str) -> bool) -> Result<Vec<Self>, UsageError> {
        let read = |word: &'a str| match word.parse::<i64>() {
            Ok(size @ 0..) => Ok(Self::Number(size)),
            _ if matches!(word, "?" | "-1") => Ok(Self::Open),
            _ if is_known(word) || is_name(word) => Ok(Self::Name(word)),
            Err(_) if names_in(word).is_ok() && !word.starts_with('-') => Ok(Self::Formula(word)),
            _ => Err(UsageError(format!(
                "`{word}` in the shape `{text}` is neither a size, a size's name nor a formula"
            ))),
        };
        let inside = without_brackets(text.trim());
        let words = if outside_parentheses(inside).any(|(_, c)| c == ',') {
            split_at_commas(inside.trim_end_matches(','))
        } else {
            split_at_crosses(inside, is_known)
        };
        words.into_iter().map(read).collect()
    }
}

/// The names that a formula has.
pub(in crate::infer) fn names_in(formula: &str) -> Result<Vec<String>, ParseError> {
    let mut names = Vec::new();
    let mut note = |name: &str| {
        names.push(name.to_owned());
        Some(Symbol::free(name, 0, Interval::at_least(0)).into())
    };
    parse_size(formula, &mut note).map(|_| names)
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !word.contains(is_operator)
}

fn is_operator(c: char) -> bool {
    "+-*/%()".contains(c)
}

/// The characters that are not inside parentheses, with their byte offsets.
fn outside_parentheses(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    text.char_indices().filter(move |&(_, c)| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth <= 0
    })
}

fn without_brackets(text: &str) -> &str {
    let text = text.trim_matches(['[', ']']).trim();
    let is_enclosed =
        text.starts_with('(') && outside_parentheses(text).next().is_some_and(|(at, _)| at + 1 == text.len());
    if is_enclosed { text[1..text.len() - 1].trim() } else { text }
}

fn split_at_commas(text: &str) -> Vec<&str> {
    let ends = outside_parentheses(text).filter(|&(_, c)| c == ',').map(|(at, _)| at).chain([text.len()]);
    ends.scan(0, |start, end| Some(text[std::mem::replace(start, end + 1)..end].trim())).collect()
}

fn is_separator(c: char) -> bool {
    matches!(c, 'x' | 'X' | '×') || c.is_whitespace()
}

fn split_at_crosses<'a>(mut rest: &'a str, is_known: &dyn Fn(&str) -> bool) -> Vec<&'a str> {
    let mut axes = Vec::new();
    while !rest.is_empty() {
        let (axis, after) = rest.split_at(axis_length(rest, is_known));
        axes.push(axis);
        let after = after.trim_start();
        let is_name = known_length(after, is_known) > 0;
        rest = after.strip_prefix(is_separator).filter(|_| !is_name).map_or(after, str::trim_start);
        if rest.is_empty() && !after.is_empty() {
            axes.push("");
        }
    }
    axes
}

/// An axis goes on to the first separator that is outside names and parentheses, and not beside an operator.
fn axis_length(text: &str, is_known: &dyn Fn(&str) -> bool) -> usize {
    let mut name_end = known_length(text, is_known);
    for (at, c) in outside_parentheses(text) {
        let (before, after) = (text[..at].trim_end(), text[at..].trim_start());
        let follows_operator = before.ends_with(|c| is_operator(c) && c != ')');
        if follows_operator {
            name_end = name_end.max(at + known_length(&text[at..], is_known));
        }
        let goes_on =
            follows_operator || (after.starts_with(['+', '-', '*', '/', '%']) && !after.starts_with("-1"));
        if at >= name_end && is_separator(c) && !(c.is_whitespace() && goes_on) {
            return at;
        }
    }
    text.len()
}

/// The length of the longest name of a size or function that the text starts with.
fn known_length(text: &str, is_known: &dyn Fn(&str) -> bool) -> usize {
    let ends = text.char_indices().filter(|&(_, c)| is_separator(c) || is_operator(c)).map(|(at, _)| at);
    let ends = ends.chain([text.len()]).take_while(|&end| end <= MAX_NAME);
    ends.filter(|&end| is_known(&text[..end]) || (end == 3 && text.starts_with("max("))).last().unwrap_or(0)
}
