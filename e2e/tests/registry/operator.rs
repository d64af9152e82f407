//! What these tests do again and again.

use std::process::Command;

use caulk_e2e::{Caulk, Outcome, Registry, caulk_binary};
use caulk_image::{Digest, Platform};
use serde_json::Value;

pub(crate) const PASSWORD: &str = "pa:ss$w0rd";

pub(crate) trait Operator {
    /// Builds an image of one file that holds `content`, and gives its digest.
    fn image(&self, name: &str, flags: &str, content: &str) -> String;
    /// Builds the folder `src` as `app:1`, from these files.
    fn build_app(&self, flags: &str, files: &[(&str, &str)]) -> Outcome;
    /// Makes a bundle of `app:1`, and loads it on `site`.
    fn bundle_app_for(&self, site: &Caulk);
    /// As [`Caulk::run`], giving the one line that it prints.
    fn line(&self, words: &str) -> String;
    fn run_in(&self, env: &[(&str, &str)], words: &str) -> Outcome;
    /// Runs a shell line in the home folder.
    fn shell(&self, line: &str) -> Outcome;
    fn names(&self) -> String;
    fn debian_registry(&self) -> Registry;
    /// Writes `certs/ca.crt`, `hub.crt` with `hub.key`, and `users`, which lets `ops` in.
    fn make_certificates_and_users(&self);
    /// The digest of what skopeo finds under this name in a registry.
    fn digest_in_registry(&self, name: &str) -> String;
    fn manifest_in_registry(&self, name: &str) -> Value;
}

impl Operator for Caulk {
    fn image(&self, name: &str, flags: &str, content: &str) -> String {
        self.write("image/Kubefile", "FROM scratch\nCOPY data data\nCMD [\"cat data\"]");
        self.write("image/data", content);
        self.line(&format!("build -t {name} {flags} image"))
    }

    fn build_app(&self, flags: &str, files: &[(&str, &str)]) -> Outcome {
        files.iter().for_each(|(name, text)| _ = self.write(&format!("src/{name}"), text));
        self.run(&format!("build -t app:1 {flags} src"))
    }

    #[track_caller]
    fn bundle_app_for(&self, site: &Caulk) {
        let head = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: default}";
        self.write("Clusterfile", format!("{head}\nspec: {{image: [app:1]}}"));
        // Only the start of the binary is checked, and the real one is large.
        self.shell(&format!("head -c 64 {} >start", caulk_binary().display())).succeeds();
        let native = Platform::native();
        self.run(&format!("bundle create --binary {native}=start -o site.tar")).succeeds();
        site.run(&format!("load -i {}/site.tar", self.home().display())).succeeds();
    }

    #[track_caller]
    fn line(&self, words: &str) -> String {
        self.run(words).succeeds().stdout.trim().to_owned()
    }

    fn run_in(&self, env: &[(&str, &str)], words: &str) -> Outcome {
        Outcome::of(self.command(words).envs(env.iter().copied()))
    }

    fn shell(&self, line: &str) -> Outcome {
        let mut shell = Command::new("bash");
        shell.args(["-eo", "pipefail", "-c", line]).current_dir(self.home()).env_clear();
        let inherited = ["PATH", "DOCKER_HOST"].map(|name| Some((name, std::env::var_os(name)?)));
        Outcome::of(
            shell
                .envs(inherited.into_iter().flatten())
                .env("HOME", self.home())
                .env("XDG_RUNTIME_DIR", self.home()),
        )
    }

    fn names(&self) -> String {
        self.line("images -q")
    }

    fn debian_registry(&self) -> Registry {
        Registry::debian(&self.home().join("registry"))
    }

    fn make_certificates_and_users(&self) {
        self.shell(&format!(
            "mkdir certs
             new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
             $new -subj /CN=ca -keyout ca.key -out certs/ca.crt
             $new -subj /CN=hub -CA certs/ca.crt -CAkey ca.key -keyout hub.key -out hub.crt \
                 -addext subjectAltName=IP:127.0.0.1,DNS:hub.test -addext basicConstraints=CA:false
             htpasswd -Bbc users ops '{PASSWORD}'"
        ))
        .succeeds();
    }

    #[track_caller]
    fn digest_in_registry(&self, name: &str) -> String {
        Digest::of(raw_manifest(self, name).stdout.as_bytes()).to_string()
    }

    #[track_caller]
    fn manifest_in_registry(&self, name: &str) -> Value {
        raw_manifest(self, name).json()
    }
}

#[track_caller]
fn raw_manifest(caulk: &Caulk, name: &str) -> Outcome {
    caulk.shell(&format!("skopeo inspect --raw --tls-verify=false docker://{name}")).succeeds()
}

/// Debian's registry behind the certificate and the users of `make_certificates_and_users`.
pub(crate) fn guarded_registry(caulk: &Caulk) -> Registry {
    let file = |name: &str| caulk.home().join(name);
    caulk.make_certificates_and_users();
    Registry::debian_with(&file("registry"), |config| {
        config["http"]["tls"] =
            serde_json::json!({"certificate": file("hub.crt"), "key": file("hub.key")});
        config["auth"] = serde_json::json!({"htpasswd": {"realm": "test", "path": file("users")}});
    })
}

/// The other architecture of the two that the tests use.
pub(crate) fn foreign_platform() -> &'static str {
    if cfg!(target_arch = "aarch64") { "linux/amd64" } else { "linux/arm64" }
}

pub(crate) const BOTH_PLATFORMS: &str = "--platform linux/amd64,linux/arm64";
