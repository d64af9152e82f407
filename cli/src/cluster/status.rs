//! `caulk status`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::kubernetes::{self, EtcdMember, KubernetesStatus, NodeStatus};
use caulk_engine::{Mode, api_servers, report};
use clap::Args;

use super::cert::expiry;
use super::options::{KubeconfigChoice, Which};
use crate::settings::Settings;
use crate::terminal::{self, Console, Format, print_table};

/// Show a cluster's hosts, images and apps by its record, and Kubernetes by what its hosts say
#[derive(Args)]
#[command(after_help = "Example:\n  caulk status --cluster edge -o json")]
pub(crate) struct Status {
    #[command(flatten)]
    which: Which,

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
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = self.kubeconfig.context(settings)?;
        let cluster = self.which.look_at(&context)?;
        let (mut status, warning) = report::status(&cluster);
        if let Some(warning) = &warning {
            terminal::report(warning);
        }
        let mode = if self.offline { Mode::Offline } else { Mode::Online };
        status.api_servers = api_servers(&cluster, mode, &Console::new())?;
        status.kubernetes = kubernetes::status(&cluster, mode, &Console::new())?;
        Ok(match self.output {
            Format::Json => terminal::print_json(&status),
            Format::Text => print_text(status),
        }?)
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
    status.kubernetes.map_or(Ok(()), print_kubernetes)?;

    let row = |image: report::ImageStatus| {
        let remembered =
            image.env.into_iter().chain(image.command.iter().map(|line| format!("$ {line}")));
        [image.id, image.name, image.state.to_string(), remembered.collect::<Vec<_>>().join("\n")]
    };
    section(["ID", "IMAGE", "STATE", "REMEMBERS"], status.images.into_iter().map(row).collect())?;
    let row =
        |app: report::AppStatus| [app.name, app.image, app.launch.join(","), app.state.to_string()];
    section(["APP", "IMAGE", "LAUNCH", "STATE"], status.apps.into_iter().map(row).collect())?;
    let row = |problem: report::Problem| {
        [problem.host, problem.app.or(problem.image).unwrap_or_default(), problem.error]
    };
    section(["FAILED ON", "WHAT", "ERROR"], status.problems.into_iter().map(row).collect())
}

fn print_kubernetes(status: KubernetesStatus) -> Result<(), Diagnostic> {
    let expires = status
        .certificates_expire
        .map(|it| format!("; the first certificate expires {}", expiry(it)));
    let heading = format!("\nKubernetes {}{}\n", status.version, expires.unwrap_or_default());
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
            word(node.ready, "Ready", "NotReady") + cordon,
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
