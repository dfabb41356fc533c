//! The generated table, which is searched as text. Only the lines that a model needs are parsed.
//!
//! `python -m tools.schemas` writes it. Lines are sorted by their first column, and then by version.
//!
//! | column | example | says |
//! |---|---|---|
//! | operator | `com.microsoft::Gelu` | a name that starts with `#` is a setting, whose value follows |
//! | since | `18` | the first opset of this version |
//! | standing | `yy` | with `onnx.checker`, then ONNX Runtime: `y`es, `n`o, `d`eprecated, `-` not looked at |
//! | counts | `5,1,2` | the least inputs, the least outputs, then numbers of outputs that are refused |
//! | inputs, outputs | `data:A,axes:B?` | name and type variable; `?` optional, `+` many of one type, `*` of any |
//! | variables | `c02,80/80` | for each, a hexadecimal mask of dtypes for each container of [`Kinds`] |
//! | attributes | `axis:2!,group:2=1,*` | name and type number; `!` required; `=` the default, if it is a number or a word; `*` takes any other |
//! | kernels | `802,*\|400,*@18-21` | for each kernel on the CPU, what each variable can be; after `@`, the opsets at which the operator is expanded into others instead. Or `none`, or `any` |

use super::{AttributeSpec, Availability, Kernel, Kernels, Kinds, Schema, Slot};

const TABLE: &str = include_str!("table.tsv");

/// The rest of each line that has this first column.
pub(super) fn lines_of(key: &str) -> impl Iterator<Item = &'static str> {
    let (bytes, mut low, mut high) = (TABLE.as_bytes(), 0, TABLE.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = memchr::memrchr(b'\n', &bytes[..middle]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &bytes[middle..]).map_or(bytes.len(), |at| middle + at + 1);
        let found = &TABLE[start..][..memchr::memchr(b'\t', &bytes[start..]).unwrap_or(0)];
        if found < key { low = end } else { high = start }
    }
    TABLE[low..].lines().map_while(move |line| line.strip_prefix(key)?.strip_prefix('\t'))
}

pub(super) fn operator_names() -> impl Iterator<Item = &'static str> {
    let names = TABLE.lines().filter_map(|line| line.split('\t').next());
    itertools::Itertools::dedup(names).filter(|name| !name.starts_with('#'))
}

pub(super) fn since(line: &str) -> Option<i64> {
    line.split('\t').next()?.parse().ok()
}

pub(super) fn parse(line: &'static str) -> Option<Schema> {
    let [since, standing, counts, inputs, outputs, variables, attributes, kernels] =
        itertools::Itertools::collect_array(line.split('\t'))?;
    let mut counts = items(counts).map(|count| count.parse().ok());
    let standing = |at: usize| match standing.as_bytes().get(at)? {
        b'y' => Some(Availability::Known),
        b'n' => Some(Availability::Unknown),
        b'd' => Some(Availability::Deprecated),
        _ => Some(Availability::Overlooked),
    };
    Some(Schema {
        since: since.parse().ok()?,
        checker: standing(0)?,
        runtime: standing(1)?,
        least_inputs: counts.next()??,
        least_outputs: counts.next()??,
        refused_outputs: counts.collect::<Option<_>>()?,
        inputs: items(inputs).map(slot).collect::<Option<_>>()?,
        outputs: items(outputs).map(slot).collect::<Option<_>>()?,
        variables: items(variables).map(Kinds::parse).collect::<Option<_>>()?,
        attributes: items(attributes).filter(|&item| item != "*").map(attribute).collect::<Option<_>>()?,
        takes_any_attribute: attributes.ends_with('*'),
        kernels: match kernels {
            "any" => Kernels::Any,
            "none" => Kernels::Listed(Vec::new()),
            _ => Kernels::Listed(kernels.split('|').map(kernel).collect::<Option<_>>()?),
        },
    })
}

fn kernel(text: &str) -> Option<Kernel> {
    let (types, opsets) = match text.split_once('@') {
        Some((types, opsets)) => {
            let (first, last) = opsets.split_once('-')?;
            (types, Some(first.parse().ok()?..=last.parse().ok()?))
        }
        None => (text, None),
    };
    Some(Kernel { types: types.split(',').map(Kinds::parse).collect(), opsets })
}

fn items(column: &'static str) -> impl Iterator<Item = &'static str> {
    column.split_terminator(',')
}

fn slot(text: &'static str) -> Option<Slot> {
    let (name, rest) = text.split_once(':')?;
    Some(Slot {
        name,
        variable: rest.bytes().next()?.checked_sub(b'A')?.into(),
        optional: rest.ends_with('?'),
        repeats: rest.ends_with(['+', '*']),
        is_tied: !rest.ends_with('*'),
    })
}

fn attribute(text: &'static str) -> Option<AttributeSpec> {
    let (name, rest) = text.split_once(':')?;
    let (rest, default) = rest.split_once('=').map_or((rest, None), |(rest, default)| (rest, Some(default)));
    Some(AttributeSpec {
        default,
        name,
        kind: rest.trim_end_matches('!').parse().ok()?,
        required: rest.ends_with('!'),
    })
}

#[test]
fn every_line_is_found_and_well_formed() {
    for line in TABLE.lines() {
        let (key, rest) = line.split_once('\t').unwrap();
        assert!(lines_of(key).any(|found| found == rest), "{line}");
        assert!(key.starts_with('#') || parse(rest).is_some(), "{line}");
    }
    assert_eq!(["", "Ad", "Adda", "~"].map(|key| lines_of(key).count()), [0; 4]);
}
