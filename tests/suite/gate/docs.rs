//! The list of codes in the docs is the program's.

use super::*;

#[test]
fn the_docs_list_every_code_with_its_meaning() {
    let report = json(&run(&["check", "-", "--format", "sarif"], POSITIONS));
    let rules = report["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let actual: Vec<_> =
        rules.iter().map(|x| [text(&x["id"]), text(&x["shortDescription"]["text"])]).collect();
    let table = include_str!("../../../docs/diagnostics.md").split("## Codes").nth(1).unwrap();
    let rows =
        table.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').collect::<Vec<_>>());
    let listed: Vec<_> =
        rows.map(|cells| [cells[1].trim().replace('`', ""), cells[3].trim().into()]).collect();
    assert_eq!(listed, actual);
}
