//! `localize`.

use caulk_e2e::{WebServer, reply};

use crate::pair::{DEPLOYMENT, Pair, config_map, kustomize};
use crate::repository::Repository;

const SITE: &str = "# ours
resources:
- ../base
- REPOSITORY//app?ref=topic/work # pinned
- WEB/files/b.yaml
components: [../more]
configMapGenerator:
- {name: c, envs: [c.env], files: [key=./sub/../c.txt]}
patches: [{path: WEB/patch.yaml}]
patchesStrategicMerge: [small.yaml]
transformers: [plugin.yaml]
";

fn same_files(pair: &Pair, folder: &str) {
    let [ours, theirs] = pair.trees(folder).map(|tree| tree.into_keys().collect::<Vec<_>>());
    assert_eq!(ours, theirs);
}

#[test]
fn the_copy_has_the_files_of_kustomizes_and_needs_nothing_else() {
    let repository = Repository::new();
    let server = WebServer::start(|request| match request.target.as_str() {
        "/files/b.yaml" => reply(200, &[], config_map("b")),
        _ => reply(200, &[], config_map("b").replace("red", "blue")),
    });
    let site =
        SITE.replace("REPOSITORY", &repository.url()).replace("WEB", &format!("http://{server}"));
    let plugin =
        "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: late.yaml}";
    let pair = Pair::with(&[
        ("all/site/kustomization.yaml", &site),
        ("all/site/c.env", "A=1"),
        ("all/site/c.txt", "text"),
        ("all/site/unused.yaml", ""),
        ("all/site/small.yaml", &config_map("b").replace("colour", "size")),
        ("all/site/late.yaml", &config_map("b").replace("colour", "late")),
        ("all/site/plugin.yaml", plugin),
        ("all/base/Kustomization", "resources: [web.yaml]"),
        ("all/base/web.yaml", DEPLOYMENT),
        ("all/more/kustomization.yaml", "kind: Component\nnameSuffix: -x"),
    ]);
    let built = pair.agree("build all/site").prints("colour: blue");
    pair.both("localize all/site --no-verify").0.fails().says("outside the scope");
    assert!(!pair.ours.home().join("localized-site").exists());

    pair.both("localize all/site --scope all --no-verify").0.succeeds();
    same_files(&pair, "localized-site");
    pair.both("localize all/site --scope all").0.fails().says("already exists");
    pair.caulk("localize all/site copy --scope all").succeeds().says("builds the same");

    drop(repository);
    let requests = server.requests().len();
    kustomize(&pair.ours.home(), "build copy/site").succeeds().prints(&built.stdout);
    assert_eq!(server.requests().len(), requests);
    let copy = pair.read("copy/site/kustomization.yaml");
    let changed = copy.lines().zip(site.lines()).filter(|(new, old)| new != old);
    assert!(changed.count() == 3 && copy.contains("/topic/work/app # pinned"), "{copy}");
}

#[test]
fn a_remote_target_needs_a_ref_which_names_the_copy() {
    let (repository, pair) = (Repository::new(), Pair::with(&[]));
    pair.both(&format!("localize {}//app", repository.url())).0.fails().says("?ref=");
    pair.both(&format!("localize {}//app?ref=topic/work --no-verify", repository.url()))
        .0
        .succeeds();
    same_files(&pair, "localized-app-topic-work");
}

#[test]
fn charts_are_copied_whole() {
    let pair = Pair::with(&[
        ("kustomization.yaml", "helmCharts: [{name: web, valuesFile: own.yaml}]"),
        ("own.yaml", ""),
        ("charts/web/Chart.yaml", ""),
        ("charts/web/templates/a.yaml", ""),
    ]);
    pair.caulk("localize . copy").fails().says("--no-verify");
    pair.both("localize . copy --no-verify").0.succeeds();
    same_files(&pair, "copy");
}
