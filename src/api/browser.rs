//! What `web/` needs beyond the exported types. No part of the supported interface.

use super::{Error, Model, Options, Rewritten};
pub use crate::model::{Piece, Source};
use crate::{
    analysis::gate,
    infer::infer,
    model::ModelFile,
    report::{page, rewrite::WEIGHTS_LEFT, terminal::listed},
};
use itertools::Itertools;
use std::{path::Path, sync::Arc};

/// Reads a model by ranges. `data` finds a file of external data by the name that the model has for it.
pub fn open(
    name: &str,
    source: Arc<dyn Source>,
    data: fn(&str) -> Option<Arc<dyn Source>>,
) -> Result<Model, Error> {
    let opener = Box::new(move |location: &str| Ok(data(location)));
    Model::load(Path::new(name), || ModelFile::read(source, Some(opener)))
}

/// The JSON that the viewer of `show --html` is mounted on.
pub fn page(model: &Model, options: &Options) -> Result<String, Error> {
    page_for_targets(model, options, &[])
}

/// The same, with what each of these built-in targets makes of the model.
pub fn page_for_targets(model: &Model, options: &Options, targets: &[String]) -> Result<String, Error> {
    model.run(|_| {
        let (options, targets) = (options.read()?, super::targets::read_profiles(targets)?);
        let demands = gate::Demands { targets: &targets, ..gate::Demands::default() };
        let data =
            infer(&model.file, &options).and_then(|graph| page::data(&graph, &options, demands, &model.name));
        serde_json::to_string(&data.map_err(|error| model.blame(error))?).map_err(Error::usage)
    })
}

/// Gives the parts of the file in order, and returns the summary.
pub fn download(made: Rewritten, mut add: impl FnMut(Piece)) -> Result<String, Error> {
    let (rewritten, summary) = (&made.model, made.to_string());
    let take = |piece: Piece| {
        add(piece);
        Ok(())
    };
    rewritten.for_each_piece(take).map_err(Error::usage)?;
    let files = rewritten.model.external_ranges().map(|(name, _)| String::from_utf8_lossy(name));
    Ok(match &files.sorted().dedup().collect_vec()[..] {
        [] => summary,
        files => format!("{summary}\nnote: {WEIGHTS_LEFT}: {}", listed(files.iter().map(|name| &**name))),
    })
}
