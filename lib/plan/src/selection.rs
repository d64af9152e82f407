//! Which of an image's apps belong on the cluster.

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Span, did_you_mean};
use caulk_image::{App, ClusterImage};
use caulk_spec::{Command, Entry, Record, Spec};

use crate::Image;

/// The apps to launch, in order.
pub(crate) fn selected<'a>(
    record: &Record,
    entry: &Entry,
    image: &'a ClusterImage,
) -> Vec<&'a App> {
    let names = listed(record, entry).unwrap_or_else(|| by_default(&record.spec, entry, image));
    let mut apps: Vec<&App> = Vec::new();
    for name in
        names.into_iter().filter(|name| !record.spec.skip_apps.iter().any(|skip| skip == name))
    {
        let app = image.apps.iter().find(|app| app.name == name);
        apps.extend(app.filter(|app| !apps.contains(app)));
    }
    apps
}

/// Whether an installed app stays. A command displaces an image's apps, but removes none.
pub(crate) fn stays(record: &Record, entry: &Entry, image: &ClusterImage, name: &str) -> bool {
    let is_displaced = entry.own_command().is_some()
        && listed(record, entry).is_none()
        && !record.spec.skip_apps.iter().any(|skipped| skipped == name);
    is_displaced || selected(record, entry, image).iter().any(|app| app.name == name)
}

/// The user's exact list, if there is one. A file's `appNames` speaks only of that file's images.
fn listed<'a>(record: &'a Record, entry: &'a Entry) -> Option<Vec<&'a str>> {
    let of_entry = entry.apps.as_ref().map(|names| names.iter().map(String::as_str).collect());
    let of_file =
        record.spec.app_names.as_ref().filter(|_| record.last_file.entry(entry.id()).is_some());
    of_entry.or_else(|| of_file.map(|names| names.iter().map(|name| name.as_str()).collect()))
}

fn by_default<'a>(spec: &'a Spec, entry: &Entry, image: &'a ClusterImage) -> Vec<&'a str> {
    let mut names: Vec<&str> = match &image.launch_apps {
        _ if entry.own_command().is_some() => Vec::new(),
        Some(launched) => launched.iter().map(String::as_str).collect(),
        None if Command::default_of(image).is_empty() => {
            image.apps.iter().map(|app| app.name.as_str()).collect()
        }
        None => Vec::new(),
    };
    let asked = spec.apps.iter().filter(|app| !app.configure_only).map(|app| app.app_name.as_str());
    let asked: Vec<&str> =
        asked.filter(|name| image.apps.iter().any(|app| app.name == *name)).collect();
    // Those that the file lists take their places in the file's order, and the rest keep theirs.
    let mut in_file_order = asked.iter().copied();
    for name in names.iter_mut().filter(|name| asked.contains(name)) {
        *name = in_file_order.next().unwrap_or(name);
    }
    names.extend(in_file_order);
    names
}

/// Every app that the Spec names must be in one of its images.
pub(crate) fn check_names(
    spec: &Spec,
    images: &[(&Entry, Arc<Image>)],
    problems: &mut Diagnostics,
) {
    let mut check = |name: &str, span: Option<&Span>, among: &[(&Entry, Arc<Image>)]| {
        let held = || {
            among.iter().flat_map(|(_, image)| &image.description.apps).map(|app| app.name.as_str())
        };
        if !held().any(|held| held == name) {
            let message = match among {
                [(only, _)] => format!("{} holds no app named {name}", only.name),
                _ => format!("no image holds an app named {name}"),
            };
            problems.push(Diagnostic::error(message).at(span).help(did_you_mean(name, held())));
        }
    };
    let of_apps = spec.apps.iter().map(|app| &app.app_name);
    let of_configs = spec.configs.iter().filter_map(|config| config.app_name.as_ref());
    for name in of_apps.chain(of_configs).chain(spec.app_names.iter().flatten()) {
        check(name, name.span.as_ref(), images);
    }
    for pair @ (entry, _) in images {
        for name in entry.apps.iter().flatten() {
            check(name, entry.name.span.as_ref(), std::slice::from_ref(pair));
        }
    }
}
