//! `create`.

use crate::pair::{DEPLOYMENT, Pair, config_map};

#[test]
fn it_writes_the_bytes_that_kustomize_writes() {
    let flags = [
        "create",
        "init --autodetect",
        "create --autodetect --recursive --resources web.yaml",
        "create --resources base,*.yaml --namespace shop --nameprefix 007 --namesuffix -b",
        "create --labels z:1,a:no --annotations note:\"a␣b\"",
        "create --resources none.yaml",
    ];
    for words in flags {
        let pair = Pair::with(&[
            ("web.yaml", DEPLOYMENT),
            ("a.yaml", &config_map("a")),
            ("notes.txt", "a: b"),
            ("more/b.json", r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}"#),
            ("base/kustomization.yml", "resources: [c.yaml]"),
            ("base/c.yaml", &config_map("c")),
        ]);
        pair.agree(words);
        let [ours, theirs] = pair.trees("");
        assert_eq!(ours, theirs, "{words}");
        pair.agree(words).fails();
    }
}
