//! From a loaded document to a [`State`]: the templates in its releases, and its defaults.

use std::sync::Arc;

use caulk_base::{Diagnostic, Piece, Source, Span};
use caulk_layers::Loaded;
use caulk_template::Value;
use caulk_yaml::{Node, emit_as_helmfile};

use super::{Order, inherit, overrides};
use crate::model::{Field, id};
use crate::selector::Selector;
use crate::state::Location;
use crate::{Helmfile, Release, SetItem, Spec, State};

/// As in helmfile, fields may refer to each other this many levels deep.
const ROUNDS: usize = 5;
const UPDATE_STRATEGIES: [&str; 2] = ["", "reinstallIfForbidden"];

impl Helmfile {
    pub(super) fn state(
        &self,
        Loaded { mut document, environment }: Loaded,
        location: Location,
        selectors: &[Selector],
        order: Order,
    ) -> Result<State, Diagnostic> {
        caulk_template::on_deep_stack(&self.options().limits, || {
            if order == Order::Reverse {
                for key in ["releases", "helmfiles"] {
                    let list = document.get_mut(key).and_then(Node::as_sequence_mut);
                    if let Some(list) = list {
                        list.reverse();
                    }
                }
            }
            inherit::resolve(&mut document, self.layers())?;
            let mut spec = Spec::read(&document)?;
            overrides::apply(&mut spec, self.options());
            let mut releases = std::mem::take(&mut spec.releases);
            let mut state = State::new(self.clone(), location, spec, environment, selectors);
            releases.iter_mut().try_for_each(|release| finish(release, &state))?;
            state.spec.releases = releases;
            Ok(state)
        })?
    }
}

fn finish(release: &mut Release, state: &State) -> Result<(), Diagnostic> {
    let spec = &state.spec;
    for (own, default) in [
        (&mut release.kube_context, &spec.helm_defaults.kube_context),
        (&mut release.kube_version, &spec.kube_version),
    ] {
        if own.is_empty() {
            own.clone_from(default);
        }
    }
    if release.api_versions.is_empty() {
        release.api_versions.clone_from(&spec.api_versions);
    }
    release.labels.extend(spec.common_labels.clone());
    *release = rendered(release, state)?;
    check(release)?;
    for (own, forced) in
        [(&mut release.kube_context, &spec.kube_context), (&mut release.namespace, &spec.namespace)]
    {
        if !forced.is_empty() {
            own.clone_from(forced);
        }
    }
    release.needs = release.needs.iter().map(|need| full_id(need, release)).collect();
    let chart = release.chart.rsplit('/').next().unwrap_or_default();
    let labels = [("name", &*release.name), ("namespace", &release.namespace), ("chart", chart)];
    release.labels.extend(labels.map(|(label, value)| (label.to_owned(), value.to_owned())));
    Ok(())
}

fn check(release: &Release) -> Result<(), Diagnostic> {
    if release.chart.is_empty() {
        return Err(Diagnostic::error(format!("the release `{}` has no `chart`", release.name))
            .at(release.place_of("chart")));
    }
    if !UPDATE_STRATEGIES.contains(&release.update_strategy.as_str()) {
        return Err(Diagnostic::error(format!(
            "`{}` is no updateStrategy",
            release.update_strategy
        ))
        .at(release.place_of("updateStrategy"))
        .help("write `reinstallIfForbidden`, or leave it out"));
    }
    Ok(())
}

/// Completes an entry of `needs` with the context and namespace of the release that has it.
fn full_id(need: &str, release: &Release) -> String {
    let mut parts = need.rsplitn(3, '/');
    let name = parts.next().unwrap_or_default();
    let namespace = parts.next().unwrap_or(&release.namespace);
    id(parts.next().unwrap_or(&release.kube_context), namespace, name)
}

/// Renders the fields that templates can read until they stop changing, and then the other fields.
fn rendered(written: &Release, state: &State) -> Result<Release, Diagnostic> {
    let mut seen = written.clone();
    for _ in 0..ROUNDS {
        let renderer = Renderer { state, written, data: state.release_data(&seen) };
        if !renderer.visible_fields(&mut seen)? {
            renderer.other_fields(&mut seen)?;
            return Ok(seen);
        }
    }
    Err(Diagnostic::error("the templates of this release never settle on one value")
        .at(written.place_of("name"))
        .help("see that no field refers to itself, and that none is random"))
}

struct Renderer<'a> {
    state: &'a State,
    written: &'a Release,
    data: Value,
}

impl Renderer<'_> {
    /// Renders the fields that templates can read, and returns whether any changed.
    fn visible_fields(&self, release: &mut Release) -> Result<bool, Diagnostic> {
        let written = self.written;
        let mut has_changed = false;
        let mut update = |field: &mut String, text: &str| {
            has_changed |= field != text;
            text.clone_into(field);
        };
        for (key, field, template) in [
            ("name", &mut release.name, &written.name),
            ("chart", &mut release.chart, &written.chart),
            ("namespace", &mut release.namespace, &written.namespace),
            ("version", &mut release.version, &written.version),
        ] {
            update(field, self.text(template, written.place_of(key))?.trim());
        }
        for ((label, field), template) in release.labels.iter_mut().zip(written.labels.values()) {
            let common = self.state.spec.written.get("commonLabels");
            let place =
                [common, written.written.get("labels")].into_iter().find_map(|all| all?.get(label));
            update(field, &self.text(template, place.and_then(Node::span))?);
        }
        Ok(has_changed)
    }

    fn other_fields(&self, release: &mut Release) -> Result<(), Diagnostic> {
        for (key, template, switch) in [
            ("installedTemplate", &mut release.installed_template, &mut release.installed),
            ("waitTemplate", &mut release.wait_template, &mut release.wait),
            ("verifyTemplate", &mut release.verify_template, &mut release.verify),
        ] {
            if let Some(template) = template.take() {
                *switch = Some(self.switch(&template, self.written.place_of(key))?);
            }
        }
        if let Some(template) = release.condition_template.take() {
            let place = self.written.place_of("conditionTemplate");
            release.condition = self.switch(&template, place)?.to_string();
        }
        for (key, texts) in
            [("needs", &mut release.needs), ("postRendererArgs", &mut release.post_renderer_args)]
        {
            texts
                .iter_mut()
                .try_for_each(|text| self.in_place(text, self.written.place_of(key)))?;
        }
        for entry in release.values_template.iter_mut().filter(|entry| entry.as_mapping().is_some())
        {
            let text = emit_as_helmfile(entry);
            if text.contains("{{") {
                *entry = self
                    .state
                    .helmfile
                    .layers()
                    .parse_values(&self.source(&text, entry.span())?)?;
            }
        }
        release.values.splice(..0, release.values_template.clone());
        for entry in release.values.iter_mut().chain(&mut release.secrets) {
            if let Some(path) = entry.as_str().filter(|path| path.contains("{{")) {
                *entry =
                    Node::string(self.text(path, entry.span())?).with_span(entry.span().cloned());
            }
        }
        for set in &mut release.set_template {
            let items = set.values.iter_mut().filter_map(|item| match item {
                SetItem::Text(text) => Some(text),
                SetItem::Data(_) => None,
            });
            let mut texts = [&mut set.name, &mut set.value, &mut set.file].into_iter().chain(items);
            texts.try_for_each(|text| self.in_place(text, set.written.span()))?;
        }
        release.set.splice(..0, release.set_template.clone());
        Ok(())
    }

    fn switch(&self, template: &str, place: Option<&Span>) -> Result<bool, Diagnostic> {
        let limits = &self.state.helmfile.options().limits;
        let documents = caulk_yaml::parse(&self.source(template, place)?, limits)?;
        documents.first().map_or(Ok(false), bool::read)
    }

    fn in_place(&self, text: &mut String, place: Option<&Span>) -> Result<(), Diagnostic> {
        *text = self.text(text, place)?;
        Ok(())
    }

    fn text(&self, template: &str, place: Option<&Span>) -> Result<String, Diagnostic> {
        if !template.contains("{{") {
            return Ok(template.to_owned());
        }
        Ok(self.source(template, place)?.text().to_owned())
    }

    fn source(&self, template: &str, place: Option<&Span>) -> Result<Arc<Source>, Diagnostic> {
        let piece = place.map(|origin| Piece { start: 0, origin: origin.clone(), is_copy: false });
        let source = Source::derived(&self.state.file, template, piece.into_iter().collect());
        (self.state.helmfile.layers().render(&source, &self.data, &self.state.folder))
            .map_err(|error| error.context(format!("release {}", self.written.name)))
    }
}
