use super::{NEWEST_OPSET, OLDEST_OPSET, builder::check_free};
use crate::ops::{LATEST_OPSETS, registry::operators, schema::Schema};
use itertools::Itertools;

fn standard() -> impl Iterator<Item = (&'static crate::ops::Operator, Vec<Schema>)> {
    let standard = operators().filter(|operator| operator.domain_and_type().0.is_empty());
    standard.map(|operator| (operator, Schema::history(operator.name).collect()))
}

/// After an upgrade of the table, read each new version's changes, add its steps, and raise the constant.
#[test]
fn the_steps_are_as_new_as_the_rules() {
    assert!(LATEST_OPSETS.contains(&("", NEWEST_OPSET)));
}

#[test]
fn each_step_leads_to_a_version() {
    for (operator, history) in standard() {
        // A family may share steps that lie before a member's first version.
        let first = history.first().map_or(0, |version| version.since);
        for step in operator.forms.steps.iter().filter(|step| step.opset >= first) {
            assert!(history.iter().any(|x| x.since == step.opset), "{} {}", operator.name, step.opset);
        }
    }
}

#[test]
fn nearly_every_version_has_a_step_or_is_free() {
    let mut gaps = Vec::new();
    for (operator, history) in standard() {
        for since in history.iter().skip(1).map(|version| version.since).filter(|&since| since > OLDEST_OPSET)
        {
            if operator.forms.steps.iter().all(|step| step.opset != since)
                && check_free(&history, since).is_err()
            {
                gaps.push(format!("{} {since}", operator.name));
            }
        }
    }
    assert_eq!(gaps.iter().sorted().join(", "), "MeanVarianceNormalization 9, Scan 9");
}
