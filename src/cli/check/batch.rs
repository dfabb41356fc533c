//! Checks the models of a command line or a project file. A flag's name must be known to at least one
//! model, and the others get `missing-size`.

use super::project::{Group, Project};
use crate::{
    analysis::gate::Checked,
    api::{self, Demands, Options},
    base::limits::STACK_BYTES,
    cli::model,
    infer::Vocabulary,
    report::gate::Named,
};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// What the groups that a model is in ask of it together.
struct Task {
    options: Options,
    demands: Demands,
}

/// A model's result, and its names if it could be read.
type Done = (Named, Option<Vocabulary>);

pub fn check_group(group: &Group) -> Result<Vec<Named>> {
    let task = Task::of(&[group])?;
    if let [only] = &group.models[..] {
        return Ok(vec![task.run(only, false).0]);
    }
    let mut done = in_parallel(&group.models.iter().map(|path| (path, &task)).collect_vec())?;
    require_names(group, &mut done)?;
    Ok(done.into_iter().map(|(named, _)| named).collect())
}

/// The `flags` of the command line hold for all its models.
pub fn check_project(Project { shared, entries }: &Project, flags: &Group) -> Result<Vec<Named>> {
    let tasks: Vec<Task> = entries.iter().map(|entry| Task::of(&[shared, entry, flags])).try_collect()?;
    let jobs =
        entries.iter().zip(&tasks).flat_map(|(entry, task)| entry.models.iter().map(move |x| (x, task)));
    let mut done = in_parallel(&jobs.collect_vec())?;
    [shared, flags].into_iter().try_for_each(|group| require_names(group, &mut done))?;
    let mut rest = &mut done[..];
    for entry in entries {
        let own;
        (own, rest) = rest.split_at_mut(entry.models.len());
        require_names(entry, own)?;
    }
    Ok(done.into_iter().map(|(named, _)| named).collect())
}

impl Task {
    /// Of several contracts, the last counts.
    fn of(groups: &[&Group]) -> Result<Self> {
        let options = groups.iter().map(|group| group.options.clone()).fold(Options::default(), Options::and);
        let demands = Demands::default()
            .scan_weights(groups.iter().any(|group| group.scan_weights))
            .complete(groups.iter().any(|group| group.complete))
            .deny_warnings(groups.iter().any(|group| group.deny_warnings));
        let contract = groups.iter().rev().find_map(|group| group.contract.as_deref());
        let demands = contract.into_iter().fold(demands, Demands::contract);
        let demands = groups.iter().flat_map(|group| &group.targets).fold(demands, Demands::target);
        let demands = groups.iter().flat_map(|group| group.questions.clone()).fold(demands, Demands::asking);
        // A fault in these is one error, and not one for each model.
        options.read()?;
        demands.read_contract()?;
        api::targets::read_profiles(&demands.targets)?;
        Ok(Self { options, demands })
    }

    fn run(&self, path: &Path, is_one_of_several: bool) -> Done {
        let mut names = None;
        let checked = model::open(path).and_then(|model| {
            if !is_one_of_several {
                return Ok(model.check(&self.options, &self.demands)?);
            }
            let (check, own) = model.check_among_others(&self.options, &self.demands);
            names = own;
            Ok(check?)
        });
        let checked =
            checked.map_or_else(|error| Checked::unusable(format!("{error:#}")), |check| check.0.checked);
        (Named { file: path.display().to_string(), checked }, names)
    }
}

/// A name that none of the group's models has may be a typo, so they do not count as checked.
fn require_names(group: &Group, done: &mut [Done]) -> Result<()> {
    // A file that cannot be read may have it, and fails the call anyway.
    let Some(names) = done.iter().map(|(_, names)| names.as_ref()).collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    if let Err(error) = Vocabulary::union(names).require(&group.options.read()?) {
        let message = group.place.as_ref().map_or(error.to_string(), |place| format!("{place}: {error}"));
        done.iter_mut().for_each(|(named, _)| named.checked = Checked::unusable(message.clone()));
    }
    Ok(())
}

/// The results are in the order of the jobs.
fn in_parallel(jobs: &[(&PathBuf, &Task)]) -> Result<Vec<Done>> {
    // The bar draws nothing unless standard error is a terminal.
    let bar = ProgressBar::new(jobs.len() as u64);
    bar.set_style(ProgressStyle::with_template("checking {wide_bar} {pos}/{len}")?);
    let check = |(path, task): &(&PathBuf, &Task)| {
        let done = task.run(path, true);
        bar.inc(1);
        done
    };
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .start_handler(|_| api::use_own_stack())
        .build()?;
    let done = threads.install(|| jobs.par_iter().map(check).collect());
    bar.finish_and_clear();
    Ok(done)
}
