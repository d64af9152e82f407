//! A real plan for this machine, whose command is given a node's work.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;

use caulk_base::{Diagnostic, Diagnostics, Limits};
use caulk_image::Platform;
use caulk_kubeadm::services::HostFile;
use caulk_oci::{ImageConfig, Manifest, Store, media_type};
use caulk_plan::kubernetes::{Delivery, Login, NodeWork, Payload, RegistryAccess};
use caulk_spec::Program;
use tempfile::TempDir;

use crate::{Cluster, Context, Mode, Observer, Progress, Request, RunImage, RunRequest};

struct Operator {
    home: TempDir,
    context: Context,
    /// The output of hosts, and plans as JSON.
    shown: Mutex<String>,
}

impl Observer for Operator {
    fn notice(&self, _: &Diagnostic) {}

    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Output { bytes, .. } = progress {
            self.shown.lock().unwrap().push_str(&String::from_utf8_lossy(bytes));
        }
    }
}

impl Operator {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let caulk = home.path().join("caulk");
        std::fs::copy("/bin/sh", &caulk).unwrap();
        let context = Context {
            clusters: home.path().join("clusters"),
            store: Store::open(&home.path().join("images")).unwrap(),
            registries: Default::default(),
            limits: Limits::default(),
            caulk: Some(caulk),
            home: None,
            agent: None,
            local_env: vec![("PATH".to_owned(), "/usr/bin:/bin".to_owned())],
            is_kubeconfig_chosen: false,
            is_root: false,
            operator: String::new(),
            machine: String::new(),
        };
        Self { home, context, shown: Mutex::default() }
    }

    fn path(&self, name: &str) -> String {
        self.home.path().join(name).display().to_string()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, line: &str, work: &NodeWork) -> Result<(), Diagnostics> {
        let mut transaction = self.context.store.begin()?;
        let name = "app:1".parse()?;
        let mut config =
            ImageConfig { platform: (&Platform::native()).into(), ..Default::default() };
        config.config.cmd = vec![format!("cd {} && {line}", self.path(""))];
        let manifest =
            Manifest::new(transaction.put_json(media_type::CONFIG, &config)?, Vec::new());
        let image = transaction.put_json(media_type::MANIFEST, &manifest)?;
        transaction.set_name(&name, &image.digest);
        transaction.commit()?;

        let request =
            RunRequest { images: vec![RunImage { name, id: None }], ..Default::default() };
        let cluster = Cluster::lock(&self.context, &"edge".parse().unwrap())?;
        let mut proposal =
            crate::Proposal::new(cluster, Request::Run(Box::new(request)), Mode::Online, self)?;
        let tasks = proposal.plan.steps.iter_mut().flat_map(|step| &mut step.tasks);
        tasks.filter(|task| !task.lines.is_empty()).for_each(|task| task.node = work.clone());
        self.shown.lock().unwrap().push_str(&serde_json::to_string(&proposal.report()?).unwrap());
        proposal.execute(&crate::Stop::new().unwrap(), self)
    }
}

fn names_of_files_with(folder: &Path, text: &str) -> Vec<String> {
    let search = |entry: std::fs::DirEntry| match std::fs::read(entry.path()) {
        _ if entry.file_type().unwrap().is_dir() => names_of_files_with(&entry.path(), text),
        Ok(bytes) if String::from_utf8_lossy(&bytes).contains(text) => {
            vec![entry.file_name().into_string().unwrap()]
        }
        _ => Vec::new(),
    };
    std::fs::read_dir(folder).unwrap().flatten().flat_map(search).collect()
}

#[test]
fn the_binary_and_the_files_are_there_before_the_first_line() {
    let operator = Operator::new();
    let file = HostFile { path: operator.path("etc/new/a.json"), text: "{}\n".to_owned() };
    let delivery = Some(Delivery { folder: operator.path("node"), payload: Payload::Caulk });
    let work = NodeWork { delivery, files: vec![file.clone()], ..Default::default() };
    operator.run("node/pristine/caulk -c 'cat etc/new/a.json >seen'", &work).unwrap();
    assert_eq!(operator.read("seen"), file.text);
    assert_eq!(std::fs::metadata(&file.path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(operator.shown.lock().unwrap().contains(r#"a.json","diff":"@@ -0,0 +1,1 @@\n+{}\n""#));
}

#[test]
fn secrets_are_saved_before_a_line_gets_them_and_are_stored_nowhere_else() {
    let operator = Operator::new();
    let access = RegistryAccess {
        login: Some(Login { username: "ops".to_owned(), password: None }),
        serves_as: vec!["hub.example".to_owned()],
        ..Default::default()
    };
    let work = NodeWork { registry: Some(access), ..Default::default() };
    let line = "printenv CAULK_REGISTRY_PASSWORD >>passwords && printenv CAULK_REGISTRY_KEY >key \
                && grep -qFf passwords clusters/edge/credentials.yaml";
    (0..2).for_each(|_| operator.run(line, &work).unwrap());
    let passwords = operator.read("passwords");
    let key = operator.read("key");
    let (password, again) = passwords.trim().split_once('\n').unwrap();
    assert_eq!(password, again);
    let stored = |text| names_of_files_with(&operator.context.clusters, text);
    assert_eq!(stored(password), ["credentials.yaml"]);
    assert_eq!(stored(key.lines().nth(2).unwrap()), [""; 0]);
    assert!(!operator.shown.lock().unwrap().contains(password));
}

#[test]
fn the_diagnosis_follows_a_failure_alone_and_does_not_replace_it() {
    let operator = Operator::new();
    let diagnosis = Some(Program::Shell("echo the logs; exit 9".to_owned()));
    let work = NodeWork { diagnosis, ..Default::default() };
    operator.run("true", &work).unwrap();
    assert!(!operator.shown.lock().unwrap().contains("the logs"));
    let failure = operator.run("echo its own words; exit 3", &work).unwrap_err();
    assert!(failure.to_string().contains("exit status 3"), "{failure}");
    assert!(operator.shown.lock().unwrap().ends_with("its own words\nthe logs\n"));
}

#[test]
fn another_platform_needs_a_binary_from_a_bundle_or_beside_this_one() {
    let operator = Operator::new();
    let platform = "linux/riscv64".parse().unwrap();
    let program = [&b"\x7fELF\x02\x01"[..], &[0; 12], &[243, 0]].concat();
    let find = || operator.context.caulk_for(&platform);
    let beside = operator.path("caulk-linux-riscv64");
    assert!(find().unwrap_err().help.unwrap().contains(&beside));
    std::fs::copy("/bin/sh", &beside).unwrap();
    assert!(find().unwrap_err().message.contains("is not a program for linux/riscv64"));
    std::fs::write(&beside, &program).unwrap();
    assert_eq!(find().unwrap(), Path::new(&beside));

    let mut bundle = operator.context.store.begin().unwrap();
    std::io::Write::write_all(&mut bundle.binary(platform.clone()).unwrap(), &program).unwrap();
    assert!(bundle.preview().unwrap().binary(&platform).is_some());
    assert_eq!(find().unwrap(), Path::new(&beside));
    bundle.commit().unwrap();
    assert!(find().unwrap().starts_with(operator.path("images")));
}
