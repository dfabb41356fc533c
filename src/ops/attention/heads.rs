//! What all kinds of attention share: operands cut into heads, caches, and the two products.

use crate::ops::prelude::*;

/// A query, key or value, whichever way it is laid out.
#[derive(Clone, Copy)]
pub struct Heads {
    pub batch: Size,
    pub count: Size,
    pub length: Size,
    pub width: Size,
}

impl Heads {
    /// An input of shape `[batch, count, length, width]`.
    pub fn apart(node: &Node, input: usize) -> Checked<Self> {
        let [batch, count, length, width] = node.dims(input)?;
        Ok(Self { batch, count, length, width })
    }

    /// An input of shape `[batch, length, count * width]`.
    pub fn packed(node: &Node, input: usize, count: impl Into<Size>) -> Checked<Self> {
        let ([batch, length, hidden], count) = (node.dims(input)?, count.into());
        Ok(Self { batch, count, length, width: node.equal_part(hidden, count, "heads")? })
    }

    pub fn hidden(self) -> Size {
        self.count * self.width
    }

    pub fn apart_shape(self) -> [Size; 4] {
        [self.batch, self.count, self.length, self.width]
    }

    pub fn packed_shape(self) -> [Size; 3] {
        [self.batch, self.length, self.hidden()]
    }

    /// Requires an input to be a cache of such heads, and gives its length.
    fn join_cache(&mut self, node: &Node, input: usize) -> Checked<Size> {
        let cache = Self::apart(node, input)?;
        self.batch = node.same(self.batch, cache.batch, "batch sizes of the cache and the new tokens")?;
        self.count = node.same(self.count, cache.count, "head counts of the cache and the new tokens")?;
        self.width = node.same(self.width, cache.width, "head sizes of the cache and the new tokens")?;
        Ok(cache.length)
    }
}

/// Operands that fit together. The keys and values have one length.
#[derive(Clone, Copy)]
pub struct Attention {
    pub query: Heads,
    pub key: Heads,
    pub value: Heads,
}

impl Attention {
    pub fn new(node: &Node, query: Heads, key: Heads, value: Heads) -> Checked<Self> {
        let batch = node.same(query.batch, key.batch, "batch sizes of query and key")?;
        let batch = node.same(batch, value.batch, "batch sizes of key and value")?;
        let width = node.same(query.width, key.width, "head sizes of query and key")?;
        let count = node.same(key.count, value.count, "head counts of key and value")?;
        let length = node.same(key.length, value.length, "lengths of key and value")?;
        let is_grouped = match count {
            Size::ZERO => query.count.equals(0),
            _ => query.count.is_multiple_of(count),
        };
        node.require(is_grouped, Code::ShapeMismatch, || {
            format!("cannot share {count} key heads evenly among {} query heads", query.count)
        })?;
        let key = Heads { batch, count, length, width };
        Ok(Self { query: Heads { batch, width, ..query }, key, value: Heads { width: value.width, ..key } })
    }

    /// Checks the caches of keys and of values, at `input` and the next, and gives their length.
    /// The length is 0 if the cache is left out.
    pub fn past(&mut self, node: &Node, input: usize) -> Checked<Size> {
        if !node.has_both(input, input + 1)? {
            return Ok(Size::ZERO);
        }
        let (keys, values) = (self.key.join_cache(node, input)?, self.value.join_cache(node, input + 1)?);
        node.same(keys, values, "lengths of the key and value caches")
    }

    /// The same with so many keys and values.
    pub fn over(self, length: Size) -> Self {
        Self { key: Heads { length, ..self.key }, value: Heads { length, ..self.value }, ..self }
    }

    pub fn scores(self) -> [Size; 4] {
        [self.query.batch, self.query.count, self.query.length, self.key.length]
    }

    pub fn output(self) -> Heads {
        Heads { width: self.value.width, ..self.query }
    }

    pub fn present(self) -> [Tensor; 2] {
        [self.key, self.value].map(|heads| Tensor::new(heads.apart_shape()))
    }

    /// The multiply-accumulates of both products. Masked scores count too, as in the unfused form.
    pub fn work(self) -> Size {
        self.scores().iter().product::<Size>() * (self.key.width + self.value.width)
    }
}
