//! Reads the elements of one stored tensor, be it a weight. `free` compares the samples in them.

use super::{Data, ModelFile, external::External, outline, proto, splice::Span};
use crate::tensor::DType;
use prost::Message;

/// No larger tensor is read.
const MAX_BYTES: u64 = 1 << 28;
/// The fields whose bytes are the elements, little-endian: floats, raw data and doubles.
const PACKED_FIELDS: [u32; 3] = [4, 9, 10];

impl ModelFile {
    /// The bytes of a dense tensor's elements, if they can be read and each has whole bytes.
    pub fn packed(&self, data: &Data) -> Option<Vec<u8>> {
        let tensor = proto::Tensor::decode(data.message.clone()).ok().filter(|_| !data.is_sparse)?;
        let bits = DType::from_code(tensor.dtype().into())?.bits().filter(|bits| bits % 8 == 0)?;
        let length = tensor
            .dims
            .iter()
            .try_fold(u64::from(bits / 8), |length, &dim| length.checked_mul(dim.try_into().ok()?));
        let length = length.filter(|&length| length <= MAX_BYTES)?;
        let (source, place) = if tensor.location() == 1 {
            self.find_external(&External::new(tensor.external), length)?
        } else {
            let contents = || {
                Span::of(&data.message).fields().filter_map(|x| Some((x.number, x.content(x.number)?.bytes)))
            };
            if let Some((_, bytes)) = contents()
                .find(|(number, bytes)| PACKED_FIELDS.contains(number) && bytes.len() as u64 == length)
            {
                return Some(bytes.to_vec());
            }
            let left_out = contents().find_map(|(_, mark)| outline::left_out(mark));
            (self.source.clone(), left_out.filter(|(number, _)| PACKED_FIELDS.contains(number))?.1)
        };
        (place.end <= source.size() && place.end - place.start == length).then_some(())?;
        let mut bytes = vec![0; length as usize];
        source.read_at(place.start, &mut bytes).ok().map(|()| bytes)
    }
}
