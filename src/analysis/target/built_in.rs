//! The profiles in the binary. `python -m tools.profiles` writes them.
//!
//! Each has its `[ops]` last, sorted, with one operator on a line. A release of ONNX Runtime extends the next one, and
//! lists only the operators that differ.

use super::{Profile, read};
use crate::{base::toml_file::TomlFile, infer::UsageError};
use itertools::Itertools;
use std::iter::successors;

const OPS: &str = "\n[ops]";
const RUNTIME: &str = "onnxruntime";

macro_rules! profiles {
    ($($name:literal),*; $($release:literal),*) => {
        &[
            $((concat!("onnxruntime:", $release), include_str!(concat!("../../../profiles/onnxruntime/", $release, ".toml"))),)*
            $(($name, include_str!(concat!("../../../profiles/", $name, ".toml"))),)*
        ]
    };
}

/// Names and texts. The first is the default target.
const PROFILES: &[(&str, &str)] = profiles!(
    "qnn", "openvino", "webgpu", "cuda", "tensorrt", "coreml", "onnx";
    "1.32", "1.31", "1.30", "1.29", "1.28", "1.27", "1.26", "1.25", "1.24", "1.23", "1.22", "1.21", "1.20", "1.19",
    "1.18", "1.17", "1.16", "1.15"
);

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    PROFILES.iter().map(|&(name, _)| name)
}

/// The name is as people type it: `qnn`, `onnxruntime` or `ONNXRuntime:1.17.3`.
pub fn built_in(typed: &str) -> Result<Profile, UsageError> {
    let (name, text) = find(typed)?;
    let lines = lineage(text).map(|text| split(text).1).collect_vec();
    let parsed = TomlFile::read(name, split(text).0.as_bytes()).and_then(|file| read::profile(&file, &lines));
    let profile = parsed.map_err(|error| UsageError(error.to_string()))?;
    Ok(Profile { is_default: name == PROFILES[0].0, ..profile })
}

/// The profile as a file that stands alone.
pub fn built_in_text(typed: &str) -> Result<String, UsageError> {
    let (_, text) = find(typed)?;
    let header = split(text).0.lines().filter(|line| extended(line).is_none()).join("\n");
    let key = |line: &&'static str| line.split(" = ").next().unwrap_or_default();
    let lines = lineage(text).flat_map(|text| split(text).1.lines()).filter(|line| !line.is_empty());
    Ok(format!("{header}\n{OPS}\n{}\n", lines.unique_by(key).sorted_by_key(key).join("\n")))
}

fn find(typed: &str) -> Result<(&'static str, &'static str), UsageError> {
    let lower = typed.trim().to_lowercase();
    let (family, version) =
        lower.split_once(':').map_or((&*lower, None), |(a, b)| (a.trim(), Some(b.trim())));
    let wanted = match version {
        None if family == RUNTIME => return Ok(PROFILES[0]),
        None => family.to_owned(),
        // A patch release has the profile of its minor release.
        Some(version) => format!("{family}:{}", version.trim_start_matches('v').split('.').take(2).join(".")),
    };
    if let Some(&found) = PROFILES.iter().find(|&&(name, _)| name == wanted) {
        return Ok(found);
    }
    let (releases, others): (Vec<_>, Vec<_>) = built_in_names().partition(|name| name.starts_with(RUNTIME));
    let typed = typed.trim();
    Err(UsageError(if family == RUNTIME {
        let (newest, oldest) = (releases[0], releases[releases.len() - 1]);
        format!(
            "there is no profile of `{typed}`; there is one of each release from `{oldest}` to `{newest}`"
        )
    } else if others.contains(&family) {
        format!(
            "`{family}` has one profile and takes no version; `onnx-shapes targets` tells which it describes"
        )
    } else {
        let names = others.iter().format("`, `");
        format!("there is no target `{typed}`; give `{RUNTIME}[:VERSION]`, `{names}`, or a profile's path")
    }))
}

/// The header, and the lines of `[ops]` with a line break before each.
fn split(text: &'static str) -> (&'static str, &'static str) {
    text.split_once(OPS).unwrap_or((text, ""))
}

fn extended(line: &str) -> Option<&str> {
    line.strip_prefix("extends = \"")?.strip_suffix('"')
}

/// A profile's text, and then those of the profiles that it extends.
fn lineage(text: &'static str) -> impl Iterator<Item = &'static str> {
    successors(Some(text), |&text| {
        let base = split(text).0.lines().find_map(extended)?;
        PROFILES.iter().find(|&&(name, _)| name == base).map(|&(_, text)| text)
    })
}

#[test]
fn every_line_of_every_profile_is_found_and_well_formed() {
    for &(name, text) in PROFILES {
        let whole = Profile::parse(&TomlFile::read(name, text.as_bytes()).unwrap()).unwrap();
        let by_line = built_in(name).unwrap();
        assert_eq!(by_line.name, name);
        for line in split(text).1.lines().skip(1) {
            let key = line.split(" = ").next().unwrap().trim_matches('"');
            let [expected, found] = [&whole, &by_line].map(|profile| {
                let entries = profile.entries(key).unwrap();
                entries.iter().map(|x| (x.opsets, x.requires.len(), x.tested.len())).collect_vec()
            });
            assert_eq!(expected, found, "{name}: {line}");
        }
    }
    assert_eq!(PROFILES[0].0, format!("{RUNTIME}:{}", crate::ops::schema::runtime_version()));
}
