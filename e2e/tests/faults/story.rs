//! The life of a cluster that the faults strike: applied, grown, upgraded, and taken apart.

use caulk_e2e::Site;

/// It takes long enough to be caught running.
const LINE: &str = "#!/bin/sh\necho \"$1\" >>/srv/ran\necho working on \"$1\"\nsleep 0.1\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Act {
    Apply,
    Add,
    Upgrade,
    Uninstall,
}

pub(crate) struct Story<'a> {
    pub(crate) site: &'a Site,
}

impl Act {
    pub(crate) const ALL: [Self; 4] = [Self::Apply, Self::Add, Self::Upgrade, Self::Uninstall];

    /// One of the hosts that it works on.
    pub(crate) fn host(self, random: &mut fastrand::Rng) -> usize {
        match self {
            Self::Apply => random.usize(..2),
            Self::Add => 2 * random.usize(..2),
            Self::Upgrade | Self::Uninstall => random.usize(..3),
        }
    }

    /// What it runs on a host, in order.
    pub(crate) fn lines(self, host: usize) -> &'static [&'static str] {
        match (self, host) {
            (Self::Apply, 0) => &["a-1", "b-1", "web-1", "db-1", "seed-1"],
            (Self::Apply, 1) | (Self::Add, 2) => &["a-1", "b-1"],
            (Self::Upgrade, 0) => &["a-2", "b-2", "web-2", "db-2", "seed-2"],
            (Self::Upgrade, _) => &["a-2", "b-2"],
            (Self::Uninstall, 0) => &["dump-db", "drop-db", "drop-web"],
            _ => &[],
        }
    }

    /// The images that a host has after it, each with its version.
    pub(crate) fn images(self, host: usize) -> &'static str {
        match (self, host) {
            (Self::Apply, 2) | (Self::Uninstall, _) => "",
            (Self::Apply | Self::Add, 0) => "base 1\nshop 1\n",
            (Self::Apply | Self::Add, _) => "base 1\n",
            (Self::Upgrade, 0) => "base 2\nshop 2\n",
            (Self::Upgrade, _) => "base 2\n",
        }
    }
}

impl<'a> Story<'a> {
    pub(crate) fn new(site: &'a Site) -> Self {
        site.iter().for_each(|host| host.write("/usr/local/bin/line", LINE));
        site.iter().for_each(|host| _ = host.sh("chmod +x /usr/local/bin/line"));
        for version in ["1", "2"] {
            // Large enough to be resumed in its middle.
            let bulk = version.repeat(5 << 20);
            let files = [("version", version), ("bulk", &bulk), ("etc/site.tmpl", "{{ .SITE }}")];
            let base = format!(
                "FROM scratch\nLABEL sealos.io.type=patch\nCOPY . .\n\
                 CMD [\"line a-{version}\", \"line b-{version}\"]"
            );
            site.caulk.build(&format!("base:{version}"), &base, &files);
            let shop = "FROM scratch\nCOPY version .\nAPP web local://version\n\
                        APP db local://version\nLAUNCH [\"web\", \"db\"]";
            site.caulk.build(&format!("shop:{version}"), shop, &files[..1]);
        }
        Self { site }
    }

    pub(crate) fn command(&self, act: Act) -> String {
        match act {
            Act::Apply => self.apply(1),
            Act::Add => "add --nodes <host3>".to_owned(),
            Act::Upgrade => self.apply(2),
            Act::Uninstall => "uninstall shop base --yes".to_owned(),
        }
    }

    /// The same command, unless it would name an image that is gone.
    pub(crate) fn command_again(&self, act: Act) -> String {
        if act != Act::Uninstall {
            return self.command(act);
        }
        let status = self.site.run("status -o json").succeeds().json();
        let images = status["images"].as_array().expect("images").iter();
        match images.filter_map(|image| image["id"].as_str()).collect::<Vec<_>>().as_slice() {
            [] => "apply --yes".to_owned(),
            left => format!("uninstall {} --yes", left.join(" ")),
        }
    }

    pub(crate) fn start_again(&mut self) {
        self.site.run("reset --yes").succeeds();
    }

    fn apply(&self, version: u8) -> String {
        self.site.write(
            "site.yaml",
            &format!(
                "apiVersion: caulk/v1
kind: Cluster
metadata: {{name: default}}
spec:
  ssh: {{pk: <key>}}
  hosts: [{{ips: ['<host1>'], roles: [master]}}, {{ips: ['<host2>'], roles: [node]}}]
  env: [SITE=north]
  image: [base:{version}, shop:{version}]
  apps:
    - appName: web
      launch: {{cmds: [line web-{version}]}}
      delete: {{cmds: [line drop-web]}}
    - appName: db
      launch: {{cmds: [line db-{version}, line seed-{version}]}}
      delete: {{cmds: [line dump-db, line drop-db]}}"
            ),
        );
        "apply -f site.yaml".to_owned()
    }
}
