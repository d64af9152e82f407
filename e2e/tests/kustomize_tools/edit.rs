//! `edit add`, `set` and `remove`: the same meaning as kustomize's, in fewer changed lines.

use std::env;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use caulk_base::{Limits, Source};
use serde_json::Value;

use crate::pair::{DEPLOYMENT, Pair, config_map};

const FILE: &str = "kustomization.yaml";

/// In `{a|b}`, one is picked.
const EDITS: &[&str] = &[
    "add resource {a.yaml|web.yaml|base|[ab].yaml|none.yaml|--no-verify␣x}",
    "add resource --no-verify {none.yaml|b*}",
    "add base {base|base,more|none}",
    "add {component|transformer|generator} {more|b.yaml|none}",
    "add {label|annotation} {a:1|b:\"x␣y\"|c|:d} {e:f:g|--force}",
    "add label --without-selector {a:1|b:no} {--include-templates|-f|c:}",
    "add patch {--path=a.yaml|--patch=-␣op:␣x|--kind=Pod} {--name=web|--label-selector=a=b|--group=}",
    "add buildmetadata {originAnnotations|managedByLabel,transformerAnnotations|x}",
    "add {configmap|secret} {one|two} --from-literal={A=1|B=x,y|C} {--namespace=n1|--disableNameSuffixHash|--namespace=default}",
    "add {configmap|secret} {one|two} {--from-file=a.yaml|--from-file=k=b.yaml,w*|--from-env-file=a.env|--from-file=none}",
    "add configmap two --from-literal=D=1 --behavior={merge|replace|x}",
    "set {namespace|nameprefix|namesuffix} {a|1.10|no|x:␣y}",
    "set image {web|db|z:5000/a}{:1.10|=new|=*:2|=new:*|@sha256:0|=*:*@*|}",
    "set replicas {web|db}={0|3|x}",
    "set {label|annotation} {a:2|b:|x.test/c:d}",
    "set buildmetadata {managedByLabel|originAnnotations,managedByLabel}",
    "set {configmap|secret} {one|two} {--from-literal=A=2|--new-namespace=n1|--namespace=n1}",
    "remove {resource|transformer|component} {a.yaml|*.yaml|base|more}",
    "remove {label|annotation} {a|a,b} {-i|--ignore-non-existence=false}",
    "remove patch --path=a.yaml {--name=web|--group=}",
    "remove buildmetadata {managedByLabel|x}",
    "remove {configmap|secret} {one|one,two} {--namespace=n1|--namespace=default}",
];

const STARTS: [&str; 3] = [
    "# top\nresources:\n  # first\n  - web.yaml # beside\n\nimages:\n  - name: web\n    newTag: v1\n# end\n",
    "# top\r\nresources: [web.yaml]\r\ncommonLabels: {a: b}\r\nconfigMapGenerator:\r\n- {name: one, literals: [A=0]}\r\n# end",
    "# top\nkind: Kustomization\nsecretGenerator:\n- env: a.env\n  name: one\nNamespace: old\n# end\n",
];

fn with(kustomization: &str) -> Pair {
    Pair::with(&[
        (FILE, kustomization),
        ("web.yaml", DEPLOYMENT),
        ("a.yaml", &config_map("a")),
        ("b.yaml", &config_map("b")),
        ("a.env", "E=1"),
        ("base/kustomization.yaml", "resources: []"),
        ("more/kustomization.yaml", "kind: Component\nresources: []"),
    ])
}

fn pick(random: &mut fastrand::Rng, pattern: &str) -> String {
    let pieces = pattern.split(['{', '}']).enumerate().map(|(index, piece)| match index % 2 {
        0 => piece,
        _ => random.choice(piece.split('|').collect::<Vec<_>>()).unwrap_or_default(),
    });
    pieces.collect()
}

/// A file's data, less what kustomize adds or shuffles whenever it writes one.
fn meaning(text: &str) -> Value {
    let source = Source::decode(FILE, text.replace("Namespace:", "namespace:").as_bytes());
    let tree = caulk_yaml::parse(&source.expect("text"), &Limits::default()).expect("YAML");
    let mut value = serde_json::to_value(&tree[0]).expect("YAML that JSON can hold");
    let fields = value.as_object_mut().expect("a mapping");
    fields.retain(|field, _| field != "apiVersion" && field != "kind");
    let generators = fields.iter_mut().filter(|(field, _)| field.ends_with("Generator"));
    for generator in generators.flat_map(|(_, list)| list.as_array_mut()).flatten() {
        let literals = generator.get_mut("literals").and_then(Value::as_array_mut);
        literals.into_iter().for_each(|literals| literals.sort_by_key(Value::to_string));
    }
    value
}

#[test]
fn any_run_of_edits_means_what_it_means_in_kustomize() {
    let seed = env::var("CAULK_E2E_SEED").map_or(1, |it| it.parse().expect("a numeric seed"));
    let (mut random, mut changes) = (fastrand::Rng::with_seed(seed), 0);
    for start in STARTS.iter().cycle().take(6) {
        let pair = with(start);
        // kustomize turns `env` into `envs` only when it has something else to write.
        pair.both("edit set nameprefix p-");
        for _ in 0..40 {
            let pattern = EDITS[random.usize(..EDITS.len())];
            let words = format!("edit {}", pick(&mut random, pattern));
            let before = pair.read(FILE);
            pair.both(&words);
            let [ours, theirs] =
                pair.trees("").map(|mut tree| tree.remove(FILE).unwrap_or_default());
            assert_eq!(meaning(&ours), meaning(&theirs), "{words}\n{before}\n{ours}\n{theirs}");
            assert!(
                ours.starts_with("# top") && ours.trim_end().ends_with("# end"),
                "{words}\n{ours}"
            );
            assert!(
                ours.matches("\r\n").count() == ours.matches('\n').count() || !start.contains('\r')
            );
            pair.caulk(&words);
            assert_eq!(pair.read(FILE), ours, "a second {words}");
            changes += usize::from(ours != before);
        }
    }
    assert!(changes > 60, "only {changes} edits changed anything");
}

#[test]
fn after_an_edit_both_tools_build_the_same() {
    let cases = [
        ("images: [{name: web, newName: new}, {name: new, newTag: '7'}]", "set image other:3"),
        ("images:\n- {name: web, newName: db}\n- {name: a, newTag: x}", "set image db:3"),
        ("images: [{name: 'web:1', newName: x}, {name: web, newTag: '2'}]", "set image db:3"),
        ("images: [{name: web, newTag: a}, {name: web, newTag: b}]", "set image db:3"),
        ("images: [{name: x, newTag: a}]\nimageTags: [{name: web, newName: x}]", "set image db:3"),
        ("replicas: [{name: web, count: 1}, {name: web, count: 2}]", "set replicas web=3"),
        ("images:\n- {name: a, newTag: &t v1}\n- {name: web, newTag: *t}", "set image a:v2"),
        ("images:\n- &i {name: a, newTag: v1}\n- <<: *i\n  name: web", "set image a:v2"),
        ("commonLabels: &l {a: b}\ncommonAnnotations: *l", "remove label a"),
        ("namespace: &n one\nnamePrefix: *n", "set namespace two"),
        ("bases: [filled]", "add resource a.yaml"),
    ];
    for (fields, words) in cases {
        let pair = with(&format!("resources: [web.yaml] # kept\n{fields}\n"));
        pair.write("filled/kustomization.yaml", "configMapGenerator: [{name: c}]");
        pair.both(&format!("edit {words}")).0.succeeds();
        pair.agree("build --reorder none").succeeds();
        assert!(pair.read(FILE).contains("# kept"), "{}", pair.read(FILE));
    }
}

#[test]
fn only_the_lines_that_need_it_change() {
    let images = "resources:\n  # the app\n  - web.yaml\nimages:\n  - name: web\n    newTag: v1 # bot: pin\n";
    let block = "configMapGenerator:\n- name: c\n  literals:\n  - |\n    conf=a\n    # inside\n    b\nnamespace: n1\n";
    let cases = [
        (images, "set image web:v2", ("v1", "v2")),
        (images, "add resource a.yaml", ("  - web.yaml\n", "  - web.yaml\n  - a.yaml\n")),
        (images, "set image db:16", ("images:\n", "images:\n  - name: db\n    newTag: \"16\"\n")),
        ("images:\n- name: web\n- name: db\n  newTag: v1\n", "set image db:v2", ("v1", "v2")),
        (images, "remove resource none.yaml", ("", "")),
        (block, "set namespace n2", ("n1", "n2")),
        (block, "add configmap c --from-literal=k=v", ("    b\n", "    b\n  - k=v\n")),
    ];
    for (before, words, (old, new)) in cases {
        let pair = with(before);
        pair.caulk(&format!("edit {words}")).succeeds();
        assert_eq!(pair.read(FILE), before.replace(old, new), "{words}");
    }
}

#[test]
fn any_edit_writes_env_as_the_last_of_envs() {
    let before = "configMapGenerator:\n- name: c\n  env: a.env\n  envs: [b.env]\n- env: a.env # kept\n  name: d\n";
    let after = "configMapGenerator:\n- name: c\n  envs: [b.env, a.env]\n- envs:\n  - a.env # kept\n  name: d\n";
    for words in ["edit fix", "edit set namespace n1", "edit remove resource none"] {
        let pair = with(before);
        pair.write("b.env", "B=2");
        pair.caulk(words).succeeds();
        assert!(pair.read(FILE).contains(after), "{words}: {}", pair.read(FILE));
    }
}

#[test]
fn a_file_that_cannot_be_edited_is_left_as_it_is() {
    let cases = [("# top\rnamespace: a\r", "lone CR"), ("namespace: a\nimage: []\n", "`images`")];
    for (text, words) in cases {
        let pair = with(text);
        pair.caulk("edit set namespace b").fails().says(words);
        assert_eq!(pair.read(FILE), text);
    }
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let pair = Pair::with(&[("real.yaml", "namespace: a\n")]);
    let [real, link] = ["real.yaml", FILE].map(|name| pair.ours.home().join(name));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).expect("a mode");
    symlink("real.yaml", &link).expect("a link");
    pair.caulk("edit set namespace b").succeeds();
    assert!(link.is_symlink() && pair.read("real.yaml") == "namespace: b\n");
    assert_eq!(real.metadata().expect("the file").permissions().mode() & 0o777, 0o600);
}
