//! Where a model is to run.

use super::{Error, Verdict};
use crate::{
    analysis::{
        gate::TargetSummary,
        target::{Profile, built_in, built_in_names, built_in_text},
    },
    report::targets,
    symbolic::Arena,
};
use itertools::Itertools;
use std::{fmt, io};

/// A runtime or an accelerator, as its profile describes it. `Display` gives the profile as TOML.
#[derive(Clone)]
pub struct Target {
    profile: Profile,
    text: String,
}

/// What one target makes of a model. Its findings are among the check's diagnostics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TargetResult {
    /// The profile's name, such as `onnxruntime:1.17`.
    pub name: String,
    /// Whether all of the model runs there.
    pub verdict: Verdict,
    /// Whether the profile comes from running the target, and not from its documentation.
    pub is_measured: bool,
    /// How many nodes it refuses, or leaves to the CPU.
    pub refused: usize,
    /// How many nodes the profile does not settle.
    pub undecided: usize,
    /// Into how many parts the nodes that it takes fall, if it leaves the others to the CPU.
    pub pieces: Option<usize>,
}

impl Target {
    /// Takes a built-in name such as `qnn` or `onnxruntime:1.17`, or the path of a profile.
    pub fn new(name_or_path: &str) -> Result<Self, Error> {
        let profile = Arena::default().enter(|| read_profile(name_or_path))?;
        let text = match built_in_text(name_or_path) {
            Ok(text) => text,
            Err(_) => std::fs::read_to_string(name_or_path)
                .map_err(|source| Error::Io { path: name_or_path.into(), source })?,
        };
        Ok(Self { profile, text })
    }

    /// The names of the built-in targets. The first is the one that a check without targets is for.
    pub fn names() -> impl Iterator<Item = &'static str> {
        built_in_names()
    }

    /// Writes what `onnx-shapes targets` prints.
    pub fn write_list(mut out: impl io::Write) -> io::Result<()> {
        let all = Arena::default().enter(|| built_in_names().filter_map(|x| built_in(x).ok()).collect_vec());
        targets::write_list(&mut out, &all)
    }

    /// The name that reports use.
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// Whether the profile comes from running the target, and not from its documentation.
    pub fn is_measured(&self) -> bool {
        self.profile.source.is_measured()
    }

    /// The package that was measured, or the document that was read.
    pub fn source(&self) -> &str {
        self.profile.source.text()
    }
}

/// Whether what a user typed as a target is a profile's path. A built-in name never is.
pub(crate) fn is_path(target: &str) -> bool {
    target.contains(['/', '\\']) || target.to_lowercase().ends_with(".toml")
}

/// A built-in profile, or the one in a file. Call it inside an arena.
pub(crate) fn read_profile(target: &str) -> Result<Profile, Error> {
    let found = built_in(target);
    #[cfg(not(target_family = "wasm"))]
    if found.is_err() && (is_path(target) || std::path::Path::new(target).is_file()) {
        return Profile::read(target.as_ref()).map_err(Error::usage);
    }
    found.map_err(Error::usage)
}

/// A target that is given twice counts once.
pub(crate) fn read_profiles(targets: &[String]) -> Result<Vec<Profile>, Error> {
    let mut profiles: Vec<Profile> = Vec::new();
    let mut built_in = Vec::new();
    for target in targets.iter().unique() {
        let profile = read_profile(target)?;
        if !is_path(target) {
            if built_in.contains(&profile.name) {
                continue;
            }
            built_in.push(profile.name.clone());
        }
        profiles.push(profile);
    }
    Ok(profiles)
}

impl From<&TargetSummary> for TargetResult {
    fn from(summary: &TargetSummary) -> Self {
        Self {
            name: summary.name.clone(),
            verdict: summary.verdict.into(),
            is_measured: summary.measured,
            refused: summary.refused,
            undecided: summary.undecided,
            pieces: summary.pieces,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Target").field("name", &self.name()).finish_non_exhaustive()
    }
}
