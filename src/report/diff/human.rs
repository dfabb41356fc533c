//! For a terminal.

use super::{Compared, figures, headline, inside, label, lines};
use crate::report::{
    gate::human::style,
    terminal::{BOLD, plain, write_rows},
};
use itertools::Itertools;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

pub fn write(out: &mut impl Write, compared: &Compared) -> io::Result<()> {
    let Compared { old, new, diff, .. } = compared;
    let (style, headline) = (style(compared.verdict()), headline(compared));
    writeln!(out, "{BOLD}{} -> {}{BOLD:#}: {style}{headline}{style:#}", plain(old), plain(new))?;
    let rows = lines(compared).into_iter().flat_map(|line| {
        let example = line.example.map(|flags| (String::new(), format!("for example {flags}")));
        [(label(line.effect).into(), line.text)].into_iter().chain(example)
    });
    write_rows(out, &rows.collect_vec())?;
    let inside = inside::rows(compared).into_iter().map(|(label, text)| (label.into(), text));
    write_rows(out, &inside.collect_vec())?;

    writeln!(out)?;
    let table = [figures::HEADING.map(String::from)].into_iter().chain(figures::table(&diff.review));
    let table = table.map(|row| row.map(|cell| plain(&cell))).collect_vec();
    let [first, second, third, fourth] =
        [0, 1, 2, 3].map(|at| table.iter().map(|row| row[at].width()).max().unwrap_or(0));
    for [label, old, new, change] in &table {
        let gap = " ".repeat(first - label.width());
        writeln!(
            out,
            "{}",
            format!("  {label}{gap}  {old:>second$}  {new:>third$}  {change:>fourth$}").trim_end()
        )?;
    }
    let remarks =
        figures::remarks(&diff.review).into_iter().map(|(label, text)| (format!("{label:first$}"), text));
    write_rows(out, &remarks.collect_vec())
}
