//! Creating, growing, upgrading and shrinking Kubernetes.

mod adopt;
mod containers;
mod encryption;
mod files;
mod finish;
mod firewall;
mod grow;
mod network_policy;
mod prune;
mod readdress;
mod rebuild;
mod reconfigure;
mod reset;
mod rootfs;
mod services;
mod shrink;
mod snapshots;
mod tags;
mod upgrade;
mod vip;
mod volumes;

use caulk_base::Diagnostic;

pub(crate) use self::adopt::record_as_done;
pub(crate) use self::firewall::open_firewall_before_copy;
pub(crate) use self::network_policy::refuse_in_launches;
pub use self::network_policy::unenforced_policy;
pub(crate) use self::prune::{prune_after_upgrade, prune_on_request};
pub(crate) use self::readdress::refuse_while_masters_move;
pub(crate) use self::reset::tear_down;
pub(super) use self::rootfs::saved_scripts;
pub(crate) use self::tags::replace_outdated;
pub(super) use self::upgrade::in_batches;
pub(crate) use self::volumes::reserve_released;
use crate::Operation;
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;

/// These steps come between the copy of the rootfs and its command. Each part adds only the steps
/// that are due, so a new cluster, an upgrade and a rerun all take this one way.
pub(crate) fn bring_up(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    if wanted.inputs.goal.operation == Operation::Adopt {
        return adopt::record_nodes(wanted, cluster, out);
    }
    reconfigure::refuse_impossible_changes(wanted, cluster)?;
    // Without a master, nothing can be done to the running nodes before the new ones are up.
    let has_api = rebuild::pending(wanted, cluster).is_none();
    if has_api {
        readdress::move_nodes(wanted, cluster, out)?;
        // etcd takes no new member while one is dead.
        shrink::remove_dead_nodes(wanted, cluster, out)?;
    }
    let newcomers = grow::choose_newcomers(wanted, cluster, out)?;
    grow::run_preflight(wanted, &newcomers, cluster, out)?;
    services::set_up_with_registry(wanted, cluster, out)?;
    firewall::open(wanted, cluster, out);
    files::write(wanted, cluster, out)?;
    if has_api {
        update_running_nodes(wanted, cluster, out)?;
    }
    grow::install_runtime_and_kubelet(wanted, &newcomers, out)?;
    grow::start_masters(wanted, &newcomers, cluster, out)?;
    rebuild::reconnect_workers(wanted, cluster, out);
    if !has_api {
        readdress::move_nodes(wanted, cluster, out)?;
        update_running_nodes(wanted, cluster, out)?;
    }
    grow::join_workers(wanted, &newcomers, cluster, out)?;
    finish::put_nodes_in_service(wanted, cluster, out)?;
    if wanted.covers_all() {
        encryption::encrypt_secrets(wanted, cluster, out)?;
        files::remove_unwanted(wanted, cluster, out);
        network_policy::set_admission_policy(wanted, cluster, out)?;
    }
    vip::set_up(wanted, cluster, out);
    volumes::publish(wanted, cluster, out)?;
    snapshots::set_up(wanted, cluster, out)
}

fn update_running_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    if wanted.covers_all() {
        upgrade::check_and_save_etcd(wanted, cluster, out)?;
        reconfigure::upload_config(wanted, cluster, out)?;
        upgrade::upgrade_nodes(wanted, cluster, out)?;
        reconfigure::issue_api_certificates(wanted, cluster, out)?;
    } else if !cluster.newcomers.is_empty() {
        upgrade::require_upgraded_masters(wanted, cluster)?;
        reconfigure::upload_config(wanted, cluster, out)?;
    }
    Ok(())
}

/// These steps come after all that is added, so that Pods and etcd have somewhere to go.
pub(crate) fn shrink(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let inputs = wanted.inputs;
    volumes::withdraw(wanted, cluster, out)?;
    if inputs.leaving().next().is_none() {
        return Ok(());
    }
    vip::stop(wanted, inputs.leaving(), out);
    shrink::remove_leaving_nodes(wanted, cluster, out)?;
    if !inputs.goal.operation.installs() {
        services::set_up_with_registry(wanted, cluster, out)?;
    }
    services::update_on_all_nodes(wanted, cluster, out);
    firewall::open(wanted, cluster, out);
    if wanted.model.vip.is_some() {
        vip::set_up(wanted, cluster, out);
    }
    reset::clean_hosts(inputs, wanted.entry.id(), out);
    Ok(())
}
