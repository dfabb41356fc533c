//! What CI asks of a model: which sizes it accepts, whether it keeps a contract, and what changed.
//!
//! A `--dim` range, a contract and the old model of a diff are all one [`claim::Claim`]: "the model
//! runs at each of these sizes". [`proof`] settles it. Results are plain text and numbers, so they
//! outlive the inference that they come from.

mod accepted;
mod baked;
mod cause;
mod check;
mod claim;
mod contract;
mod diagnose;
mod diff;
mod explain;
mod finding;
mod hint;
mod independence;
mod interface;
mod obstacle;
mod proof;
mod served;
mod targets;

pub use check::{Checked, Demands, Verdict, check, check_among_others, describe};
pub use contract::Contract;
pub use diff::{Diff, Effect, diff};
pub use explain::{Explanation, chains::Chains, explain};
pub use finding::{Finding, Sizes};
pub use independence::{Independence, Question};
pub use interface::{Condition, Interface, Port, Unchecked};
pub use served::{ServedPort, served_ports};
pub use targets::TargetSummary;
