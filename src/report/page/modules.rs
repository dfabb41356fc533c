//! The module of the source program that a node came from, by its exporter's metadata or by its name.

use super::table::Table;
use crate::{model::ModelFile, model::Node, report::terminal::plain};
use serde::Serialize;

/// Deeper modules count as part of the one at this depth.
const MAX_DEPTH: usize = 24;

#[derive(Default, Serialize)]
pub struct Modules {
    modules: Table<(Option<usize>, String), Module>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Module {
    /// Empty for the whole model.
    name: String,
    class: Option<String>,
    parent: Option<usize>,
}

/// A module's name within its parent, and its class.
type Step<'a> = (&'a str, Option<&'a str>);

impl Modules {
    /// `None` if the node does not tell.
    pub fn place(&mut self, model: &ModelFile, node: &Node) -> Option<usize> {
        let notes = node.notes();
        let namespace = notes.iter().find(|(key, _)| key == "namespace");
        let first_output =
            || node.outputs.first().map(|&name| &model[name]).filter(|name| name.contains('/'));
        let path = namespace
            .and_then(|(_, text)| path_in_namespace(text))
            .or_else(|| path_in_name(&model[node.name]))
            .or_else(|| path_in_name(first_output()?))?;
        [("", None)].into_iter().chain(path).take(MAX_DEPTH).fold(None, |parent, (name, class)| {
            let module = |_: &_| Module { name: plain(name), class: class.map(plain), parent };
            Some(self.modules.place((parent, name.into()), module))
        })
    }
}

/// PyTorch lists the modules with their full names, and then the operation:
/// `: Net/up: Block/up.conv: torch.nn.Conv2d/conv2d: aten.conv2d`.
fn path_in_namespace(namespace: &str) -> Option<Vec<Step<'_>>> {
    let (mut path, mut outer) = (Vec::new(), "");
    for entry in namespace.rsplit_once('/')?.0.split('/') {
        let (name, class) = entry.split_once(": ")?;
        let own = name.strip_prefix(outer).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name);
        path.extend((!name.is_empty()).then(|| (own, class.rsplit('.').next())));
        outer = name;
    }
    Some(path)
}

/// All but the last part of `/encoder/layer.0/MatMul` or of `encoder.layer.0.matmul`.
fn path_in_name(name: &str) -> Option<Vec<Step<'_>>> {
    // TensorFlow joins the names of fused nodes with semicolons.
    let name = name.split(';').next()?;
    if let Some((path, _)) = name.rsplit_once('/') {
        return Some(path.split('/').filter(|part| !part.is_empty()).map(|part| (part, None)).collect());
    }
    // A number belongs to the word before it.
    let ends = name.match_indices('.').filter(|&(at, _)| name[at + 1..].starts_with(char::is_alphabetic));
    let mut start = 0;
    let parts = ends.map(|(end, _)| (&name[std::mem::replace(&mut start, end + 1)..end], None));
    Some(parts.collect::<Vec<_>>()).filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_paths() {
        let names = |name| Some(path_in_name(name)?.iter().map(|step| step.0).collect::<Vec<_>>());
        assert_eq!(names("/encoder/layer.0/MatMul"), Some(vec!["encoder", "layer.0"]));
        assert_eq!(names("encoder.layer.0.matmul"), Some(vec!["encoder", "layer.0"]));
        assert_eq!(names("net/conv/Relu;net/conv/BiasAdd"), Some(vec!["net", "conv"]));
        assert_eq!(names("/Relu"), Some(vec![]));
        assert_eq!(names("Conv.3"), None);
    }

    #[test]
    fn a_namespace_gives_names_and_classes() {
        let namespace = ": m.Net/up.0: m.Block/up.0.conv: torch.nn.Conv2d/conv2d: aten.conv2d.default";
        assert_eq!(
            path_in_namespace(namespace),
            Some(vec![("up.0", Some("Block")), ("conv", Some("Conv2d"))])
        );
    }
}
