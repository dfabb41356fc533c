//! The entry points of the fuzz targets in `.fuzz/`, and the test that runs their seeds.
//!
//! An input may be refused. It must not panic, hang, or break one of the assertions here.

use crate::{
    analysis::{
        cost::cost,
        gate::{Contract, Demands, Verdict, check, diff, explain},
    },
    base::toml_file::{TomlError, TomlFile},
    infer::{Options, infer},
    model::ModelFile,
    ops::custom::Rules,
    report::{
        self,
        gate::{Named, github, human, sarif},
        table::{Filter, Table},
        terminal,
    },
    rewrite::{
        annotate::Annotate,
        driver::{self, Transform},
        simplify::Simplify,
    },
    symbolic::{Cond, Interval, Size, Symbol, parse_cond, parse_size, solve::shorten},
};
use bytes::Bytes;
use itertools::Itertools;
use std::{
    io::sink,
    sync::{Arc, LazyLock},
};

/// The model that contracts, rules and flags are tried on.
static UNET: LazyLock<Arc<ModelFile>> =
    LazyLock::new(|| load(include_bytes!("../../fixtures/models/unet.onnx")).unwrap());

/// Every input goes through `infer`, `check`, `cost`, `annotate` and `simplify`.
/// The input's length picks one more command.
pub fn model(bytes: &[u8]) {
    let Some(model) = load(bytes) else { return };
    let options = Options { count_work: true, ..Options::default() };
    let inference = infer(&model, &options).unwrap();
    report::json::write(sink(), &inference, Some(6)).unwrap();
    check_and_print(&model, &options, Demands { complete: true, ..Demands::default() });
    if !inference.has_errors() {
        report::cost::write_human(&mut sink(), &inference, &cost(&inference)).unwrap();
    }
    for step in [&Annotate as &dyn Transform, &Simplify::default()] {
        let Ok(verified) = driver::run(&model, &[step], &options) else { continue };
        let mut copy = Vec::new();
        verified.model.write(&mut copy).unwrap();
        assert!(load(&copy).is_some(), "the written model does not load");
    }
    match bytes.len() % 5 {
        0 => {
            let mut ranged = Options::default();
            for info in inference.symbols.iter().filter(|info| !info.symbol.is_derived()).take(2) {
                ranged.add_dim(&format!("{}=0..5", info.symbol)).unwrap();
            }
            check_and_print(&model, &ranged, Demands::default());
        }
        1 if !inference.has_errors() => {
            let mut text = Vec::new();
            let made = Contract::of(&inference, &options).unwrap();
            report::gate::contract::write(&mut text, &made).unwrap();
            let own = toml(&text).and_then(Contract::parse).expect("its own contract cannot be read");
            let verdict =
                check_and_print(&model, &options, Demands { contract: Some(&own), ..Demands::default() });
            assert_eq!(verdict, Verdict::Ok, "it does not pass its own contract");
        }
        2 => assert_ne!(
            diff(&model, &model, &options, &[]).unwrap().verdict,
            Verdict::Failed,
            "it breaks itself"
        ),
        3 => {
            for &output in inference.main().outputs.iter().flatten().take(4) {
                let explanation = explain(&inference, inference.name(output)).unwrap();
                human::write_explanations(&mut sink(), &explanation, false).unwrap();
            }
        }
        _ => {
            Table::of(&inference, &Filter::new(&[], &[], false)).unwrap().write(&mut sink()).unwrap();
            report::page::write(
                &mut sink(),
                &report::page::data(&inference, &options, Demands::default(), "model").unwrap(),
            )
            .unwrap();
        }
    }
}

/// The bytes are a contract file.
pub fn contract(bytes: &[u8]) {
    if let Ok(contract) = toml(bytes).and_then(Contract::parse) {
        check_and_print(
            &UNET,
            &Options::default(),
            Demands { contract: Some(&contract), ..Demands::default() },
        );
    }
}

/// The bytes are a rules file. Its rules for standard operators take the place of the built-in ones.
pub fn rules(bytes: &[u8]) {
    let mut rules = Rules::default();
    if toml(bytes).and_then(|file| rules.add(file)).is_ok() {
        let options = Options { rules: rules.into(), count_work: true, ..Options::default() };
        check_and_print(&UNET, &options, Demands::default());
    }
}

/// Each line is `--shape` or `--dim`, a space and the value.
pub fn flags(text: &str) {
    let mut options = Options::default();
    let add = |line: &str| match line.split_once(' ') {
        Some(("--shape", value)) => options.add_shape(value).is_ok(),
        Some(("--dim", value)) => options.add_dim(value).is_ok(),
        _ => false,
    };
    if text.lines().all(add) {
        check_and_print(&UNET, &options, Demands::default());
    }
}

/// Each line is a formula or a condition in `a`, `b` and `c`. Printing and solving must keep their values.
pub fn expressions(text: &str) {
    let bounds = [("a", Interval::at_least(1)), ("b", Interval::at_least(0)), ("c", Interval::new(1, 512))];
    let symbols =
        bounds.iter().zip(0..).map(|(&(name, bounds), at)| Symbol::free(name, at, bounds)).collect_vec();
    let mut named = |name: &str| symbols.iter().find(|symbol| symbol.name() == name).map(|&x| Size::from(x));
    let conds = text.lines().filter_map(|line| parse_cond(line, &mut named).ok()).collect_vec();
    let sizes = text.lines().filter_map(|line| parse_size(line, &mut named).ok()).collect_vec();
    let reread = |&size: &Size| Some((size, parse_size(&size.to_string(), &mut named).ok()?));
    let sizes = sizes.iter().filter_map(reread).collect_vec();
    let short =
        shorten(&conds).map_or(vec![Cond::False], |short| short.iter().map(|x| x.condition).collect());
    for point in [[1, 0, 1], [2, 1, 3], [7, 7, 7], [16, 5, 512], [1000, 33, 64]] {
        let at = |symbol: Symbol| Some(point[symbol.order()]);
        for (size, reread) in &sizes {
            let values = size.evaluate(&at).zip(reread.evaluate(&at));
            assert!(values.is_none_or(|(a, b)| a == b), "{size} is read as {reread}");
        }
        let holds = |conds: &[Cond]| conds.iter().try_fold(true, |all, cond| Some(all & cond.evaluate(&at)?));
        let truths = holds(&conds).zip(holds(&short));
        assert!(truths.is_none_or(|(a, b)| a == b), "[{}] differs at {point:?}", short.iter().join(", "));
    }
}

fn load(bytes: &[u8]) -> Option<Arc<ModelFile>> {
    ModelFile::from_bytes(Bytes::copy_from_slice(bytes)).ok().map(Arc::new)
}

fn toml(bytes: &[u8]) -> Result<TomlFile, TomlError> {
    TomlFile::read("input.toml", bytes)
}

fn check_and_print(model: &Arc<ModelFile>, options: &Options, demands: Demands) -> Verdict {
    let Ok(checked) = check(model, options, demands) else { return Verdict::Unusable };
    let models = [Named { file: "model.onnx".into(), checked }];
    for finding in &models[0].checked.diagnostics {
        terminal::write_finding(&mut sink(), finding, None).unwrap();
    }
    human::write_check(&mut sink(), &models[0], human::Detail { why: true, verbose: false }).unwrap();
    github::write(&mut sink(), &models, human::Detail::default())
        .and_then(|()| sarif::write(&mut sink(), &models))
        .unwrap();
    models[0].checked.verdict
}

#[test]
fn the_seeds_pass() {
    let seeds = |target: &str| {
        let files = std::fs::read_dir(format!(".fuzz/seeds/{target}")).unwrap();
        let texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect_vec();
        assert!(!texts.is_empty(), "{target} has no seeds");
        texts
    };
    for text in seeds("contract") {
        contract(text.as_bytes());
    }
    for text in seeds("rules") {
        rules(text.as_bytes());
    }
    for text in seeds("flags") {
        flags(&text);
    }
    for text in seeds("expressions") {
        expressions(&text);
    }
    // Repeating the IR version adds two bytes and changes nothing, so the five lengths pick every command.
    let mut bytes = include_bytes!("../../fixtures/models/unet.onnx").to_vec();
    for _ in 0..5 {
        assert!(load(&bytes).is_some());
        model(&bytes);
        bytes.extend_from_within(..2);
    }
}
