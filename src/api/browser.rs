//! What `web/` needs beyond the exported types. No part of the supported interface.
//!
//! Results are serialized for the site's scripts, whose `types.d.ts` describes them.

use super::{Check, Diagnostic, Error, Model, Options, Rewritten};
pub use crate::model::{Piece, Source};
use crate::{
    analysis::target::{built_in, built_in_names},
    infer::infer,
    model::{self, ModelFile, Name, OwnDataFile, Usage, path_of},
    ops::convert::{NEWEST_OPSET, OLDEST_OPSET},
    report::page::{self, Findings, Problem},
};
use itertools::Itertools;
use serde::Serialize;
use std::{io, path::Path, sync::Arc};

/// Reads a model by ranges. `data` finds a file of external data by the name that the model has for it.
pub fn open(
    name: &str,
    source: Arc<dyn Source>,
    data: fn(&str) -> Option<Arc<dyn Source>>,
) -> Result<Model, Error> {
    let opener = Box::new(move |location: &str| Ok(data(location)));
    Model::load(Path::new(name), || ModelFile::read(source, Some(opener)))
}

/// What the viewer of `show --html` is mounted on.
pub fn page(model: &Model) -> Result<impl Serialize, Error> {
    model.run(|_| {
        let options = Options::default().read()?;
        let data = infer(&model.file, &options)
            .and_then(|x| page::data(&x, &options, Default::default(), &model.name));
        data.map_err(|error| model.blame(error))
    })
}

/// What a model has, and what it can be converted to.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Choices {
    opset: Option<i64>,
    opsets: [i64; 2],
    /// Names and titles.
    targets: Vec<(String, String)>,
    /// The files of external data that it refers to, and those of them that are not at hand.
    data_files: Vec<String>,
    absent: Vec<String>,
}

/// What the site's controls offer for a model.
pub fn choices(model: &Model) -> Result<impl Serialize, Error> {
    model.run(|_| {
        let data_files = data_files(&model.file);
        let profiles = built_in_names().filter_map(|name| built_in(name).ok());
        Ok(Choices {
            opset: model.file.opsets.get(&Name::EMPTY).copied(),
            opsets: [OLDEST_OPSET, NEWEST_OPSET],
            targets: profiles.map(|profile| (profile.name.clone(), profile.title.to_string())).collect(),
            absent: data_files.iter().filter(|x| model.file.open_data_file(x).is_none()).cloned().collect(),
            data_files,
        })
    })
}

/// The verdict of a check, with its problems as the viewer shows them.
pub fn findings(check: &Check) -> impl Serialize + use<> {
    Findings::of(&check.0.checked)
}

/// Diagnostics as the viewer shows them.
pub fn problems(diagnostics: &[Diagnostic]) -> impl Serialize + use<> {
    diagnostics.iter().map(|diagnostic| Problem::of(&diagnostic.0)).collect_vec()
}

/// The new model, to be checked or changed further without being written.
pub fn reopen(made: &Rewritten) -> Model {
    let mut model = made.original.clone();
    model.file = made.model.model.clone();
    model
}

fn data_files(model: &ModelFile) -> Vec<String> {
    Usage::of(model).names().map(|name| name.to_string_lossy().into()).collect()
}

/// The files of a new model, as the command writes them into the folder of the original.
pub struct Download {
    model: model::Rewritten,
    /// A data file that is made for it.
    data: OwnDataFile,
    data_name: String,
    /// Keeps the files of the weights open.
    _original: Model,
}

impl Download {
    /// `original` is the model that was opened, and `name` is that of the new file.
    pub fn new(made: Rewritten, original: &Model, name: &str) -> Result<Self, Error> {
        let (model, old) = (made.model, Usage::of(&original.file));
        let new = Usage::of(&model.model);
        let may_repack = model.has_weights_to_move() && model.model.data_faults.is_empty();
        let is_repacked = |location: &[u8]| may_repack && new.is_thinned(&old, &path_of(location));
        let data = model.own_data_file(&is_repacked).map_err(Error::usage)?;
        let mut data_name = format!("{name}.data");
        for number in 1.. {
            if !old.names().contains(&path_of(data_name.as_bytes())) {
                break;
            }
            data_name = format!("{name}.{number}.data");
        }
        let model = if data.is_empty() {
            model
        } else {
            data.referring_model(&model.model, &data_name).map_err(Error::usage)?
        };
        Ok(Self { model, data, data_name, _original: original.clone() })
    }

    /// The bytes of the model's file.
    pub fn size(&self) -> u64 {
        self.model.size()
    }

    /// The name and the bytes of its own data file, if it has one.
    pub fn own_data(&self) -> Option<(&str, u64)> {
        (!self.data.is_empty()).then(|| (&*self.data_name, self.data.size()))
    }

    /// The data files of the original that it still needs.
    pub fn shared_data(&self) -> Vec<String> {
        data_files(&self.model.model).into_iter().filter(|name| *name != self.data_name).collect()
    }

    /// Gives the parts of the model's file in order.
    pub fn write_model(&self, mut add: impl FnMut(Piece)) -> Result<(), Error> {
        let take = |piece: Piece| {
            add(piece);
            Ok(())
        };
        self.model.for_each_piece(take).map_err(Error::usage)
    }

    /// Writes its own data file.
    pub fn write_data(&self, mut out: impl io::Write) -> Result<(), Error> {
        self.data.write(&mut out).map_err(Error::usage)
    }
}
