//! The visitor's files. `site/files.js` holds them, and is asked for slices by a file's number.

use onnx_shapes::browser::{Piece, Source};
use std::{io, sync::Arc};
use wasm_bindgen::prelude::*;

// Places are floats, as in JavaScript. They are exact up to 8 PiB.
#[wasm_bindgen(raw_module = "./files.js")]
extern "C" {
    #[wasm_bindgen(js_name = findFile)]
    fn find_file(name: &str) -> Option<u32>;
    #[wasm_bindgen(js_name = fileSize)]
    fn file_size(file: u32) -> f64;
    /// Gives the browser's reason if it fails.
    #[wasm_bindgen(js_name = readSlice)]
    fn read_slice(file: u32, offset: f64, buffer: &mut [u8]) -> Option<String>;
    #[wasm_bindgen(js_name = addBytes)]
    fn add_bytes(bytes: &[u8]);
    #[wasm_bindgen(js_name = addSlice)]
    fn add_slice(start: f64, end: f64);
}

struct File(u32);

impl Source for File {
    fn size(&self) -> u64 {
        file_size(self.0) as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_slice(self.0, offset as f64, buffer).map_or(Ok(()), |reason| Err(io::Error::other(reason)))
    }
}

pub fn model() -> Arc<dyn Source> {
    Arc::new(File(0))
}

/// A file of external data, if it was dropped along.
pub fn data(location: &str) -> Option<Arc<dyn Source>> {
    Some(Arc::new(File(find_file(location)?)))
}

/// Adds what is written to the download.
pub struct Writer;

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        add_bytes(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Adds to the download. A weight stays a slice of the model's file, and is never read here.
pub fn add(piece: Piece) {
    match piece {
        Piece::Bytes(bytes) => add_bytes(bytes),
        Piece::Weight(range) => add_slice(range.start as f64, range.end as f64),
    }
}
