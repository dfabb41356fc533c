//! Why a file is not a model, in words that point to the fix.

use super::Source;
use crate::base::limits::{MAX_NAMED_VALUES, MAX_NESTING, MAX_NODES};

/// A model cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file cannot be opened.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The bytes are not an ONNX model. The text says what they are.
    #[error("{0}")]
    Invalid(String),
}

/// Why decoding failed.
pub(super) enum Problem {
    Protobuf(prost::DecodeError),
    Io(std::io::Error),
    BadField,
    BadNode,
    /// The source ends inside a field.
    CutOff,
    TooLarge,
    NoGraph,
    TooDeep,
    TooManyNodes,
    TooManyValues,
}

impl From<prost::DecodeError> for Problem {
    fn from(error: prost::DecodeError) -> Self {
        Self::Protobuf(error)
    }
}

impl Problem {
    pub(super) fn explain(self, source: &dyn Source) -> LoadError {
        let mut file = vec![0; source.size().min(256) as usize];
        if let Err(error) = source.read_at(0, &mut file) {
            return error.into();
        }
        LoadError::Invalid(match (other_format(&file), self) {
            (_, Self::Io(error)) => return error.into(),
            (_, Self::TooDeep) => format!("graphs are nested more than {MAX_NESTING} deep"),
            (_, Self::TooManyNodes) => {
                format!("the model is past the limit of {MAX_NODES} nodes, subgraphs and functions")
            }
            (_, Self::TooManyValues) => format!(
                "the model is past the limit of {MAX_NAMED_VALUES} inputs, outputs, initializers and declared types"
            ),
            _ if file.is_empty() => "the file is empty".into(),
            (Some(format), _) => format!("not an ONNX model but {format}"),
            // A model starts with its IR version.
            (_, Self::CutOff) if file[0] == 8 => {
                format!("the file is cut off after {} bytes; was the download complete?", source.size())
            }
            (_, Self::NoGraph) => "not an ONNX model: it has no graph".into(),
            (_, Self::TooLarge) => {
                "even without its weights, the model is past protobuf's limit of 2 GiB".into()
            }
            (_, Self::BadField | Self::CutOff) => {
                "not an ONNX model, or a damaged one (a field cannot be decoded)".into()
            }
            (_, Self::BadNode) => "not an ONNX model, or a damaged one (a node cannot be decoded)".into(),
            (_, Self::Protobuf(error)) => format!("not an ONNX model, or a damaged one ({error})"),
        })
    }
}

fn other_format(file: &[u8]) -> Option<&'static str> {
    let start = file.trim_ascii_start().to_ascii_lowercase();
    Some(match file {
        _ if start.starts_with(b"version https://git-lfs") => "a Git LFS pointer; run `git lfs pull`",
        _ if start.starts_with(b"<!doctype html") || start.starts_with(b"<html") => {
            "an HTML page; download the raw file, not the page about it"
        }
        [b'P', b'K', 3, 4, ..] => "a zip archive or PyTorch checkpoint; unpack it or export it to ONNX",
        [0x80, 2..=5, ..] => "a pickle or PyTorch checkpoint; export it to ONNX",
        [0x1f, 0x8b, ..] => "a gzip archive; unpack it",
        [b'G', b'G', b'U', b'F', ..] => "a GGUF file",
        [_, _, _, _, b'O', b'R', b'T', b'M', ..] => "an .ort file; use the .onnx file that it was made from",
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => "a TensorFlow Lite file",
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => "a safetensors file, which has weights and no graph",
        _ if start.starts_with(b"{") => "a JSON file",
        _ => return None,
    })
}
