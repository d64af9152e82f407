//! The files that led to the one being loaded.

use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Span};

use crate::Layers;

#[derive(Clone, Default)]
pub struct Chain(Vec<Link>);

#[derive(Clone)]
struct Link {
    real_path: PathBuf,
    name: String,
    /// Where the file before it names it.
    named_at: Option<Span>,
}

impl Chain {
    /// The chain with one more file, unless that is in it already or makes it too long.
    pub fn to(
        &self,
        path: &Path,
        named_at: Option<&Span>,
        layers: &Layers,
    ) -> Result<Self, Diagnostic> {
        let real_path = layers.outside.real_path(path);
        let earlier = self.0.iter().position(|link| link.real_path == real_path);
        let mut links = self.0.clone();
        links.push(Link { real_path, name: layers.name(path), named_at: named_at.cloned() });
        if let Some(start) = earlier {
            return Err(recursion(&links[start..]));
        }
        layers.settings.limits.includes.check(self.0.len()).map_err(|over| over.at(named_at))?;
        Ok(Self(links))
    }
}

fn recursion(circle: &[Link]) -> Diagnostic {
    let names: Vec<&str> = circle.iter().map(|link| link.name.as_str()).collect();
    let error = Diagnostic::error(format!("a file includes itself: {}", names.join(" -> ")))
        .help("take one of these entries out, or narrow its pattern");
    circle[1..].iter().rev().fold(error, |error, link| {
        error.label(link.named_at.as_ref(), format!("includes {}", link.name))
    })
}
