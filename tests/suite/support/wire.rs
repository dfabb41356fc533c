//! Just enough protobuf to write and read models, independent of the schema under test.

use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Message {
    pub fn int(mut self, field: u32, value: i64) -> Self {
        encode_key(field, WireType::Varint, &mut self.0);
        encode_varint(value.cast_unsigned(), &mut self.0);
        self
    }

    pub fn float(mut self, field: u32, value: f32) -> Self {
        encode_key(field, WireType::ThirtyTwoBit, &mut self.0);
        self.0.extend(value.to_le_bytes());
        self
    }

    pub fn bytes(mut self, field: u32, value: impl AsRef<[u8]>) -> Self {
        encode_key(field, WireType::LengthDelimited, &mut self.0);
        encode_varint(value.as_ref().len() as u64, &mut self.0);
        self.0.extend(value.as_ref());
        self
    }

    pub fn each<T: AsRef<[u8]>>(self, field: u32, values: impl IntoIterator<Item = T>) -> Self {
        values.into_iter().fold(self, |message, value| message.bytes(field, value))
    }
}

pub fn message() -> Message {
    Message::default()
}

/// The contents of each field of this number that is a message or a text.
pub fn fields(mut bytes: &[u8], wanted: u32) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !bytes.is_empty() {
        let (field, wire_type) = decode_key(&mut bytes).unwrap();
        let length = match wire_type {
            WireType::LengthDelimited => decode_varint(&mut bytes).unwrap() as usize,
            WireType::ThirtyTwoBit => 4,
            _ => decode_varint(&mut bytes).map(|_| 0).unwrap(),
        };
        found.extend((field == wanted).then_some(&bytes[..length]));
        bytes = &bytes[length..];
    }
    found
}

/// The model with more fields in its graph. Protobuf merges a message that is given twice.
pub fn with_in_graph(model: Vec<u8>, more: Message) -> Vec<u8> {
    Message(model).bytes(7, more).0
}
