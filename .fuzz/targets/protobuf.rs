//! Changes one field of a protobuf message and keeps the lengths around it right. Changing plain
//! bytes would mostly give files that the decoder refuses.

use fastrand::Rng;
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

const EDGES: [i64; 14] = [0, 1, 2, 3, -1, -2, 64, 65, 1025, 1 << 31, 1 << 32, 1 << 62, i64::MAX, i64::MIN];
const MAX_DEPTH: usize = 16;

#[derive(Clone)]
enum Value {
    Varint(u64),
    Fixed(WireType, Vec<u8>),
    Bytes(Vec<u8>),
    Message(Vec<Field>),
}

type Field = (u32, Value);

/// `None` if the bytes are no message.
pub fn mutate(bytes: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut fields = parse(bytes, 0)?;
    let mut paths = Vec::new();
    list_paths(&fields, &mut Vec::new(), &mut paths);
    let path = random.choice(&paths)?;
    let (siblings, at) = holder(&mut fields, random.choice(&paths)?);
    let donor = siblings[at].clone();
    let (siblings, at) = holder(&mut fields, path);
    match (random.u8(..10), &mut siblings[at].1) {
        (0, _) => _ = siblings.remove(at),
        (1, _) => siblings.insert(at, siblings[at].clone()),
        (2, _) => siblings.insert(at, donor),
        (3, value) | (_, value @ Value::Message(_)) => *value = donor.1,
        (4..7, Value::Varint(value)) => *value = random.u64(..30),
        (_, Value::Varint(value)) => *value = edge(random).cast_unsigned(),
        (_, Value::Fixed(_, bytes)) => {
            let float = [edge(random) as f32, random.f32(), f32::NAN, f32::INFINITY][random.usize(..4)];
            bytes[..4].copy_from_slice(&float.to_le_bytes());
        }
        (..8, Value::Bytes(bytes)) if !bytes.is_empty() && bytes.len() % 8 == 0 => {
            let start = 8 * random.usize(..bytes.len() / 8);
            bytes[start..start + 8].copy_from_slice(&edge(random).to_le_bytes());
        }
        (_, Value::Bytes(bytes)) => {
            let size = bytes.len();
            bytes.resize(size + 32, 0);
            let size = libfuzzer_sys::fuzzer_mutate(bytes, size, size + 32);
            bytes.truncate(size);
        }
    }
    Some(encode(&fields))
}

fn edge(random: &mut Rng) -> i64 {
    EDGES[random.usize(..EDGES.len())]
}

/// Bytes that happen to read as a message are taken for one.
fn parse(mut bytes: &[u8], depth: usize) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        let value = match wire_type {
            WireType::Varint => Value::Varint(decode_varint(&mut bytes).ok()?),
            WireType::ThirtyTwoBit => Value::Fixed(wire_type, bytes.split_off(..4)?.to_vec()),
            WireType::SixtyFourBit => Value::Fixed(wire_type, bytes.split_off(..8)?.to_vec()),
            WireType::LengthDelimited => {
                let length = decode_varint(&mut bytes).ok()? as usize;
                let inner = bytes.split_off(..length)?;
                let message = (length > 0 && depth < MAX_DEPTH).then(|| parse(inner, depth + 1)).flatten();
                message.map_or_else(|| Value::Bytes(inner.to_vec()), Value::Message)
            }
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        fields.push((number, value));
    }
    Some(fields)
}

fn encode(fields: &[Field]) -> Vec<u8> {
    let mut out = Vec::new();
    for (number, value) in fields {
        let (wire_type, varint, bytes) = match value {
            Value::Varint(value) => (WireType::Varint, Some(*value), Vec::new()),
            Value::Fixed(wire_type, bytes) => (*wire_type, None, bytes.clone()),
            Value::Bytes(bytes) => (WireType::LengthDelimited, Some(bytes.len() as u64), bytes.clone()),
            Value::Message(inner) => {
                let bytes = encode(inner);
                (WireType::LengthDelimited, Some(bytes.len() as u64), bytes)
            }
        };
        encode_key(*number, wire_type, &mut out);
        varint.into_iter().for_each(|value| encode_varint(value, &mut out));
        out.extend(bytes);
    }
    out
}

fn list_paths(fields: &[Field], path: &mut Vec<usize>, paths: &mut Vec<Vec<usize>>) {
    for (at, (_, value)) in fields.iter().enumerate() {
        path.push(at);
        paths.push(path.clone());
        if let Value::Message(inner) = value {
            list_paths(inner, path, paths);
        }
        path.pop();
    }
}

/// The message that has the field at `path`, and the field's place in it.
fn holder<'a>(mut fields: &'a mut Vec<Field>, path: &[usize]) -> (&'a mut Vec<Field>, usize) {
    for &at in &path[..path.len() - 1] {
        let Value::Message(inner) = &mut fields[at].1 else { unreachable!("paths lead through messages") };
        fields = inner;
    }
    (fields, path[path.len() - 1])
}
