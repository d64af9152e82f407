//! The offer to pull the images that a run needs and the store lacks.

use caulk_base::Diagnostic;
use caulk_engine::Cluster;
use caulk_image::Reference;
use caulk_registry::client::{RemoteName, Selection};

use super::change::ask;
use crate::images::open_store;
use crate::registry::{Access, Transfer};
use crate::settings::Settings;
use crate::terminal;

/// The name with what only its spelling tells, if `typed` is that spelling.
pub(super) fn as_typed(name: &Reference, typed: &str) -> RemoteName {
    let spelled = typed.trim_matches(['"', '\'']).parse::<RemoteName>().ok();
    spelled.filter(|it| it.reference == *name).unwrap_or_else(|| name.clone().into())
}

/// Pulls after a yes, since a mistyped name must not run a stranger's image as root.
///
/// If one of them has no registry to come from, none is pulled, and the run reports what it lacks.
pub(super) fn offer_to_pull(
    names: &[RemoteName],
    cluster: &Cluster<'_>,
    has_yes: bool,
    settings: &Settings,
) -> Result<(), Diagnostic> {
    let mut missing = Vec::new();
    for name in names {
        if !cluster.has_image(&name.reference)? {
            missing.push(name);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let registries = Access::default().registries(settings)?;
    let origins: Option<Vec<String>> = missing.iter().map(|it| registries.origin(it)).collect();
    let Some(origins) = origins else { return Ok(()) };
    let store = open_store(settings)?;
    for (name, origin) in missing.iter().zip(origins) {
        terminal::report(&store.not_found(&name.reference).into_warning());
        terminal::say(&format!("This pulls {name} from {origin}, and runs it."));
    }
    if !has_yes {
        ask("a pull")?;
    }
    for name in missing {
        let transfer = Transfer::start("Pulling", false);
        let pull = || {
            let repository = registries.to_pull(name)?;
            repository.pull(&store, &name.reference, Selection::Usual, &|it| transfer.show(it))
        };
        let digest = pull().map_err(|error| {
            let with_flags = "`caulk pull` takes flags for logins, certificates and platforms";
            let help: Vec<&str> = error.help.as_deref().into_iter().chain([with_flags]).collect();
            let help = help.join("; ");
            error.context(format!("cannot pull {name}")).help(help)
        })?;
        drop(transfer);
        terminal::say(&format!("Pulled {name} ({})", digest.short()));
    }
    Ok(())
}
