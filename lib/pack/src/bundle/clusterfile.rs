//! What is done to a Spec on its way into a bundle, and on its way out.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, Diagnostics, RelPath, Source};
use caulk_fetch::Url;
use caulk_image::Digest;
use caulk_spec::{AppFile, Content, InnerPath, Spec, ValueType};
use caulk_yaml::Spanned;

use crate::Remote;

/// The downloaded content of each URL, keyed by the URL without its login.
#[derive(Clone, Default)]
pub struct Inputs(pub(super) BTreeMap<String, Vec<u8>>);

impl Inputs {
    /// Downloads every URL in `spec`, and takes their logins out of it.
    pub(super) fn download(
        spec: &mut Spec,
        remote: Remote<'_>,
        problems: &mut Diagnostics,
    ) -> Self {
        let mut inputs = Self::default();
        let launches = spec.apps.iter_mut().filter_map(|app| app.launch.helm.as_mut());
        for file in launches.flat_map(|helm| &mut helm.value_files).filter(|it| Url::is_meant(it)) {
            let added = inputs.add(file, remote);
            problems.keep(added.map_err(|error| error.at(file.span.as_ref())));
        }
        inputs
    }

    fn add(&mut self, file: &mut Spanned<String>, remote: Remote<'_>) -> Result<(), Diagnostic> {
        let url: Url = file.parse()?;
        file.value = url.without_login();
        if !self.0.contains_key(&file.value) {
            let limits = &remote.registries.limits;
            let mut bytes = Vec::new();
            remote.download(&url, limits.file_bytes.value as u64, &mut bytes)?;
            // The content is checked now, or a login page in place of the values would be found
            // only on site.
            let documents = caulk_yaml::parse_allowing_repeats(
                &Source::decode(url.to_string(), &bytes)?,
                limits,
                &mut Vec::new(),
            )?;
            if documents
                .iter()
                .any(|document| !document.is_null() && document.as_mapping().is_none())
            {
                return Err(Diagnostic::error(format!("{url} holds no mapping of values")));
            }
            self.0.insert(file.value.clone(), bytes);
        }
        Ok(())
    }

    /// Turns each URL in `spec` into a file of its app. Returns a warning for each that is not here.
    pub fn substitute(&self, spec: &mut Spec) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut warnings = Vec::new();
        for app in &mut spec.apps {
            let files = app.launch.helm.iter_mut().flat_map(|helm| &mut helm.value_files);
            for file in files.filter(|file| Url::is_meant(file)) {
                let url: Url =
                    file.parse().map_err(|error: Diagnostic| error.at(file.span.as_ref()))?;
                // One URL has several spellings, such as with and without its default port.
                let is_same = |stored: &str| {
                    stored.parse::<Url>().is_ok_and(|it| it.without_login() == url.without_login())
                };
                let Some((stored, values)) = self.0.iter().find(|(stored, _)| is_same(stored))
                else {
                    let absent =
                        format!("the bundle does not hold {url}, so the host must reach it");
                    warnings.push(Diagnostic::warning(absent).at(file.span.as_ref()));
                    continue;
                };
                // The name has no `.yaml`, so that nothing takes the file for a manifest.
                file.value = format!("bundled-values-{}", Digest::of(stored.as_bytes()).short());
                app.app_files.push(AppFile {
                    file_path: InnerPath::from(file.parse::<RelPath>()?).into(),
                    values: Content(values.clone()),
                    value_type: ValueType::Raw,
                    pre_processor: None,
                });
            }
        }
        Ok(warnings)
    }
}

/// Removes the Spec's passwords and keys, and returns a note if there were any.
pub(super) fn remove_credentials(spec: &mut Spec) -> Option<Diagnostic> {
    let had_some = spec.secrets_mut().next().is_some();
    for ssh in spec.hosts.iter_mut().map(|host| &mut host.ssh).chain([&mut spec.ssh]) {
        ssh.passwd = None;
        ssh.pk_data = None;
        ssh.pk_passwd = None;
        ssh.encrypted = false;
    }
    if let Some(registry) = &mut spec.registry.local_registry {
        registry.password = None;
    }
    if let Some(registry) = &mut spec.registry.external_registry {
        registry.password = None;
    }
    had_some.then(|| {
        Diagnostic::note("the Clusterfile goes in without its passwords and keys")
            .help("on site, give them to `apply` with -u, -p or -i, or in a file with -f")
    })
}
