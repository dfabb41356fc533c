//! Saving new and moved weights. `tests/suite/files` has what the commands do with files.

use super::{
    guard::Inputs,
    rewritten::{NotSaved, save},
};
use crate::{
    model::{
        ModelFile, Placement, Rewritten,
        tests::{COUNT, elements, external, file, ramp, raw, tensor, with_each_weight},
    },
    tensor::DType,
};
use indicatif::ProgressBar;
use std::{fs, path::Path};

fn rewrite(from: &Path, to: &Path, change: impl Fn(ModelFile) -> Rewritten) -> Result<ModelFile, NotSaved> {
    let (model, progress) = (ModelFile::open(from).unwrap(), ProgressBar::hidden());
    save(&Inputs::new(Some(from), &model, Vec::new()), change(model), to, &progress)?;
    assert_eq!(Some(progress.position()), progress.length());
    Ok(ModelFile::open(to).unwrap())
}

fn placed(placement: Placement) -> impl Fn(ModelFile) -> Rewritten {
    move |model| Rewritten::new(model.into()).with_placement(placement).unwrap()
}

fn negated(model: ModelFile) -> Rewritten {
    Rewritten::new(
        with_each_weight(&model, |weight| weight.map_floats(DType::Float32, |_, x| -x).unwrap()).into(),
    )
}

fn ranges(model: &ModelFile) -> Vec<String> {
    let ranges = model.external_ranges();
    ranges.map(|(location, range)| format!("{} {:?}", location.escape_ascii(), range.unwrap())).collect()
}

#[test]
fn weights_move_out_aligned_and_equal_ones_once_and_move_back_in() {
    let folder = tempfile::tempdir().unwrap();
    let [inline, out, back] = ["m.onnx", "out.onnx", "back.onnx"].map(|name| folder.path().join(name));
    let (large, mut differs_late) = ([ramp(), ramp()].concat(), [ramp(), ramp()].concat());
    differs_late[1_000_000] ^= 1;
    let tensors = [
        tensor("odd", DType::Uint8, 1025, &raw(&[1; 1025])),
        tensor("sizes", DType::Int64, 200, &raw(&[0; 1600])),
        tensor("medium", DType::Float32, COUNT, &raw(&ramp())),
        tensor("large", DType::Float32, 2 * COUNT, &raw(&large)),
        tensor("other", DType::Float32, 2 * COUNT, &raw(&differs_late)),
    ];
    fs::write(&inline, file(&tensors, &tensors[3..4])).unwrap();
    let expected = elements(&ModelFile::open(&inline).unwrap());

    let moved = rewrite(&inline, &out, placed(Placement::External)).unwrap();
    let at = ["0..1025", "1088..601088", "655360..1855360", "1900544..3100544", "655360..1855360"];
    assert_eq!(ranges(&moved), at.map(|range| format!("out.onnx.data {range}")));
    assert!(elements(&moved) == expected);

    let returned = rewrite(&out, &back, placed(Placement::Inline)).unwrap();
    assert!(ranges(&returned).is_empty() && elements(&returned) == expected);
}

#[test]
fn new_weights_are_external_if_the_old_ones_were() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["m.onnx", "new.onnx"].map(|name| folder.path().join(name));
    let expected: Vec<u8> = (0..COUNT).flat_map(|index| (-(index as f32)).to_le_bytes()).collect();
    fs::write(folder.path().join("m.onnx.data"), ramp()).unwrap();
    let external = external("m.onnx.data", 0);
    for (fields, target, at) in [
        (raw(&ramp()), &new, None),
        (external.clone(), &new, Some("new.onnx.data 0..600000")),
        (external, &old, Some("m.onnx.1.data 0..600000")),
    ] {
        fs::write(&old, file(&[tensor("w", DType::Float32, COUNT, &fields)], &[])).unwrap();
        let model = rewrite(&old, target, negated).unwrap();
        assert_eq!(ranges(&model), Vec::from_iter(at));
        assert!(elements(&model) == [expected.clone()]);
    }
    assert!(fs::read(folder.path().join("m.onnx.data")).unwrap() == ramp());
}

#[test]
fn nothing_is_left_if_a_weight_fails_while_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let [old, data, new] = ["m.onnx", "w.bin", "new.onnx"].map(|name| folder.path().join(name));
    fs::write(&old, file(&[tensor("w", DType::Float32, COUNT, &external("w.bin", 0))], &[])).unwrap();
    fs::write(&data, ramp()).unwrap();
    let cut_short = |model| {
        let rewritten = negated(model);
        fs::write(&data, b"short").unwrap();
        rewritten
    };
    let error = format!("{:#}", anyhow::Error::from(rewrite(&old, &new, cut_short).err().unwrap()));
    assert!(error.contains("`w`: its data file `w.bin` cannot be read: it has changed"), "{error}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
