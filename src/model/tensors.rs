//! Visits every dense tensor in a message, also those that inference has no use for.

use super::{
    fields::*,
    outline::{Kind, MAX_DEPTH},
    splice::{Span, push_field},
};
use std::borrow::Cow;

/// The message of a dense tensor, or of the values or indices of a sparse one.
pub(super) struct Found<'a> {
    pub message: &'a [u8],
    /// The tensor's own name, or else the first output of the node that holds it.
    pub name: &'a [u8],
    /// Whether it is an initializer or the value of a Constant. Runtimes read no other from a data file.
    pub may_be_external: bool,
}

/// Gives the new message of a tensor, or `None` to leave it as it is.
type Edit<'e, E> = &'e mut dyn FnMut(Found) -> Result<Option<Vec<u8>>, E>;

/// The message with its tensors edited, in the order of the file.
pub(super) fn edit_tensors<E>(message: &[u8], kind: Kind, edit: Edit<E>) -> Result<Vec<u8>, E> {
    Ok(edit_message(Span::of(message), kind, Span::default(), 0, edit)?.unwrap_or_else(|| message.to_vec()))
}

/// `node` is the node around the message, if any. `None` is a message that stays as it is.
fn edit_message<'a, E>(
    message: Span<'a>,
    kind: Kind,
    node: Span<'a>,
    depth: usize,
    edit: Edit<E>,
) -> Result<Option<Vec<u8>>, E> {
    let node = if kind == Kind::Node { message } else { node };
    let (mut bytes, mut is_changed) = (Vec::new(), false);
    let mut merged_fields = Vec::new();
    for part in message.fields() {
        let inner_kind = kind.of_field(part.number).filter(|_| depth < MAX_DEPTH);
        let Some((inner_kind, content)) = inner_kind.zip(part.content(part.number)) else {
            bytes.extend(part.whole.bytes);
            continue;
        };
        if merged_fields.contains(&part.number) {
            continue;
        }
        let mut content = Cow::Borrowed(content.bytes);
        if holds_one_tensor(kind, part.number) {
            content = message.merged(part.number);
            merged_fields.push(part.number);
        }
        let edited = if inner_kind == Kind::Tensor {
            let may_be_external = kind == Kind::Graph || (kind == Kind::Attribute && is_constant(node));
            edit(Found { message: &content, name: name_of(&content, node), may_be_external })?
        } else {
            edit_message(Span::of(&content), inner_kind, node, depth + 1, edit)?
        };
        is_changed |= edited.is_some();
        push_field(&mut bytes, part.number, edited.as_deref().unwrap_or(&content));
    }
    Ok(is_changed.then_some(bytes))
}

/// Whether the field is no list, so that its repeats are pieces of one tensor.
fn holds_one_tensor(kind: Kind, number: u32) -> bool {
    kind == Kind::Sparse
        || (kind == Kind::Attribute && matches!(number, ATTRIBUTE_TENSOR | ATTRIBUTE_SPARSE_TENSOR))
}

fn is_constant(node: Span) -> bool {
    node.text(NODE_OP) == b"Constant" && super::header::short_domain(node.text(NODE_DOMAIN)).is_empty()
}

fn name_of<'a>(tensor: &'a [u8], node: Span<'a>) -> &'a [u8] {
    match Span::of(tensor).text(DATA_NAME) {
        b"" => node.contents(NODE_OUTPUT).next().unwrap_or_default().bytes,
        name => name,
    }
}
