//! A formula that has left the call that made it.

use crate::symbolic::{Arena, Cond, Size, Symbol};
use std::{collections::BTreeSet, fmt};

/// A formula that keeps its arena alive, and so can outlive its report and go to any thread.
#[derive(Clone)]
pub(super) struct Kept<T> {
    formula: T,
    arena: Arena,
}

pub(super) trait Symbolic: Copy + fmt::Display {
    fn symbols(self) -> BTreeSet<Symbol>;
}

impl Symbolic for Size {
    fn symbols(self) -> BTreeSet<Symbol> {
        self.symbols()
    }
}

impl Symbolic for Cond {
    fn symbols(self) -> BTreeSet<Symbol> {
        self.symbols()
    }
}

impl<T: Symbolic> Kept<T> {
    pub fn new(formula: T, arena: &Arena) -> Self {
        Self { formula, arena: arena.clone() }
    }

    pub fn read<U>(&self, look: impl FnOnce(T) -> U) -> U {
        self.arena.enter(|| look(self.formula))
    }

    pub fn names(&self) -> Vec<&str> {
        self.read(|formula| formula.symbols().into_iter().map(Symbol::name).collect())
    }
}

/// Formulas of different reports are equal if they read the same and their symbols mean the same.
impl<T: Symbolic> PartialEq for Kept<T> {
    fn eq(&self, other: &Self) -> bool {
        let meaning = |formula: T| {
            (formula.to_string(), formula.symbols().into_iter().map(Symbol::definition).collect::<Vec<_>>())
        };
        self.read(meaning) == other.read(meaning)
    }
}

impl<T: Symbolic> Eq for Kept<T> {}

impl<T: Symbolic> fmt::Display for Kept<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.read(|formula| formula.to_string()))
    }
}

impl<T: Symbolic> fmt::Debug for Kept<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Model, Options, Report};

    fn report(options: Options) -> Report {
        Model::open("fixtures/models/unet.onnx").unwrap().infer(&options).unwrap()
    }

    #[test]
    fn formulas_outlive_their_report_and_go_to_other_threads() {
        let report = report(Options::default());
        let (output, condition) = (report.outputs().next().unwrap(), report.requires().next().unwrap());
        let (stride, texts) = (output.strides.unwrap().remove(1), condition.to_string());
        std::thread::scope(|scope| {
            let json = || report.write_json(std::io::sink()).unwrap();
            [scope.spawn(json), scope.spawn(json)].map(|thread| thread.join().unwrap())
        });
        drop(report);
        let sizes = [("height", 32), ("width", 64)];
        let later = std::thread::spawn(move || {
            (
                stride.evaluate(&sizes).unwrap(),
                stride.to_string(),
                condition.evaluate(&sizes).unwrap(),
                condition.to_string(),
            )
        });
        assert_eq!(later.join().unwrap(), (2048, "height*width".into(), true, texts));
    }

    #[test]
    fn formulas_of_two_reports_are_equal_if_they_mean_the_same() {
        let shape = |options| report(options).outputs().next().unwrap().shape.unwrap();
        let (usual, bounded) = (shape(Options::default()), shape(Options::default().dim("height", "16..64")));
        assert_eq!(usual, shape(Options::default()));
        assert_ne!(usual[2], usual[3]);
        assert_ne!(usual[2], bounded[2]);
        assert_eq!(usual[3], bounded[3]);
    }
}
