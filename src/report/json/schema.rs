//! Makes the JSON Schema of the report from its types, and keeps `docs/report.schema.json` the same.
//! `SNAPSHOTS=overwrite cargo test --lib schema` writes that file.

use super::{Entries, ReportJson};
use crate::symbolic::Size;
use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use std::{borrow::Cow, collections::BTreeMap};

impl JsonSchema for Size {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An integer, an expression in Python's integer syntax, or null if it is unknown.",
            "type": ["integer", "string", "null"],
        })
    }
}

impl<T: JsonSchema> JsonSchema for Entries<'_, T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        BTreeMap::<String, T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BTreeMap::<String, T>::json_schema(generator)
    }
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let schema = serde_json::to_string_pretty(&generator.into_root_schema_for::<ReportJson>()).unwrap();
    snapbox::assert_data_eq!(schema + "\n", snapbox::file!["../../../docs/report.schema.json": Text].raw());
}
