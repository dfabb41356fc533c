//! Flags and exit codes, with one file for each command.

mod annotate;
mod check;
mod contract;
mod convert;
mod cost;
mod cut;
mod diff;
mod edit;
mod explain;
mod fix;
mod free;
mod independence;
mod infer;
mod model;
mod output;
mod rewritten;
mod show;
mod simplify;
mod targets;

use crate::{
    api::{self, Verdict},
    report::terminal::plain,
};
use clap::{CommandFactory, Parser, Subcommand};
use std::{ffi::OsString, io::Write};

/// Tells the dtype, shape and strides of every tensor of an ONNX model as formulas, and which input
/// sizes the model accepts, without running it.
#[derive(Parser)]
#[command(name = "onnx-shapes", bin_name = "onnx-shapes", version, arg_required_else_help = true)]
#[command(
    after_help = "Example:\n  onnx-shapes check model.onnx\n\n`onnx-shapes MODEL` is short for `onnx-shapes infer MODEL`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Infer(infer::Args),
    Check(check::Args),
    Contract(contract::Args),
    Diff(diff::Args),
    Explain(explain::Args),
    Show(show::Args),
    Cost(cost::Args),
    Annotate(annotate::Args),
    Simplify(simplify::Args),
    Cut(cut::Args),
    Free(free::Args),
    Convert(convert::Args),
    Fix(fix::Args),
    Edit(edit::Args),
    Targets(targets::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  onnx-shapes completions bash > onnx-shapes.bash")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// How a command ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Ok,
    /// Neither proved nor refuted.
    Undecided,
    /// The model is invalid, refuses the sizes or breaks the contract.
    Failed,
    /// Bad usage, or a file that cannot be read.
    Unusable,
}

impl Exit {
    fn code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Failed => 1,
            Self::Unusable => 2,
            Self::Undecided => 3,
        }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ok => Self::Ok,
            Verdict::Undecided => Self::Undecided,
            Verdict::Failed => Self::Failed,
        }
    }
}

/// Runs a command line, whose first item is the program's name, and gives the exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(with_default_command(arguments.into_iter().collect())) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Exit::Unusable } else { Exit::Ok }.code();
        }
    };
    api::use_own_stack();
    let exit = cli.command.run().unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {}", plain(&format!("{error:#}")));
        Exit::Unusable
    });
    exit.code()
}

/// Inserts `infer` before what can only be a file or its flags. A mistyped command is left to clap.
fn with_default_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let Some(first) = arguments.get(1) else { return arguments };
    let text = first.to_string_lossy();
    let is_own =
        matches!(&*text, "help" | "-h" | "--help" | "-V" | "--version") || Command::has_subcommand(&text);
    if !is_own && (text.contains(['.', '/', '\\', '-']) || std::path::Path::new(first).exists()) {
        arguments.insert(1, "infer".into());
    }
    arguments
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Infer(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Contract(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Show(args) => args.run(),
            Self::Cost(args) => args.run(),
            Self::Annotate(args) => args.run(),
            Self::Simplify(args) => args.run(),
            Self::Cut(args) => args.run(),
            Self::Free(args) => args.run(),
            Self::Convert(args) => args.run(),
            Self::Fix(args) => args.run(),
            Self::Edit(args) => args.run(),
            Self::Targets(args) => args.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "onnx-shapes", &mut script);
                output::print(|out| out.write_all(&script)).map(|()| Exit::Ok)
            }
        }
    }
}
