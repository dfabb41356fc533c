//! Runs the nodes that have subgraphs.

use super::run::Run;
use crate::{
    analysis::independence::site::attribute,
    diagnostic::NodeId,
    infer::{Role, ScopeId},
    model::{AttributeValue, Name},
    ops::Op,
    tensor::{
        DType,
        array::{Array, Builder},
    },
};

const MAX_TRIPS: usize = 32;

pub fn results(run: &mut Run, id: NodeId, operands: &[Option<Array>]) -> Option<Vec<Array>> {
    let inference = run.inference;
    let (role, body) = *inference[id].subgraphs.first()?;
    let given = |from: usize| operands.get(from..)?.iter().cloned().collect::<Option<Vec<Array>>>();
    match inference.op(id) {
        _ if role == Role::Call => run.subgraph(body, given(0)?),
        Op::If => {
            let taken = Role::Branch(operands.first()?.as_ref()?.int(0)? != 0);
            let &(_, branch) = inference[id].subgraphs.iter().find(|&&(role, _)| role == taken)?;
            run.subgraph(branch, Vec::new())
        }
        Op::Loop => run_loop(run, body, operands.first()?.as_ref(), operands.get(1)?.as_ref(), given(2)?),
        Op::Scan if *inference.model.opsets.get(&Name::EMPTY)? >= 9 => {
            // Any third attribute is an axis or a direction.
            let attributes = &inference.model[inference[id].node].attributes;
            match attribute(inference, attributes, "num_scan_inputs")? {
                AttributeValue::Int(count) if attributes.len() == 2 => {
                    scan(run, body, given(0)?, count.try_into().ok()?)
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn run_loop(
    run: &mut Run,
    body: ScopeId,
    trips: Option<&Array>,
    condition: Option<&Array>,
    mut carried: Vec<Array>,
) -> Option<Vec<Array>> {
    let trips = trips.map_or(Some(i128::MAX), |trips| trips.int(0))?;
    let mut goes_on = condition.cloned().or_else(|| scalar(DType::Bool, 1))?;
    let mut items = Vec::new();
    while (items.len() as i128) < trips && goes_on.int(0)? != 0 {
        let (kept, trip) = (carried.len(), scalar(DType::Int64, items.len())?);
        let mut outputs = run.subgraph(body, [vec![trip, goes_on], carried].concat())?.into_iter();
        goes_on = outputs.next().filter(|_| items.len() < MAX_TRIPS)?;
        carried = outputs.by_ref().take(kept).collect();
        items.push(outputs.collect());
    }
    with_stacks(carried, &items)
}

fn scan(run: &mut Run, body: ScopeId, mut carried: Vec<Array>, count: usize) -> Option<Vec<Array>> {
    let scanned = carried.split_off(carried.len().checked_sub(count)?);
    let mut items = Vec::new();
    for trip in 0..*scanned.first()?.dims().first()? {
        let kept = carried.len();
        for array in &scanned {
            let (&trips, dims) = array.dims().split_first()?;
            let length = array.count().checked_div(trips)?;
            carried.push(array.take(dims, trip * length..(trip + 1) * length)?);
        }
        let mut outputs = run.subgraph(body, carried)?.into_iter();
        carried = outputs.by_ref().take(kept).collect();
        items.push(outputs.collect());
    }
    with_stacks(carried, &items)
}

/// The carried values, and then each other output of the body with the trips on a new first axis.
fn with_stacks(mut results: Vec<Array>, trips: &[Vec<Array>]) -> Option<Vec<Array>> {
    for (nth, first) in trips.first().into_iter().flatten().enumerate() {
        let mut stack = Builder::new(first.dtype(), &[&[trips.len()], first.dims()].concat())?;
        for items in trips {
            let item = items.get(nth).filter(|item| item.dims() == first.dims())?;
            (0..item.count()).try_for_each(|at| stack.push_from(item, at))?;
        }
        results.push(stack.finish()?);
    }
    Some(results)
}

fn scalar(dtype: DType, value: usize) -> Option<Array> {
    let mut array = Builder::new(dtype, &[])?;
    array.push_int(value as i128)?;
    array.finish()
}
