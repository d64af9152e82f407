//! The files that led to the one being loaded.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use caulk_base::{Diagnostic, Includes, Limits, Source, Span};

use crate::Layers;

#[derive(Clone, Default)]
pub struct Chain {
    links: Vec<Link>,
    /// Shared by all chains that start from one file.
    includes: Arc<Mutex<Includes>>,
}

#[derive(Clone)]
struct Link {
    real_path: PathBuf,
    name: String,
    /// The place where the previous file names this one.
    named_at: Option<Span>,
}

impl Chain {
    /// Adds a file to the chain. Fails if the file includes itself, or the chain gets too long.
    pub fn to(
        &self,
        path: &Path,
        named_at: Option<&Span>,
        layers: &Layers,
    ) -> Result<Self, Diagnostic> {
        let real_path = layers.outside.real_path(path);
        let earlier = self.links.iter().position(|link| link.real_path == real_path);
        let mut links = self.links.clone();
        links.push(Link { real_path, name: layers.name(path), named_at: named_at.cloned() });
        if let Some(start) = earlier {
            return Err(recursion(&links[start..]));
        }
        layers
            .settings
            .limits
            .includes
            .check(self.links.len())
            .map_err(|over| over.at(named_at))?;
        Ok(Self { links, includes: Arc::clone(&self.includes) })
    }

    /// Counts a loading of its last file, which is `source`, against the limits on the total.
    pub(crate) fn count(&self, source: &Source, limits: &Limits) -> Result<(), Diagnostic> {
        let Some(last) = self.links.last() else { return Ok(()) };
        let mut includes = self.includes.lock().unwrap_or_else(PoisonError::into_inner);
        (includes.add(&last.real_path, source.text().len(), limits))
            .map_err(|over| over.at(last.named_at.as_ref()))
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
