//! `launch.helmfile`: evaluated here from the app's rendered files, for a host that has only helm.

use std::path::PathBuf;

use caulk_base::{Diagnostic, RelPath};
use caulk_helmfile::Options;
use caulk_helmfile::run::app::{self, Action};
use caulk_spec::{Concealed, HelmfileLaunch, mask, quote};

use super::words::{argv_line, as_shell, script_line};
use super::{names, undo};
use crate::files::Folder;
use crate::{Effect, Line, Release, Upgrade};

/// What errors call the launch's own values.
const VALUES: &str = "launch.helmfile.values";

pub(super) fn lines(
    launch: &HelmfileLaunch,
    folder: &mut Folder<'_>,
    concealed: &Concealed,
) -> Result<Vec<Line>, Diagnostic> {
    let (env, limits, seed) = folder.means();
    let mut files = folder.contents();
    let mut state_values_files = Vec::new();
    for file in &launch.value_files {
        let path = folder.root.join(file);
        folder.require(&path).map_err(|error| error.at(file.span.as_ref()))?;
        state_values_files.push(format!("{}/{}", app::ROOT, file.as_str()));
    }
    if !launch.values.0.is_empty() {
        files.insert(PathBuf::from(VALUES), launch.values.0.clone());
        state_values_files.push(format!("{}/{VALUES}", app::ROOT));
    }
    let options = Options {
        file: launch.file.as_ref().map(|it| format!("./{}", it.as_str())).unwrap_or_default(),
        environment: launch.environment.clone(),
        namespace: names::namespace(launch.namespace.as_ref())?.cloned().unwrap_or_default(),
        selectors: launch.selectors.clone(),
        state_values_files,
        env: env.exported(),
        limits,
        ..Options::default()
    };
    let launched = app::launch(options, files, seed, &|hidden| {
        concealed.add_to_mask(hidden);
        let sensitive = env.iter().filter(|(key, _)| mask::is_sensitive(key));
        // A switch would become a string on its way through a file.
        let values =
            sensitive.flat_map(|(_, items)| items).filter(|it| it.parse::<bool>().is_err());
        values.for_each(|value| hidden.add(value));
    })?;

    folder.warnings.extend(launched.warnings);
    for (path, (text, is_secret)) in launched.files {
        let path = folder.root.join(&path.parse::<RelPath>()?);
        folder.write(&path, text.into_bytes(), 0o600)?;
        if is_secret {
            folder.mark_secret(&path);
        }
    }
    launched.actions.into_iter().map(line).collect()
}

fn line(action: Action) -> Result<Line, Diagnostic> {
    let helm = |words: Vec<String>| [vec!["helm".to_owned()], words].concat();
    Ok(match action {
        Action::Hook { folder, words } if folder == "./" => argv_line(words),
        Action::Hook { folder, words } => {
            let enter = format!("cd {} && ", quote(&folder));
            script_line(format!("{enter}{}", mask::argv(&words)), enter + &as_shell(&words))
        }
        Action::Uninstall { name, namespace } => {
            undo::release(&name, checked(&name, namespace)?.as_ref())
        }
        Action::Upgrade { name, namespace, chart, for_helm3, for_helm4 } => {
            let release = Release { namespace: checked(&name, namespace)?, name };
            let old = helm(for_helm3);
            let new = helm(for_helm4);
            let line = if old == new {
                argv_line(new.clone())
            } else {
                let [if_old, if_new] = [&old, &new].map(|words| as_shell(words));
                let script = format!(
                    "case $(helm version --short) in (v3*) {if_old} ;; (*) {if_new} ;; esac"
                );
                script_line(mask::argv(&new), script)
            };
            let creates = vec![(&release).into()];
            let upgrade = Upgrade { release, chart, for_helm3: old, for_helm4: new };
            Line { creates, effect: Effect::Upgrade(Box::new(upgrade)), ..line }
        }
    })
}

/// The namespace, if there is one.
fn checked(release: &str, namespace: String) -> Result<Option<String>, Diagnostic> {
    names::release(release)?;
    Ok(names::namespace(Some(&namespace.into()))?.cloned())
}
