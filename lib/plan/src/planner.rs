//! The order of a plan's steps.

use std::collections::HashSet;

use caulk_base::Diagnostics;
use caulk_spec::Entry;
use caulk_spec::record::StepKey;

use crate::builder::Builder;
use crate::kubernetes::{Seeds, Wanted};
use crate::launch::Holdings;
use crate::projected::ProjectedState;
use crate::site::SiteRegistry;
use crate::steps::{
    Targets, by_hand, hosts, image, kubernetes, maintenance, readiness, removal, repeats, site,
};
use crate::{Inputs, Operation, Plan, delivery, files, route, selection, unsupported};

pub fn plan(inputs: Inputs<'_>) -> Result<Plan, Diagnostics> {
    let record = inputs.observed.correct(inputs.record);
    let inputs = Inputs { record: &record, ..inputs };
    maintenance::refuse_while_stopped(inputs)?;
    kubernetes::refuse_while_masters_move(inputs)?;
    let mut out = match &inputs.goal.operation {
        Operation::Restore(restore) => maintenance::restore(inputs, restore)?,
        Operation::RenewCertificates => maintenance::renew_certificates(inputs)?,
        Operation::Maintain(request) => maintenance::maintain(inputs, request)?,
        Operation::PruneRegistry => kubernetes::prune_on_request(inputs)?,
        _ => route::in_passes(inputs, converge)?,
    };
    if let Operation::Rebuild(rebuild) = &inputs.goal.operation {
        out.plan.maintenance = Some(maintenance::of_rebuild(inputs, rebuild));
    }
    kubernetes::prune_after_upgrade(inputs, &mut out);
    maintenance::warn_of_unfinished(inputs, &mut out);
    repeats::warn_of_unseen_lines(&record, &mut out);
    let mut plan = out.plan;
    by_hand::mark_done(inputs, &mut plan)?;
    plan.repeats = repeats::find(inputs, &plan);
    delivery::check(inputs, &plan)?;
    Ok(plan)
}

/// An object that one app lets go of may go to a later one, so a draft first shows who holds what
/// in the end.
fn converge(inputs: Inputs<'_>) -> Result<Builder, Diagnostics> {
    let mut holdings = Holdings::of(inputs.record);
    let draft = draft(inputs, &mut holdings)?;
    match holdings.with_hindsight(inputs.record) {
        Some(mut holdings) => self::draft(inputs, &mut holdings),
        None => Ok(draft),
    }
}

fn draft(inputs: Inputs<'_>, holdings: &mut Holdings) -> Result<Builder, Diagnostics> {
    let mut out = Builder::default();
    let mut cluster = ProjectedState::new(inputs);
    let wanted = Wanted::read(inputs, cluster.any_master(None), &mut out)?;
    let registry = match wanted {
        Some(_) => None,
        None => SiteRegistry::read(inputs, &mut out)?,
    };
    let targets = Targets { inputs, kubernetes: wanted.as_ref(), site: registry.as_ref() };
    let installs = inputs.goal.operation.installs();
    if installs {
        check_spec(targets, &cluster, &mut out)?;
    }

    removal::delete_apps(inputs, &cluster, holdings, &mut out)?;
    kubernetes::tear_down(inputs, &cluster, &mut out);
    removal::remove_images(inputs, &mut out);
    if installs {
        install(targets, &mut cluster, holdings, &mut out)?;
    }
    if let Some(wanted) = &wanted {
        kubernetes::shrink(wanted, &mut cluster, &mut out)?;
    }
    site::remove_secrets(inputs, registry.as_ref(), &cluster, &mut out);
    hosts::release(inputs, &mut out);

    out.plan.seeds = wanted.as_ref().and_then(|wanted| Seeds::of(&wanted.model, &cluster));
    out.plan.kubernetes = wanted.map(|wanted| wanted.model);
    kubernetes::refuse_in_launches(&mut out.plan);
    out.plan.newcomers = cluster.newcomers;
    out.plan.holds = holdings.all();
    Ok(out)
}

fn install(
    targets: Targets<'_>,
    cluster: &mut ProjectedState<'_>,
    holdings: &mut Holdings,
    out: &mut Builder,
) -> Result<(), Diagnostics> {
    let inputs = targets.inputs;
    let first_step = out.plan.steps.len();
    hosts::write_aliases(inputs, out)?;
    // The rootfs comes first, since the other images stand on it.
    let mut entries: Vec<&Entry> = inputs.record.spec.image.iter().collect();
    entries.sort_by_key(|entry| !inputs.is_rootfs(entry));
    let mut first_carrier = None;
    for entry in entries {
        if targets.site.is_some_and(|registry| registry.carrier(entry).is_some()) {
            first_carrier.get_or_insert(out.plan.steps.len());
        }
        let copy_position = out.plan.steps.len();
        let starting = image::copy(targets, entry, cluster, holdings, out);
        let starting = starting.map_err(|error| error.context(&entry.name))?;
        if let Some(wanted) = targets.kubernetes_from(entry) {
            kubernetes::bring_up(wanted, cluster, out)?;
            kubernetes::open_firewall_before_copy(
                wanted,
                cluster,
                &mut out.plan.steps[copy_position..],
            );
        }
        let restart = match targets.kubernetes {
            Some(wanted) => kubernetes::replace_outdated(wanted, entry, cluster, out)?,
            None => None,
        };
        starting.into_iter().chain(restart).for_each(|step| out.push(step));
    }
    if let Some((registry, position)) = targets.site.zip(first_carrier) {
        site::fill_registry(inputs, registry, position, cluster, out)?;
    }
    if let Some(wanted) = targets.kubernetes {
        kubernetes::reserve_released(wanted, cluster, out)?;
    }
    if inputs.goal.operation == Operation::Adopt {
        kubernetes::record_as_done(targets.kubernetes.map(|it| it.entry.id()), &mut out.plan);
    } else if !inputs.goal.skips_wait {
        readiness::await_apps(inputs, out);
    }
    hosts::claim(inputs, first_step, &mut out.plan);
    out.plan.abandoned = no_longer_wanted(inputs, &out.plan);
    Ok(())
}

/// Finds all that is wrong with the Spec as a whole.
fn check_spec(
    targets: Targets<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostics> {
    let inputs = targets.inputs;
    let spec = &inputs.record.spec;
    let mut problems = Diagnostics::default();
    unsupported::in_spec(spec, targets.kubernetes.is_some(), &mut problems);
    let mut images = Vec::new();
    for entry in &spec.image {
        images.push((entry, inputs.image(entry, cluster.any_master(None))?));
    }
    selection::check_names(spec, &images, &mut problems);
    files::check_configs(spec, &images, inputs.limits, &mut problems);
    problems.into_result()?.into_iter().for_each(|warning| out.warn(warning));
    Ok(())
}

/// The unfinished steps of the goal's images and apps that the plan does not take up.
fn no_longer_wanted(inputs: Inputs<'_>, plan: &Plan) -> Vec<StepKey> {
    let planned: HashSet<&StepKey> = plan.tasks().map(|task| &task.key).collect();
    let is_in_goal = |key: &StepKey| match (&key.image, &key.app) {
        (Some(image), Some(app)) => inputs.goal.covers_app(image, app),
        (Some(image), None) => inputs.goal.covers_image(image),
        (None, _) => false,
    };
    let unfinished = inputs.record.steps.iter().filter(|(_, state)| state.attempt.is_some());
    let keys = unfinished.map(|(key, _)| key);
    keys.filter(|key| is_in_goal(key) && !planned.contains(key)).cloned().collect()
}
