//! The flags that give `trtexec` its optimization profile: the least and the greatest shapes at which the model runs.

use crate::{
    analysis::target::Profile,
    base::words::{listed, shell_word},
    infer::{Inference, Origin, ValueId},
    rewrite::summary::Summary,
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Point, Solver, lowest},
    },
};
use itertools::Itertools;

/// What the solver may spend on both ends.
const FUEL: usize = 20_000;
/// A size that may be larger than this has no range.
const UNBOUNDED: i64 = 1 << 24;

pub fn is_for(profile: &Profile) -> bool {
    profile.name == "tensorrt"
}

/// `model` is inferred with the flags.
pub fn tell(model: &Inference, summary: &mut Summary) {
    match flags(model) {
        Ok(flags) if flags.is_empty() => summary.outcome.push("trtexec needs no shape flags".into()),
        Ok(flags) => {
            let words = flags.iter().map(|flag| shell_word(flag)).join(" ");
            summary.outcome.push(format!("flags for trtexec: {words}"));
            summary.trtexec = Some(flags);
        }
        Err(why) => summary.notes.push(format!("trtexec needs the least and the greatest shapes, but {why}")),
    }
}

fn flags(model: &Inference) -> Result<Vec<String>, String> {
    let mut inputs: Vec<(ValueId, &[Size])> = Vec::new();
    for &input in model.main().inputs.iter().filter(|&&input| model[input].origin == Origin::Input) {
        let shape = model[input].ty.shape().ok_or_else(|| format!("`{}` has no rank", model.name(input)))?;
        if (0..shape.len()).any(|axis| model.is_dynamic(input, axis)) {
            inputs.push((input, shape));
        }
    }
    if inputs.is_empty() {
        return Ok(Vec::new());
    }
    let symbols =
        inputs.iter().flat_map(|(_, shape)| shape.iter().flat_map(|x| x.symbols())).unique().collect_vec();
    let [least, greatest] = ends(model, &symbols)?;
    let (mut smallest, mut largest) = (Vec::new(), Vec::new());
    for (input, shape) in inputs {
        let at =
            |point: &Point| shape.iter().map(|size| size.evaluate(&|x| point.get(&x).copied())).collect();
        let pair: Option<(Vec<i64>, Vec<i64>)> = Option::zip(at(&least), at(&greatest));
        let ordered = pair.filter(|(low, high)| low.iter().zip(high).all(|(low, high)| low <= high));
        let name = model.name(input);
        let (low, high) = ordered.ok_or_else(|| format!("`{name}` shrinks as other inputs grow"))?;
        // trtexec splits an entry at its colon, unless the name is in quotes.
        let name = if name.contains(':') { format!("'{name}'") } else { name.into() };
        smallest.push(format!("{name}:{}", low.iter().join("x")));
        largest.push(format!("{name}:{}", high.iter().join("x")));
    }
    let (smallest, largest) = (smallest.join(","), largest.join(","));
    Ok(vec![
        format!("--minShapes={smallest}"),
        format!("--optShapes={largest}"),
        format!("--maxShapes={largest}"),
    ])
}

/// The least and the greatest sizes within the ranges that meet the requirements, first symbol first.
fn ends(model: &Inference, symbols: &[Symbol]) -> Result<[Point; 2], String> {
    let on_inputs =
        |cond: &Cond| *cond != Cond::Unknown && !cond.newest_symbol().is_some_and(Symbol::is_derived);
    let needs = model.requires.iter().map(|x| x.condition).chain(model.narrowing.iter().copied());
    let needs = needs.filter(on_inputs).collect_vec();
    let mut solver = Solver::new(FUEL);
    let mut allows = |given: &[Cond], wish: Cond| match solver.find(&[given, &[wish]].concat()) {
        Answer::Found(_) => Ok(true),
        Answer::Never => Ok(false),
        Answer::Unknown => Err("the sizes that the model accepts are too intricate to find them".to_owned()),
    };
    let mut open = Vec::new();
    for &symbol in symbols {
        // An index of 32 bits is no range that anyone means.
        if symbol.bounds().greatest().is_none_or(|most| most > i32::MAX.into())
            && allows(&needs, Size::from(symbol).at_least(UNBOUNDED))?
        {
            open.push(symbol.name());
        }
    }
    if let Some(first) = open.first() {
        return Err(format!(
            "nothing limits {}; give ranges, as in --dim {first}=1..8",
            listed(open.iter().copied())
        ));
    }
    let mut points = [Point::new(), Point::new()];
    for (point, is_greatest) in points.iter_mut().zip([false, true]) {
        let mut given = needs.clone();
        for &symbol in symbols {
            let size = Size::from(symbol);
            let (mut low, mut high) =
                (lowest(symbol), symbol.bounds().greatest().unwrap_or(i64::MAX).min(i32::MAX.into()));
            while low < high {
                let middle = low.midpoint(high);
                let is_above = if is_greatest {
                    allows(&given, size.at_least(middle + 1))?
                } else {
                    !allows(&given, size.at_most(middle))?
                };
                (low, high) = if is_above { (middle + 1, high) } else { (low, middle) };
            }
            if !allows(&given, size.equals(low))? {
                return Err("no sizes within the ranges work".into());
            }
            given.push(size.equals(low));
            point.insert(symbol, low);
        }
    }
    Ok(points)
}
