//! `caulk bundle list`.

use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_pack::bundle::{BINARY_FOLDER, CLUSTERFILE, SECRETS, Table};
use clap::Args;
use indicatif::DecimalBytes;
use serde::Serialize;

use super::open::with_bundle;
use crate::settings::Settings;
use crate::terminal::{self, Format};

/// List what a bundle holds, from its table of contents alone
#[derive(Args)]
#[command(
    after_help = "Examples:\n  caulk bundle list site.tar\n  caulk bundle list -o json site.tar"
)]
pub(crate) struct List {
    /// The bundle, its first part, or - for standard input
    file: PathBuf,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

/// An item of `bundle list -o json`.
#[derive(Serialize)]
struct Listed<'a> {
    version: u32,
    #[serde(rename = "type")]
    kind: &'static str,
    name: String,
    digest: &'a Digest,
    size: u64,
    /// How many of those bytes an update leaves out, because the site has them.
    #[serde(rename = "leftOut", skip_serializing_if = "Option::is_none")]
    left_out: Option<u64>,
    /// For a container image, the cluster image that it is attached to.
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<&'a Reference>,
}

impl Listed<'_> {
    fn without(self, bytes: u64) -> Self {
        Self { left_out: (bytes > 0).then_some(bytes), ..self }
    }
}

impl List {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostic> {
        let (id, table, signer) =
            with_bundle(&self.file, settings, |it, _| Ok((it.id, it.table, it.signer)))?;
        if self.output == Format::Json {
            return terminal::print_json(&items(&table));
        }
        let signed = signer.map(|signer| format!(", signed by {signer}")).unwrap_or_default();
        terminal::say(&format!("Bundle {} {}{signed}", id.short(), summary(&table)));
        print(&table)
    }
}

pub(super) fn summary(table: &Table) -> String {
    let platforms: Vec<String> = table.platforms.iter().map(ToString::to_string).collect();
    let since = table.since.as_ref().map(|earlier| {
        let count = table.omitted.len() + table.omitted_files.len();
        match table.since_inventory {
            true => format!(", without the {count} blobs that the site's inventory lists"),
            false => format!(", without the {count} blobs that bundle {} brought", earlier.short()),
        }
    });
    format!(
        "for the cluster {} on {}{}",
        table.cluster,
        platforms.join(", "),
        since.unwrap_or_default()
    )
}

pub(super) fn print(table: &Table) -> Result<(), Diagnostic> {
    let row = |item: Listed<'_>| {
        [item.kind.to_owned(), item.name, item.digest.short(), DecimalBytes(item.size).to_string()]
    };
    let items = items(table).into_iter();
    if table.since.is_none() {
        return terminal::print_table(["TYPE", "NAME", "DIGEST", "SIZE"], items.map(row));
    }
    let marked = |item: Listed<'_>| {
        let mark = match item.left_out {
            None => String::new(),
            Some(bytes) if bytes == item.size => "left out".to_owned(),
            Some(bytes) => format!("{} left out", DecimalBytes(bytes)),
        };
        let [kind, name, digest, size] = row(item);
        [kind, name, digest, size, mark]
    };
    terminal::print_table(["TYPE", "NAME", "DIGEST", "SIZE", "NOTE"], items.map(marked))
}

fn items(table: &Table) -> Vec<Listed<'_>> {
    let item = |kind, name: &str, digest, size| Listed {
        version: 1,
        kind,
        name: name.to_owned(),
        digest,
        size,
        left_out: None,
        image: None,
    };
    let mut items = Vec::new();
    for file in &table.files {
        let kinds = [
            ("clusterfile", file.path == CLUSTERFILE),
            ("binary", file.path.starts_with(BINARY_FOLDER)),
        ];
        let kind = kinds.into_iter().find(|(_, fits)| *fits);
        items.extend(kind.map(|(kind, _)| item(kind, &file.path, &file.digest, file.size)));
    }
    for file in &table.omitted_files {
        items.push(item("binary", &file.path, &file.digest, file.size).without(file.size));
    }
    for input in &table.inputs {
        // The query is dropped, since it may hold a token.
        let url = input.url.split('?').next().unwrap_or_default();
        items.push(item(
            if url == SECRETS { "secrets" } else { "url" },
            url,
            &input.digest,
            input.size,
        ));
    }
    for image in &table.images {
        items.push(
            item("image", &image.name.to_string(), &image.digest, image.size)
                .without(image.omitted.size),
        );
        let containers = image
            .containers
            .iter()
            .map(|it| item("container", &it.name, &it.digest, it.size).without(it.omitted.size));
        items.extend(containers.map(|listed| Listed { image: Some(&image.name), ..listed }));
    }
    items
}
