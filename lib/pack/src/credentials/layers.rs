//! Searches an image's layers. A file that a later layer deletes counts too, since it is still in
//! the image.

use std::cell::Cell;
use std::io::{self, Read};

use caulk_base::{Diagnostic, parallel};
use caulk_image::Digest;
use caulk_oci::tar_stream::{self, Member, MemberKind};
use caulk_oci::{Blobs, Compression, Image};

use super::forbidden::LARGEST_TEXT;
use super::search::Wanted;
use super::{Findings, Search};

/// Each thread holds a decompressor's window in memory.
const THREADS: usize = 4;
/// Archives inside a layer are opened this many levels deep, and up to `MOST_GROWTH` times the
/// layer's size, so that one which unpacks without end cannot hang the search.
const DEEPEST: usize = 4;
const MOST_GROWTH: u64 = 200;
const TAR_MAGIC: (usize, &[u8]) = (257, b"ustar");

impl Search<'_> {
    /// Searches a cluster image's settings and its wanted layers. `of` is appended to each path in
    /// a finding.
    pub(crate) fn image(
        &self,
        blobs: &Blobs,
        image: &Image,
        is_wanted: impl Fn(&Digest) -> bool,
        of: &str,
    ) -> Result<Findings, Diagnostic> {
        let mut findings = Findings::default();
        let of_apps = image.cluster.apps.iter().flat_map(|app| &app.env);
        let of_apps = of_apps.map(|(key, value)| format!("{key}={value}"));
        for assignment in image.config.config.env.iter().cloned().chain(of_apps) {
            self.variable(&assignment, of, &mut findings);
        }
        let run = &image.config.config;
        for line in run.entrypoint.iter().chain(&run.cmd).chain(&image.cluster.launch_cmds) {
            self.text(line.as_bytes(), &format!("a command{of}"), &mut findings);
        }
        if findings.refused.is_empty() {
            let settings = blobs.read(&image.document.config.digest)?;
            self.bytes(&settings, &format!("a setting{of}"), Wanted::Everything, &mut findings);
        }
        let layers = image.document.layers.iter().map(|layer| &layer.digest);
        let layers = layers.filter(|layer| is_wanted(layer)).collect();
        findings.extend(self.layers(blobs, layers, Wanted::Everything, of)?);
        Ok(findings)
    }

    /// Searches any blobs, such as those of a container image, for keys only.
    pub(crate) fn blobs(
        &self,
        blobs: &Blobs,
        digests: Vec<&Digest>,
        of: &str,
    ) -> Result<Findings, Diagnostic> {
        if self.has_keys() {
            self.layers(blobs, digests, Wanted::Keys, of)
        } else {
            Ok(Findings::default())
        }
    }

    fn layers(
        &self,
        blobs: &Blobs,
        layers: Vec<&Digest>,
        wanted: Wanted,
        of: &str,
    ) -> Result<Findings, Diagnostic> {
        let look = |layer: &Digest| -> Result<Findings, Diagnostic> {
            let size = blobs.size(layer).unwrap_or(0).max(LARGEST_TEXT as u64);
            let budget = &Cell::new(size.saturating_mul(MOST_GROWTH));
            let mut walk = Walk { search: self, wanted, of, budget, findings: Findings::default() };
            walk.content(&mut blobs.open_unverified(layer)?, "", 0).map_err(Diagnostic::from_io)?;
            Ok(walk.findings)
        };
        let mut findings = Findings::default();
        for found in parallel::map(layers, THREADS, look) {
            findings.extend(found?);
        }
        Ok(findings)
    }
}

struct Walk<'a> {
    search: &'a Search<'a>,
    wanted: Wanted,
    of: &'a str,
    /// How many more bytes may be unpacked from archives inside the layer.
    budget: &'a Cell<u64>,
    findings: Findings,
}

impl Walk<'_> {
    /// Searches one stream. Depth 0 is the layer, 1 is its files, and deeper are the files in its
    /// archives.
    fn content(&mut self, reader: &mut dyn Read, path: &str, depth: usize) -> io::Result<()> {
        let may_open = depth == 0 || (depth < DEEPEST && self.search.has_keys());
        let start = read_start(reader)?;
        let is_compressed = Compression::detect(&start).is_ok_and(|it| it != Compression::None);
        if !(may_open && is_compressed) {
            return self.plain(start, reader, path, depth, may_open);
        }
        // A damaged archive is skipped, and left for the tool that uses it to report.
        let Ok((_, plain)) = Compression::decode(start.as_slice().chain(reader)) else {
            return Ok(());
        };
        let unlimited = Cell::new(u64::MAX);
        let mut plain =
            Metered { reader: plain, budget: if depth == 0 { &unlimited } else { self.budget } };
        _ = read_start(&mut plain)
            .and_then(|start| self.plain(start, &mut plain, path, depth, true));
        Ok(())
    }

    fn plain(
        &mut self,
        start: Vec<u8>,
        rest: &mut dyn Read,
        path: &str,
        depth: usize,
        may_open: bool,
    ) -> io::Result<()> {
        let place = format!("{}{}", if path.is_empty() { "a blob" } else { path }, self.of);
        let is_own = self.wanted == Wanted::Everything && depth == 1;
        let is_tar = start.get(TAR_MAGIC.0..).is_some_and(|it| it.starts_with(TAR_MAGIC.1));
        if is_own && start.len() <= LARGEST_TEXT && !start.contains(&0) {
            self.text(&start, path, &place);
            return Ok(());
        }
        let mut whole = start.as_slice().chain(rest);
        if may_open && is_tar {
            // What follows a member that cannot be read is still searched below, as plain bytes.
            _ = tar_stream::read(&mut whole, |Member { path: inner, kind, .. }| {
                let MemberKind::File { content, .. } = kind else { return Ok(()) };
                let inner =
                    if depth == 0 { inner.to_string() } else { format!("{inner} in {path}") };
                self.content(content, &inner, depth + 1).map_err(Diagnostic::from_io)
            });
        }
        let wanted = if is_own && !start.contains(&0) { Wanted::Everything } else { Wanted::Keys };
        self.search.stream(whole, &place, wanted, &mut self.findings)
    }

    fn text(&mut self, bytes: &[u8], path: &str, place: &str) {
        self.search.text(bytes, place, &mut self.findings);
        if path.ends_with(".env") {
            for line in String::from_utf8_lossy(bytes).lines().filter(|it| !it.starts_with('#')) {
                self.search.variable(line, &format!(" in {place}"), &mut self.findings);
            }
        }
    }
}

/// Reads a file's start: all of it if it fits in `LARGEST_TEXT`, and otherwise one byte more than
/// that.
fn read_start(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(LARGEST_TEXT as u64 + 1).read_to_end(&mut start).map(|_| start)
}

/// A reader that ends when a shared budget of bytes is used up.
struct Metered<'a, R> {
    reader: R,
    budget: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.reader).take(self.budget.get()).read(buffer)?;
        self.budget.set(self.budget.get().saturating_sub(count as u64));
        Ok(count)
    }
}
