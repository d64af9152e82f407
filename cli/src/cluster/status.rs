//! `caulk status`.

use std::process::ExitCode;

use caulk_base::Diagnostic;
use caulk_engine::kubernetes::{self, EtcdMember, KubernetesStatus, LatestSnapshot, NodeStatus};
use caulk_engine::{Mode, api_servers, report};
use clap::Args;

use super::cert::expiry;
use super::options::{KubeconfigChoice, Which};
use crate::Outcome;
use crate::settings::Settings;
use crate::terminal::{self, Console, Format, print_table};

const UNWELL: u8 = 3;

/// Show what was done on a cluster, and how its nodes and its apps stand now
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk status --cluster edge -o json\n  caulk status --check")]
pub(crate) struct Status {
    #[command(flatten)]
    which: Which,

    /// Exit with 3 if a host, a node, etcd or an app is not well, or work is unfinished
    #[arg(long)]
    check: bool,

    /// Go by the record, and log in to no host
    #[arg(long)]
    offline: bool,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    kubeconfig: KubeconfigChoice,
}

impl Status {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let context = self.kubeconfig.context(settings)?;
        let cluster = self.which.look_at(&context)?;
        let (mut status, warning) = report::status(&cluster);
        if let Some(warning) = &warning {
            terminal::report(warning);
        }
        let mode = if self.offline { Mode::Offline } else { Mode::Online };
        status.api_servers = api_servers(&cluster, mode, &Console::new())?;
        status.kubernetes = kubernetes::status(&cluster, mode, &Console::new())?;
        if mode == Mode::Online {
            report::add_health(&cluster, &mut status, &Console::new());
            if self.check {
                report::check_hosts(&cluster, &mut status, &Console::new())?;
            }
        }
        let unwell = status.unwell();
        match self.output {
            Format::Json => terminal::print_json(&status),
            Format::Text => print_text(status),
        }?;
        if !self.check || unwell.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        terminal::say(&format!("Not well: {}", unwell.join(", ")));
        Ok(UNWELL.into())
    }
}

fn print_text(status: report::Status) -> Result<(), Diagnostic> {
    let servers: String = status.api_servers.iter().map(|server| format!("{server}\n")).collect();
    terminal::print(format!(
        "Cluster {} (id {}), after run {}\n{}\n",
        status.cluster,
        status.id,
        status.serial,
        terminal::printable(&servers)
    ))?;
    let of_hosts =
        status.hosts.iter().filter_map(|it| Some([it.address.clone(), it.trouble.clone()?]));
    let of_hosts = of_hosts.collect();
    let unwell_apps = status.apps.iter().filter(|app| !app.troubles.is_empty());
    let of_apps = unwell_apps.map(|app| [app.name.clone(), app.troubles.join("\n")]).collect();
    let hosts = status.hosts.into_iter();
    let row = |host: report::HostStatus| {
        [
            host.address,
            host.roles.join(","),
            host.platform.unwrap_or_default(),
            host.state.to_string(),
        ]
    };
    print_table(["HOST", "ROLES", "PLATFORM", "STATE"], hosts.map(row))?;
    section(["HOST", "TROUBLE"], of_hosts)?;
    status.kubernetes.map_or(Ok(()), print_kubernetes)?;

    let row = |image: report::ImageStatus| {
        let remembered =
            image.env.into_iter().chain(image.command.iter().map(|line| format!("$ {line}")));
        [image.id, image.name, image.state.to_string(), remembered.collect::<Vec<_>>().join("\n")]
    };
    section(["ID", "IMAGE", "STATE", "REMEMBERS"], status.images.into_iter().map(row).collect())?;
    let row = |app: report::AppStatus| {
        let health = app.health.map_or("-".to_owned(), |health| health.to_string());
        [app.name, app.image, app.launch.join(","), app.state.to_string(), health]
    };
    let header = ["APP", "IMAGE", "LAUNCH", "STATE", "HEALTH"];
    section(header, status.apps.into_iter().map(row).collect())?;
    section(["APP", "TROUBLE"], of_apps)?;
    let row = |problem: report::Problem| {
        [problem.host, problem.app.or(problem.image).unwrap_or_default(), problem.error]
    };
    section(["FAILED ON", "WHAT", "ERROR"], status.problems.into_iter().map(row).collect())
}

fn print_kubernetes(status: KubernetesStatus) -> Result<(), Diagnostic> {
    let expires = status
        .certificates_expire
        .map(|it| format!("; the first certificate expires {}", expiry(it)));
    let mut heading = format!("\nKubernetes {}{}\n", status.version, expires.unwrap_or_default());
    if let Some(LatestSnapshot { host, snapshot }) = &status.latest_snapshot {
        heading += &format!(
            "The latest snapshot of etcd is from {}:\n  {host}:{}\n",
            snapshot.taken, snapshot.path
        );
    }
    terminal::print(terminal::printable(&heading).as_bytes())?;
    let word = |fact: Option<bool>, yes: &str, no: &str| {
        fact.map_or("-", |it| if it { yes } else { no }).to_owned()
    };
    let row = |node: &NodeStatus| {
        let cordon = if node.schedulable == Some(false) { ",cordoned" } else { "" };
        let silence = if node.answers == Some(false) { " (no answer)" } else { "" };
        [
            node.name.clone(),
            format!("{}{silence}", node.host.as_deref().unwrap_or("(not recorded)")),
            node.role.unwrap_or("-").to_owned(),
            match node.ready {
                None if node.answers.is_some() => "Unknown".to_owned(),
                ready => word(ready, "Ready", "NotReady"),
            } + cordon,
            node.version.clone().unwrap_or_default(),
            word(node.balancer, "running", "stopped"),
            word(node.registry, "running", "stopped"),
        ]
    };
    let header = ["NODE", "HOST", "ROLE", "STATE", "VERSION", "BALANCER", "REGISTRY"];
    section(header, status.nodes.iter().map(row).collect())?;
    let row = |member: EtcdMember| {
        let role =
            [(member.leader, "leader"), (member.learner, "learner")].into_iter().find(|it| it.0);
        let health = word(member.healthy, "healthy", "unhealthy");
        [member.name, member.id.unwrap_or_default(), health, role.unwrap_or_default().1.to_owned()]
    };
    section(["ETCD MEMBER", "ID", "HEALTH", "ROLE"], status.etcd.into_iter().map(row).collect())?;
    let troubles = status.nodes.into_iter().filter_map(|node| Some([node.name, node.error?]));
    section(["NODE", "TROUBLE"], troubles.collect())
}

fn section<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
) -> Result<(), Diagnostic> {
    if rows.is_empty() {
        return Ok(());
    }
    terminal::print("\n")?;
    print_table(header, rows)
}
