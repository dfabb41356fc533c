//! Lays JSON out with one line for each node and tensor, so that it can be read, searched and diffed.

use serde_json::ser::Formatter;
use smallvec::SmallVec;
use std::io::{Result, Write};

/// A graph repeats every four levels: node, its subgraphs, a graph, its lists.
const LEVELS_PER_GRAPH: usize = 4;

/// JSON allows the control characters past ASCII as they are, but a terminal acts on them.
pub fn write_without_controls<W: ?Sized + Write>(out: &mut W, text: &str) -> Result<()> {
    for c in text.chars() {
        if c.is_control() {
            write!(out, "\\u{:04x}", u32::from(c))?;
        } else {
            write!(out, "{c}")?;
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct Lines {
    /// For each open object or array, whether its items get lines of their own.
    open: SmallVec<[bool; 16]>,
    has_items: bool,
    is_inline: bool,
}

impl Lines {
    /// A formatter that puts everything on one line.
    pub fn inline() -> Self {
        Self { is_inline: true, ..Self::default() }
    }

    fn begin<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> Result<()> {
        // A graph and its lists are split into lines, but a node or a tensor is not.
        let splits = match self.open.len() % LEVELS_PER_GRAPH {
            0 => bracket == b"{",
            3 => false,
            _ => self.open.last() == Some(&true),
        };
        self.open.push(splits && !self.is_inline);
        self.has_items = false;
        out.write_all(bracket)
    }

    fn item<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        if self.open.last() == Some(&true) {
            out.write_all(if first { b"" } else { b"," })?;
            self.new_line(out)
        } else if first {
            Ok(())
        } else {
            out.write_all(b", ")
        }
    }

    fn end<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> Result<()> {
        if self.open.pop() == Some(true) && self.has_items {
            self.new_line(out)?;
        }
        out.write_all(bracket)
    }

    fn new_line<W: ?Sized + Write>(&self, out: &mut W) -> Result<()> {
        const START: &[u8] = b"\n      ";
        let depth = self.open.len();
        out.write_all(&START[..START.len().min(1 + 2 * depth)])?;
        (START.len() / 2..depth).try_for_each(|_| out.write_all(b"  "))
    }
}

impl Formatter for Lines {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> Result<()> {
        if text.is_ascii() {
            return out.write_all(text.as_bytes());
        }
        write_without_controls(out, text)
    }

    /// The report has no lists of bytes, so they stand for JSON that is written already.
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, json: &[u8]) -> Result<()> {
        out.write_all(json)
    }

    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        self.begin(out, b"[")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        self.begin(out, b"{")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.item(out, first)
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.item(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }

    fn end_array_value<W: ?Sized + Write>(&mut self, _: &mut W) -> Result<()> {
        self.has_items = true;
        Ok(())
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        self.end_array_value(out)
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        self.end(out, b"]")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        self.end(out, b"}")
    }
}
