use crate::support::{
    Folder, Report, model,
    wire::{message, with_in_graph},
};

const UNKNOWN: &str = "float32[constantofshape0, constantofshape1]";

/// `cache/m.onnx` makes a tensor whose shape is external. The file has 8 other bytes, then 3 and 5.
fn with_external(entries: &[(&str, &str)]) -> Folder {
    let entries = entries.iter().map(|(key, value)| message().bytes(1, key).bytes(2, value));
    let sizes = message().int(1, 2).int(2, 7).bytes(8, "sizes").each(13, entries).int(14, 1);
    let folder = Folder::with(&[]);
    folder.write("cache/m.onnx", with_in_graph(model("ConstantOfShape(sizes)"), message().bytes(5, sizes)));
    for place in ["cache/data/w.bin", "outside.bin"] {
        folder.write(place, [9_i64, 3, 5].map(i64::to_le_bytes).concat());
    }
    folder
}

fn infer(folder: &Folder) -> Report {
    folder.run("infer cache/m.onnx").report()
}

#[test]
fn small_tensors_are_read_from_inside_the_folder() {
    let report = infer(&with_external(&[("location", "./data/w.bin"), ("offset", "8"), ("length", "16")]));
    assert_eq!((report.outputs(), report.diagnostics("warning")), ("float32[3, 5]".into(), vec![]));
}

#[test]
fn an_absent_file_is_no_fault_but_is_named_if_a_shape_may_need_it() {
    let report = infer(&with_external(&[("location", "gone.bin")]));
    assert_eq!(report.outputs(), UNKNOWN);
    assert!(report.diagnostics("warning").concat().starts_with("missing-weights: the weights in `gone.bin`"));
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    let entries = [("location", "gone.bin"), ("offset", "0"), ("location", "data/w.bin"), ("offset", "8")];
    assert_eq!(infer(&with_external(&entries)).outputs(), "float32[3, 5]");
}

#[test]
fn a_path_counts_by_where_it_leads() {
    let folder = with_external(&[("location", "data/../data/w.bin"), ("offset", "8")]);
    assert_eq!(infer(&folder).outputs(), "float32[3, 5]");
}

#[test]
fn paths_offsets_and_lengths_are_checked() {
    let elsewhere = with_external(&[]);
    let absolute = elsewhere.path("outside.bin");
    for (location, (key, value), cause) in [
        ("../outside.bin", ("offset", "8"), "outside the model's folder"),
        (absolute.to_str().unwrap(), ("offset", "8"), "outside the model's folder"),
        ("../gone.bin", ("offset", "8"), "outside the model's folder"),
        ("data", ("offset", "8"), "not a regular file"),
        ("data/w.bin", ("offset", "16"), "it has 24 bytes, but `sizes` ends at 32"),
        ("data/w.bin", ("offset", "18446744073709551615"), "it has 24 bytes"),
        ("data/w.bin", ("offset", "-8"), "invalid offset"),
        ("data/w.bin", ("length", "24"), "a length of 24 bytes, but needs 16"),
    ] {
        let report = infer(&with_external(&[("location", location), (key, value)]));
        assert_eq!(report.outputs(), UNKNOWN);
        assert!(report.diagnostics("warning").concat().contains(cause), "{location} {key} {value}");
    }
}

/// In a download cache, the model and its data are both links to files with other names.
#[cfg(unix)]
#[test]
fn a_link_may_lead_to_the_folder_of_the_resolved_model() {
    let folder = with_external(&[("location", "w.bin"), ("offset", "8")]);
    std::fs::rename(folder.path("cache/m.onnx"), folder.path("blob")).unwrap();
    std::os::unix::fs::symlink("../blob", folder.path("cache/m.onnx")).unwrap();
    std::os::unix::fs::symlink("../outside.bin", folder.path("cache/w.bin")).unwrap();
    assert_eq!(infer(&folder).outputs(), "float32[3, 5]");
}
