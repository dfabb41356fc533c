//! `manual FOLDER` writes the README and the pages in `docs/` as HTML. Run it in the repository's root.

use anyhow::{Context, Result};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};
use std::{fs, path::Path};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("usage: manual FOLDER")?;
    let folder = Path::new(&folder);
    fs::create_dir_all(folder)?;
    fs::write(folder.join("index.html"), page(&fs::read_to_string("README.md")?))?;
    for entry in fs::read_dir("docs")? {
        let entry = entry?;
        let (source, target) = (entry.path(), folder.join(entry.file_name()));
        if source.extension().is_some_and(|extension| extension == "md") {
            fs::write(target.with_extension("html"), page(&fs::read_to_string(source)?))?;
        } else {
            fs::copy(source, target)?;
        }
    }
    Ok(())
}

fn page(markdown: &str) -> String {
    let mut events: Vec<Event> = Parser::new_ext(markdown, Options::ENABLE_TABLES).collect();
    let (mut title, mut is_link_dropped) = (None, false);
    for at in 0..events.len() {
        let (event, rest) = events[at..].split_at_mut(1);
        if let Event::Start(Tag::Heading { id, .. }) = &mut event[0] {
            let heading = heading(rest);
            *id = Some(anchor(&heading).into());
            title.get_or_insert(heading);
        }
    }
    events.retain_mut(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let address = address(dest_url);
            is_link_dropped = address.is_none();
            address.map(|address| *dest_url = address.into()).is_some()
        }
        Event::End(TagEnd::Link | TagEnd::Image) => !is_link_dropped,
        _ => true,
    });
    let (mut title_html, mut body) = (String::new(), String::new());
    html::push_html(&mut title_html, title.map(|title| Event::Text(title.into())).into_iter());
    html::push_html(&mut body, events.into_iter());
    include_str!("manual.html").replacen("{title}", &title_html, 1).replacen("{body}", &body, 1)
}

/// The text of the heading that these events begin with.
fn heading(events: &[Event]) -> String {
    let inside = events.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let texts = inside.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    texts.collect()
}

/// As GitHub makes it, so that the same links work in both places.
fn anchor(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}

/// Where a link leads on the site. `None` for a file of the repository that is no part of the manual.
fn address(link: &str) -> Option<String> {
    if link.starts_with('#') || link.contains("://") {
        return Some(link.into());
    }
    let link = link.strip_prefix("docs/").unwrap_or(link);
    let file = link.split('#').next()?;
    let is_in_manual = !file.contains('/') && Path::new("docs").join(file).is_file();
    is_in_manual.then(|| link.replacen(".md", ".html", 1))
}
