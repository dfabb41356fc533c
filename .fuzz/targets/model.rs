//! Reads a model, and takes it through every command.

#![no_main]

mod protobuf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| onnx_shapes::fuzzing::model(bytes));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    match (random.u8(..8) > 0).then(|| protobuf::mutate(&data[..size], &mut random)).flatten() {
        Some(changed) if changed.len() <= max_size => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});
