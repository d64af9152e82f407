//! A list that is being changed. The store sees all of the change or none.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::archive::check_layers;
use caulk_oci::{Document, ListMember, Store, Transaction};
use caulk_registry::client::{Registries, RemoteName, Selection};

use super::{Adding, Marks};
use crate::images::find;
use crate::registry::Transfer;
use crate::settings::Settings;
use crate::terminal;

pub(super) struct Draft<'a> {
    store: &'a Store,
    transaction: Transaction,
    name: Reference,
    members: Vec<ListMember>,
}

/// The digest of the list `name`, which fails for any other image.
pub(super) fn resolve(store: &Store, name: &Reference) -> Result<Digest, Diagnostic> {
    let digest = store.resolve(name)?.ok_or_else(|| {
        Diagnostic::error(format!("the store has no list {name}"))
            .help("pull it, or start it with `caulk manifest create`")
    })?;
    match store.blobs().document(&digest)?.1 {
        Document::Index(_) => Ok(digest),
        Document::Manifest(_) => Err(Diagnostic::error(format!("{name} is an image, not a list"))
            .help("give the list a name of its own")),
    }
}

impl<'a> Draft<'a> {
    pub(super) fn open(store: &'a Store, name: Reference) -> Result<Self, Diagnostic> {
        let mut transaction = store.begin()?;
        let digest = resolve(store, &name)?;
        let blobs = store.blobs();
        if let Document::Index(index) = blobs.document(&digest)?.1
            && index
                .manifests
                .iter()
                .any(|it| !it.is_attachment() && blobs.size(&it.digest).is_none())
        {
            return Err(Diagnostic::error(format!(
                "{name} would lose the platforms that were not pulled"
            ))
            .help("first pull it with --all-platforms"));
        }
        let members = blobs.list_members(&digest)?;
        transaction.expect_name(&name, Some(digest));
        Ok(Self { store, transaction, name, members })
    }

    pub(super) fn open_or_start(store: &'a Store, name: Reference) -> Result<Self, Diagnostic> {
        if store.resolve(&name)?.is_some() {
            return Self::open(store, name);
        }
        let mut transaction = store.begin()?;
        transaction.expect_name(&name, None);
        Ok(Self { store, transaction, name, members: Vec::new() })
    }

    pub(super) fn add(
        &mut self,
        image: &str,
        adding: &Adding,
        settings: &Settings,
    ) -> Result<(), Diagnostic> {
        let native = Platform::native();
        let wanted = adding.marks.platform(&native).unwrap_or(native);
        let digest = self.stage(image, &wanted, adding, settings)?;
        let blobs = self.transaction.blobs();
        let mut members = blobs.list_members(&digest)?;
        if members.is_empty() || (members.len() > 1 && !adding.all) {
            let chosen = blobs.image(&digest, &wanted)?.platform();
            members.retain(|member| member.platform == chosen);
        }
        members.into_iter().for_each(|member| self.put(member, &adding.marks));
        Ok(())
    }

    pub(super) fn annotate(&mut self, image: &str, marks: &Marks) -> Result<(), Diagnostic> {
        self.remove(image)?.into_iter().for_each(|member| self.put(member, marks));
        Ok(())
    }

    /// Returns what it has removed.
    pub(super) fn remove(&mut self, image: &str) -> Result<Vec<ListMember>, Diagnostic> {
        let digest = find(self.store, image)?.digest;
        let manifests = self.store.blobs().documents(&digest)?;
        let removed: Vec<_> =
            self.members.extract_if(.., |member| manifests.contains(&member.manifest)).collect();
        if removed.is_empty() {
            return Err(Diagnostic::error(format!("{image} is not in {}", self.name))
                .help("`caulk manifest inspect` shows what is"));
        }
        Ok(removed)
    }

    /// Prints the list's new digest.
    pub(super) fn commit(mut self) -> Result<(), Diagnostic> {
        self.members.sort_by(|a, b| a.platform.cmp(&b.platform));
        let digest = self.transaction.put_list(&self.members)?;
        self.transaction.set_name(&self.name, &digest);
        self.transaction.commit()?;
        terminal::print(format!("{digest}\n"))
    }

    /// A second image for one platform would never be chosen, so it replaces the first.
    fn put(&mut self, mut member: ListMember, marks: &Marks) {
        member.platform = marks.platform(&member.platform).unwrap_or(member.platform);
        member.annotations.extend(marks.annotations.iter().cloned());
        for old in self.members.extract_if(.., |old| old.platform == member.platform) {
            if old.manifest != member.manifest {
                let (old, new) = (old.manifest.short(), member.manifest.short());
                let replacement = format!("{new} replaces {old} for {}", member.platform);
                terminal::report(&Diagnostic::note(replacement));
            }
        }
        self.members.push(member);
    }

    fn stage(
        &self,
        image: &str,
        wanted: &Platform,
        adding: &Adding,
        settings: &Settings,
    ) -> Result<Digest, Diagnostic> {
        let absence = match find(self.store, image) {
            Ok(found) => return Ok(found.digest),
            Err(absence) => absence,
        };
        let name: RemoteName = image.parse()?;
        let credential = adding.creds.credential()?;
        let registries = Registries { credential, ..adding.access.registries(settings)? };
        if !registries.can_locate(&name) && !image.starts_with("docker://") {
            return Err(absence);
        }
        let selection = if adding.all {
            Selection::Everything
        } else {
            Selection::Platforms(std::slice::from_ref(wanted))
        };
        let transfer = Transfer::start("Pulling", false);
        let repository = registries.to_pull(&name)?;
        let digest =
            repository.stage_unnamed(&name.reference, selection, &self.transaction, &|it| {
                transfer.show(it)
            })?;
        check_layers(self.transaction.blobs(), &digest).map(|()| digest)
    }
}
