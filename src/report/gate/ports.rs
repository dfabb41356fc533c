//! The inputs and outputs for people. Those that differ only in a number share a line.

use super::alike::without_numbers_in_sizes;
use crate::{
    analysis::gate::{Interface, Port},
    base::pattern::{self, Family, runs},
    report::terminal::aligned,
};
use itertools::Itertools;

/// More inputs with defaults than this are weights, and are only counted.
const MAX_DEFAULTED: usize = 6;
/// Members that are named, of a family whose pattern stands for others too.
const MAX_NAMED: usize = 3;

/// Labels and texts.
pub(super) fn rows(interface: &Interface, verbose: bool) -> Vec<(String, String)> {
    let defaulted = interface.inputs.iter().filter(|port| port.has_default).count();
    let hides_defaulted = defaulted > MAX_DEFAULTED && !verbose;
    let inputs = interface.inputs.iter().filter(|port| !(port.has_default && hides_defaulted)).collect_vec();
    let inputs = cells(&inputs, "input", verbose);
    let outputs = cells(&interface.outputs.iter().collect_vec(), "output", verbose);
    let (count, labels) =
        (inputs.len(), inputs.iter().map(|_| "input").chain(outputs.iter().map(|_| "output")));
    let labels = labels.map(String::from).collect_vec();
    let mut rows = labels.into_iter().zip(aligned(inputs.into_iter().chain(outputs))).collect_vec();
    if hides_defaulted {
        rows.insert(count, ("input".into(), format!("and {defaulted} more that have defaults")));
    }
    rows
}

/// The name and the type of each family.
fn cells(ports: &[&Port], noun: &str, verbose: bool) -> Vec<(String, String)> {
    let names = ports.iter().map(|port| port.name.as_str()).collect_vec();
    let kind = |at: usize| {
        (shared_type(ports[at]), ports[at].has_default, ports[at].declared, verbose.then_some(at))
    };
    let cell = |Family { pattern, members, is_exact }| {
        let (port, count) = (ports[members[0]], members.len());
        let mut remarks = Vec::new();
        if count > 1 && is_exact {
            remarks.push(format!("{count} {noun}s"));
        } else if count > 1 {
            let named = members
                .iter()
                .take(MAX_NAMED)
                .map(|&at| names[at])
                .chain((count > MAX_NAMED).then_some("..."));
            remarks.push(format!("{count} {noun}s: {}", named.format(", ")));
        }
        remarks.extend(port.has_default.then(|| "has a default".into()));
        remarks.extend(port.declared.then(|| "as declared, not inferred".into()));
        let ty = if count > 1 { shared_type(port) } else { port.ty.clone() };
        (pattern, ty + &remarks.iter().map(|remark| format!("  ({remark})")).join(""))
    };
    pattern::families(&names, kind).into_iter().map(cell).collect()
}

/// The size of an axis without a name is called after its input, and so has the port's own number.
fn shared_type(port: &Port) -> String {
    without_numbers_in_sizes(&port.ty, |size, number| {
        size.contains("_dim") && runs(&port.name).any(|(run, _)| run == number)
    })
}
