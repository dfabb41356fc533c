use super::*;
use crate::{
    infer::{Options, infer},
    model::{GraphEdit, Placement, Source},
    symbolic::Arena,
};
use bytes::Bytes;
use prost::encoding::{encode_varint, float};
use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering},
};

fn varints(values: impl IntoIterator<Item = i64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        encode_varint(value.cast_unsigned(), &mut bytes);
    }
    bytes
}

/// A model whose only data file, `w.bin`, has these bytes.
fn with_data_file(file: Vec<u8>, data: Arc<dyn Source>) -> ModelFile {
    let open = move |location: &str| Ok((location == "w.bin").then(|| data.clone()));
    ModelFile::read(Arc::new(Bytes::from(file)), Some(Box::new(open))).unwrap()
}

/// The ramp in each way in which a file can hold it, as an initializer and in a Constant.
fn every_storage() -> ModelFile {
    let (ramp, mut unpacked) = (ramp(), Vec::new());
    float::encode_repeated(
        DATA_FLOATS,
        &(0..COUNT).map(|index| index as f32).collect::<Vec<_>>(),
        &mut unpacked,
    );
    let in_pieces = [&ramp[..8], &ramp[8..400_000], &ramp[400_000..]].map(|piece| field(DATA_FLOATS, piece));
    let fields = [
        raw(&ramp),
        [raw(b"overridden"), raw(&ramp)].concat(),
        field(DATA_FLOATS, &ramp),
        in_pieces.concat(),
        unpacked,
        external("w.bin", 3),
    ];
    let tensors: Vec<_> = fields
        .iter()
        .zip(0..)
        .map(|(fields, at)| tensor(&format!("w{at}"), DType::Float32, COUNT, fields))
        .collect();
    with_data_file(file(&tensors, &tensors), Arc::new(Bytes::from([&b"pad"[..], &ramp].concat())))
}

#[test]
fn elements_are_the_same_wherever_they_are_stored() {
    let model = every_storage();
    assert!(elements(&model) == vec![ramp(); 12]);
    assert!(model.stored().all(|stored| stored.data_fault().is_none()));
}

#[test]
fn varints_are_read_as_raw_data() {
    let values = || (0..COUNT as i64).map(|index| index % 200 - 100);
    for (dtype, number, count, width) in [
        (DType::Int64, DATA_INT64S, COUNT, 8),
        (DType::Int8, DATA_INT32S, COUNT, 1),
        (DType::Float16, DATA_INT32S, COUNT, 2),
        (DType::Uint32, DATA_UINT64S, COUNT, 4),
        (DType::Int4, DATA_INT32S, 2 * COUNT - 1, 1),
    ] {
        let model = load(file(&[tensor("w", dtype, count, &field(number, &varints(values())))], &[]));
        let expected: Vec<u8> = values().flat_map(|value| value.to_le_bytes()[..width].to_vec()).collect();
        assert!(elements(&model) == [expected], "{dtype}");
    }
}

#[test]
fn a_map_of_a_map_knows_the_offset_and_survives_further_rewrites() {
    let scale = |index: u64, value: f64| value * (index / 1000) as f64;
    let scaled =
        with_each_weight(&every_storage(), |weight| weight.map_floats(DType::Float64, scale).unwrap());
    let retyped = scaled.with_types(&[(scaled.main, GraphEdit::default())].into_iter().collect()).unwrap();
    let shifted =
        with_each_weight(&retyped, |weight| weight.map_floats(DType::Float64, |_, x| x + 1.0).unwrap());
    assert_eq!(shifted.new_weights.len(), 12);
    let expected: Vec<u8> =
        (0..COUNT as u64).flat_map(|at| (scale(at, at as f64) + 1.0).to_le_bytes()).collect();
    assert!(shifted.stored().all(|stored| stored.data_fault().is_none()));
    let again = load(written(shifted));
    assert!(again.stored().all(|stored| stored.dtype == Some(DType::Float64)));
    assert!(elements(&again) == vec![expected; 12]);
}

#[test]
fn inference_sees_the_new_dtype_and_the_elements_of_small_weights() {
    let small = tensor("small", DType::Float32, 2, &raw(&ramp()[4..12]));
    let model = load(file(&[small], &[tensor("", DType::Float32, COUNT, &raw(&ramp()))]));
    let halved =
        with_each_weight(&model, |weight| weight.map_floats(DType::Float16, |_, x| x / 2.0).unwrap());
    Arena::default().enter(|| {
        let elements = halved.stored().next().unwrap().tensor().elements().unwrap().to_vec();
        assert_eq!(elements, [0.5, 1.0].map(crate::tensor::Element::Float));
        let inference = infer(&Arc::new(halved), &Options::default()).unwrap();
        let types: Vec<_> = inference.value_ids().map(|value| inference[value].ty.to_string()).collect();
        assert_eq!(types, ["float16[2]", "float16[150000]"]);
    });
}

#[test]
fn sixteen_bit_floats_are_rounded_to_the_nearest() {
    // Each is the least float32 above a tie.
    for (dtype, bits, expected) in
        [(DType::Float16, 0x3f80_1001_u32, 0x3c01_u16), (DType::Bfloat16, 0x3f80_8001, 0x3f81)]
    {
        let weight =
            Weight::from_bytes("w", DType::Float32, &[], bits.to_le_bytes().to_vec().into()).unwrap();
        assert_eq!(weight.map_floats(dtype, |_, x| x).unwrap().read().unwrap(), expected.to_le_bytes());
    }
}

#[test]
fn a_weight_from_memory_can_be_reshaped_and_stored() {
    let weight = Weight::from_bytes("fused", DType::Float32, &[COUNT as i64], ramp().into()).unwrap();
    let data = Data::from_weight(weight).unwrap().with_dims(&[150, 1000]).unwrap();
    let (model, mut draft) = (load(file(&[], &[])), GraphDraft::new(false));
    assert_eq!(data.weight(&model, "fused").unwrap().dims(), [150, 1000]);
    draft.initializer(b"fused", &data);
    let again = load(written(model.with_graphs(&draft.finish(&Default::default()), &[]).unwrap()));
    assert_eq!(again.stored().next().unwrap().dims[..], [150, 1000]);
    assert!(elements(&again) == [ramp()]);
    let error = Weight::from_bytes("fused", DType::Float32, &[3], vec![0; 8].into()).err().unwrap();
    assert_eq!(error.to_string(), "cannot read the tensor `fused`: it has 8 bytes of data, but needs 12");
}

#[test]
fn an_error_names_the_tensor_and_the_file() {
    for (dtype, fields, cause) in [
        (DType::Float32, external("gone.bin", 0), "its data file `gone.bin` is absent"),
        (
            DType::Float32,
            external("w.bin", 4),
            "`w.bin` is not read: it has 600000 bytes, but `w` ends at 600004",
        ),
        (DType::Float32, external("../w.bin", 0), "`../w.bin` is not read: it is outside"),
        (DType::Float32, raw(&ramp()[4..]), "it has 599996 bytes of data, but needs 600000"),
        (DType::Int64, field(DATA_INT64S, &varints(vec![300; COUNT - 1])), "fewer values"),
        (DType::Int64, field(DATA_INT64S, &varints(vec![300; COUNT + 1])), "more values"),
        (DType::String, Vec::new(), "no fixed size"),
    ] {
        let model =
            with_data_file(file(&[tensor("w", dtype, COUNT, &fields)], &[]), Arc::new(Bytes::from(ramp())));
        let weight = model.stored().next().unwrap().weight(&model, "w");
        let error = weight.and_then(|weight| weight.read()).err().unwrap().to_string();
        assert!(error.starts_with("cannot read the tensor `w`: ") && error.contains(cause), "{error}");
    }
}

/// A huge file of zeros that notes the longest read.
#[derive(Default)]
struct Zeros(AtomicUsize);

impl Source for Zeros {
    fn size(&self) -> u64 {
        1 << 40
    }

    fn read_at(&self, _: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.fetch_max(buffer.len(), Ordering::Relaxed);
        buffer.fill(0);
        Ok(())
    }
}

#[test]
fn a_map_reads_nothing_before_it_is_written_and_then_a_chunk_at_a_time() {
    let zeros = Arc::new(Zeros::default());
    let model = with_data_file(
        file(&[tensor("w", DType::Float32, 1 << 24, &external("w.bin", 0))], &[]),
        zeros.clone(),
    );
    let mapped = with_each_weight(&model, |weight| weight.map(DType::Int8, |_, out| out.fill(1)).unwrap());
    assert_eq!(zeros.0.load(Ordering::Relaxed), 0);
    Rewritten::new(mapped.into()).write(&mut io::sink()).unwrap();
    assert_eq!(zeros.0.load(Ordering::Relaxed), 1 << 18);
}

#[test]
fn weights_move_in_up_to_the_limit_of_protobuf() {
    let placed = Rewritten::new(every_storage().into()).with_placement(Placement::Inline).unwrap();
    let mut bytes = Vec::new();
    placed.write(&mut bytes).unwrap();
    assert!(elements(&load(bytes)) == vec![ramp(); 12]);

    let huge = file(&[tensor("w", DType::Float32, 1 << 29, &external("w.bin", 0))], &[]);
    let huge = Rewritten::new(with_data_file(huge, Arc::new(Zeros::default())).into());
    let refusal = huge.with_placement(Placement::Inline).err().unwrap().to_string();
    assert!(refusal.contains("past protobuf's limit of 2 GiB"), "{refusal}");
}

#[test]
fn new_weights_that_would_pass_the_limit_go_to_a_data_file() {
    let model = load(file(&[tensor("w", DType::Uint8, 2000, &raw(&[1; 2000]))], &[]));
    let huge = file(&[tensor("w", DType::Float32, 1 << 29, &external("w.bin", 0))], &[]);
    let huge = with_data_file(huge, Arc::new(Zeros::default()));
    let weight = huge.stored().next().unwrap().weight(&huge, "w").unwrap();
    let grown = Rewritten::new(with_each_weight(&model, |_| weight.clone()).into());
    assert!(grown.write(&mut io::sink()).is_err());
    assert_eq!(grown.own_data_file(&|_| false).unwrap().size(), 1 << 31);
}
