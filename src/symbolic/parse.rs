//! Reads formulas in Python's integer syntax.

use super::{cond::Cond, size::Size};

const MAX_NESTING: usize = 64;
const MAX_LENGTH: usize = 16_384;

/// Why a text is not a formula.
#[derive(Debug, thiserror::Error)]
#[error("{problem} at column {column}")]
pub struct ParseError {
    pub problem: String,
    pub column: usize,
}

/// Gives the size that a name stands for. Names may contain dots.
pub type Names<'a> = &'a mut dyn FnMut(&str) -> Option<Size>;
type Parsed<T> = Result<T, ParseError>;

pub fn parse_size(text: &str, names: Names) -> Parsed<Size> {
    let mut parser = Parser { text, at: 0, depth: 0, names };
    let value = parser.whole()?;
    match parser.size(value)? {
        Size::Unknown => Err(parser.error("the formula overflows, divides by 0 or is too long")),
        size => Ok(size),
    }
}

pub fn parse_cond(text: &str, names: Names) -> Parsed<Cond> {
    let mut parser = Parser { text, at: 0, depth: 0, names };
    let value = parser.whole()?;
    match parser.cond(value)? {
        Cond::Unknown => Err(parser.error("the condition overflows, divides by 0 or is too long")),
        cond => Ok(cond),
    }
}

#[derive(Clone, Copy)]
enum Value {
    Size(Size),
    Cond(Cond),
}

/// A recursive-descent parser with one method for each level of precedence.
struct Parser<'a, 'n> {
    text: &'a str,
    at: usize,
    depth: usize,
    names: Names<'n>,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

impl<'a> Parser<'a, '_> {
    fn error(&self, problem: impl Into<String>) -> ParseError {
        ParseError { problem: problem.into(), column: self.text[..self.at].chars().count() + 1 }
    }

    /// The next token, or nothing at the end.
    fn peek(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        let length = match rest.chars().next() {
            None => 0,
            Some(c) if is_word(c) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ if ["//", "==", "!=", "<=", ">=", "**"].iter().any(|pair| rest.starts_with(pair)) => 2,
            Some(c) => c.len_utf8(),
        };
        &rest[..length]
    }

    /// Takes the next token if it is one of these.
    fn take(&mut self, tokens: &[&str]) -> Option<&'a str> {
        let token = Some(self.peek()).filter(|token| tokens.contains(token))?;
        self.at += token.len();
        Some(token)
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        self.take(&[token]).map(drop).ok_or_else(|| self.unexpected(&format!("`{token}`")))
    }

    fn unexpected(&mut self, wanted: &str) -> ParseError {
        let problem = match self.peek() {
            "" => format!("expected {wanted}, but the formula ends"),
            "/" => "write `//` to divide, not `/`,".into(),
            "=" => "write `==` to compare, not `=`,".into(),
            token => format!("expected {wanted}, found `{token}`"),
        };
        self.error(problem)
    }

    fn size(&self, value: Value) -> Parsed<Size> {
        let Value::Size(size) = value else { return Err(self.error("expected a size, found a condition")) };
        Ok(size)
    }

    fn cond(&self, value: Value) -> Parsed<Cond> {
        let Value::Cond(cond) = value else { return Err(self.error("expected a condition, found a size")) };
        Ok(cond)
    }

    fn parse_as_size(&mut self, rule: fn(&mut Self) -> Parsed<Value>) -> Parsed<Size> {
        let value = self.nested(rule)?;
        self.size(value)
    }

    fn parse_as_cond(&mut self, rule: fn(&mut Self) -> Parsed<Value>) -> Parsed<Cond> {
        let value = self.nested(rule)?;
        self.cond(value)
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed<Value>) -> Parsed<Value> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!("nested more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let value = rule(self);
        self.depth -= 1;
        value
    }

    fn whole(&mut self) -> Parsed<Value> {
        if self.text.len() > MAX_LENGTH {
            return Err(self.error(format!("longer than {MAX_LENGTH} bytes")));
        }
        let value = self.conditional()?;
        if self.peek().is_empty() { Ok(value) } else { Err(self.unexpected("an operator")) }
    }

    fn conditional(&mut self) -> Parsed<Value> {
        let value = self.or()?;
        if self.take(&["if"]).is_none() {
            return Ok(value);
        }
        let (then, when) = (self.size(value)?, self.parse_as_cond(Self::or)?);
        self.expect("else")?;
        Ok(Value::Size(when.select(then, self.parse_as_size(Self::conditional)?)))
    }

    fn or(&mut self) -> Parsed<Value> {
        let mut value = self.and()?;
        while self.take(&["or"]).is_some() {
            value = Value::Cond(self.cond(value)?.or(self.parse_as_cond(Self::and)?));
        }
        Ok(value)
    }

    fn and(&mut self) -> Parsed<Value> {
        let mut value = self.not()?;
        while self.take(&["and"]).is_some() {
            value = Value::Cond(self.cond(value)?.and(self.parse_as_cond(Self::not)?));
        }
        Ok(value)
    }

    fn not(&mut self) -> Parsed<Value> {
        match self.take(&["not"]) {
            Some(_) => Ok(Value::Cond(!self.parse_as_cond(Self::not)?)),
            None => self.comparison(),
        }
    }

    fn comparison(&mut self) -> Parsed<Value> {
        let mut left = self.sum()?;
        if let Some(word) = self.take(&["in", "not"]) {
            if word == "not" {
                self.expect("in")?;
            }
            let is_among = self.membership(self.size(left)?)?;
            return Ok(Value::Cond(if word == "not" { !is_among } else { is_among }));
        }
        let mut chain = None;
        while let Some(operator) = self.take(&["==", "!=", "<=", ">=", "<", ">"]) {
            let (a, b) = (self.size(left)?, self.parse_as_size(Self::sum)?);
            let link = match operator {
                "==" => a.equals(b),
                "!=" => !a.equals(b),
                "<=" => a.at_most(b),
                ">=" => a.at_least(b),
                "<" => a.less_than(b),
                _ => b.less_than(a),
            };
            (left, chain) = (Value::Size(b), Some(link.and(chain.unwrap_or(Cond::True))));
        }
        Ok(chain.map_or(left, Value::Cond))
    }

    /// Reads the `(1, 2, 4)` after `in`.
    fn membership(&mut self, size: Size) -> Parsed<Cond> {
        self.expect("(")?;
        let mut is_among = size.equals(self.parse_as_size(Self::sum)?);
        while self.take(&[","]).is_some() && self.peek() != ")" {
            is_among = is_among.or(size.equals(self.parse_as_size(Self::sum)?));
        }
        self.expect(")").map(|()| is_among)
    }

    fn sum(&mut self) -> Parsed<Value> {
        let mut value = self.product()?;
        while let Some(operator) = self.take(&["+", "-"]) {
            let (a, b) = (self.size(value)?, self.parse_as_size(Self::product)?);
            value = Value::Size(if operator == "+" { a + b } else { a - b });
        }
        Ok(value)
    }

    fn product(&mut self) -> Parsed<Value> {
        let mut value = self.operand()?;
        while let Some(operator) = self.take(&["*", "//", "%"]) {
            let (a, b) = (self.size(value)?, self.parse_as_size(Self::operand)?);
            value = Value::Size(match operator {
                "*" => a * b,
                "//" => a.floor_div(b),
                _ => a.modulo(b),
            });
        }
        Ok(value)
    }

    fn operand(&mut self) -> Parsed<Value> {
        match self.take(&["-", "(", "min", "max", "True", "False"]) {
            Some("-") => Ok(Value::Size(-self.parse_as_size(Self::operand)?)),
            Some("(") => {
                let value = self.nested(Self::conditional)?;
                self.expect(")").map(|()| value)
            }
            Some(truth @ ("True" | "False")) => Ok(Value::Cond((truth == "True").into())),
            Some(function) => {
                self.expect("(")?;
                let mut result = self.parse_as_size(Self::conditional)?;
                while self.take(&[","]).is_some() {
                    let next = self.parse_as_size(Self::conditional)?;
                    result = if function == "min" { result.min(next) } else { result.max(next) };
                }
                self.expect(")").map(|()| Value::Size(result))
            }
            None => self.word().map(Value::Size),
        }
    }

    fn word(&mut self) -> Parsed<Size> {
        let word = self.peek();
        let size = if word.starts_with(|c: char| c.is_ascii_digit()) {
            let number = word.replace('_', "").parse().map(Size::Int);
            number.map_err(|_| self.error(format!("`{word}` is not a 64-bit integer")))?
        } else if word.starts_with(is_word) {
            (self.names)(word).ok_or_else(|| self.error(format!("unknown name `{word}`")))?
        } else {
            return Err(self.unexpected("a number or a name"));
        };
        self.at += word.len();
        Ok(size)
    }
}
