//! Finding the names of container images.

use caulk_image::Reference;
use caulk_objects::images::Certainty::{self, Certain, Doubtful};
use caulk_objects::images::{Form, find, find_with_placeholders};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Places in which `@@` is certainly an image's name.
const CERTAIN: [&str; 16] = [
    "image: @@",
    "\u{feff}image: @@\r\nname: x\r\n",
    "containers:\n  - image: '@@'  # pinned",
    "- {name: x, image: @@, args: [x]}",
    r#"{"note":"a #1","image":"@@"}"#,
    "image: &web @@\nagain:\n  image: *web",
    "image: >-\n\n  @@\nname: x",
    "image:\n  \"@@\"",
    "sandbox_image: @@",
    "spec: {imageName: @@}",
    "env:\n- name: AGENT_IMAGE\n  value: @@",
    "env:\n- value: @@\n  name: RELATED_IMAGE_AGENT",
    "args:\n- --engine-image\n- \"@@\"",
    "args: [--agent-image=@@]",
    "volumes:\n- image:\n    reference: @@",
    "data:\n  pod.yaml: |\n    containers:\n    - image: @@",
];

/// Places in which only its shape makes `@@` a name, or in which the image may never run.
const DOUBTFUL: [&str; 8] = [
    "args:\n- --reloader=@@",
    "data:\n  provisioner: @@",
    "env:\n- name: KAFKA_IMAGES\n  value: |\n    # By version.\n    4.1=@@",
    "data:\n  a.toml: |\n    [plugins]\n    sandbox_image = \"@@\"",
    r#"config: "{\n  \"image\": \"@@\"\n}""#,
    "command: [sh, -c, 'run --image @@ --quiet']",
    "metadata:\n  annotations: {helm.sh/hook: test}\nspec:\n  containers:\n  - image: @@",
    "openAPIV3Schema:\n  properties:\n    image:\n      default: @@",
];

const NAME: &str = "quay.io/team/agent:v1.2";

fn found(text: &str) -> Vec<(String, Certainty)> {
    find(text).into_iter().map(|mention| (mention.name, mention.certainty)).collect()
}

fn places() -> impl Iterator<Item = (&'static str, Certainty)> {
    CERTAIN.map(|it| (it, Certain)).into_iter().chain(DOUBTFUL.map(|it| (it, Doubtful)))
}

#[test]
fn a_name_is_found_in_every_place() {
    for (place, certainty) in places() {
        assert_eq!(found(&place.replace("@@", NAME)), [(NAME.to_owned(), certainty)], "{place}");
    }
}

#[test]
fn what_only_looks_like_a_name_is_passed_over() {
    for text in [
        "# image: a/b:1",
        "name: x # image: a/b:1",
        "description: the image quay.io/a/b:1",
        "image:\n  properties:",
        "image:\n---",
        "image: {repository: a/b}",
        "image: null",
        "use_image: always",
        "imagePullPolicy: Always",
        "- my-image:1",
        "apiVersion: apps/v1",
        "url: https://example.org/a/b:1",
        "args: [--service=kube-system/dns:53, --listen=0.0.0.0:80, --upstream=db.example:5432]",
        "taint: node-role.kubernetes.io/master:NoSchedule",
        "labels: {image: 'a/b:1'}",
        "kind: Secret\nstringData: {login: ops/db:hunter2}",
        "password: ops/db:hunter2",
        "data:\n  a.py: |\n    def run(\n        image: str\n    ):",
        "data:\n  a.js: |\n    return {\n      image: chosen,\n    }",
    ] {
        assert_eq!(find_with_placeholders(text), (Vec::new(), Vec::new()), "{text}");
    }
}

#[test]
fn a_stand_in_is_never_certain() {
    for value in ["auto", "{{ .Values.repository }}/b:1", "${IMAGE}", "ko://a.example/cmd/b"] {
        let text = format!("containers:\n- image: {value}");
        let (mentions, placeholders) = find_with_placeholders(&text);
        assert_eq!(mentions, [], "{value}");
        assert_eq!(Vec::from_iter(placeholders.iter().map(|it| (it.text, it.line))), [(value, 2)]);
    }
    for value in ["controller:latest", "placeholder", "quay.io/a/b:VERSION"] {
        let text = format!("containers:\n- image: {value}");
        assert_eq!(found(&text), [(value.to_owned(), Doubtful)]);
    }
}

#[test]
fn a_name_in_pieces_is_put_together() {
    for (text, registry) in [
        ("image: {repository: quay.io/team/agent, tag: v1.2}", None),
        ("image:\n  registry: quay.io\n  repository: team/agent\n  tag: 'v1.2'", Some("quay.io")),
        ("agent: {repository: quay.io/team, image: agent, version: v1.2}", Some("quay.io/team")),
        ("hub: quay.io/team\ntag: v1.2\nagent:\n  image: agent", Some("quay.io/team")),
    ] {
        let [mention] = &find(text)[..] else { panic!("not one name in {text}") };
        let Form::Pieces { registry: span } = &mention.form else { panic!("whole: {text}") };
        assert_eq!((&*mention.name, span.clone().map(|span| &text[span])), (NAME, registry));
    }
}

#[test]
fn deep_nesting_and_long_lines_are_read() {
    for piece in ["[", "{a: ", "- ", "a: \"\\\"", "a=b,", "{{"] {
        let text = format!("{}\n---\nimage: {NAME}", piece.repeat(20_000));
        assert_eq!(found(&text), [(NAME.to_owned(), Certain)], "{piece}");
    }
}

const NOISE: &str =
    "(image|containers|tag|a\\.b/c:1|: |- |\n  |[:\"' {}\\[\\],#&*!|>=é\\\\\r\n-]){0,40}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn mentions_are_valid_names_at_their_own_spans_and_in_order(text in NOISE) {
        let mut end = 0;
        for mention in find(&text) {
            prop_assert!(mention.span.start >= end && mention.name.parse::<Reference>().is_ok());
            prop_assert_eq!(mention.text, &text[mention.span.clone()]);
            prop_assert_eq!(mention.line, text[..mention.span.start].split('\n').count());
            end = mention.span.end;
        }
    }

    #[test]
    fn no_text_hides_a_name_in_a_later_document(
        noise in NOISE,
        (place, certainty) in proptest::sample::select(Vec::from_iter(places().skip(2))),
        name in "[a-z]{1,5}\\.example(:5000)?(/[a-z][a-z0-9]{1,5}){1,3}(:v[0-9]\\.[0-9]|@sha256:[0-9a-f]{64})",
    ) {
        let text = format!("{noise}\n---\n{}", place.replace("@@", &name));
        prop_assert_eq!(found(&text).pop(), Some((name, certainty)));
    }
}
