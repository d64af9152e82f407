use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use caulk_base::{Diagnostic, Source, Span};
use proptest::prelude::*;

use super::*;

const KEY: &str = "-----BEGIN EC PRIVATE KEY-----
hushAQEEIBl0b3Jub3RhcmVhbGtleWJ1dGFzbG9uZ2Fzb25lb0FvR0NDcUdTTTQ5
hush==
-----END EC PRIVATE KEY-----
";

fn mask(values: &[&str]) -> Mask {
    let mask = Mask::default();
    values.iter().for_each(|value| mask.add(value));
    mask
}

fn wrap(text: &str, width: usize) -> String {
    let lines = text.as_bytes().chunks(width).map(String::from_utf8_lossy);
    lines.collect::<Vec<_>>().join("\n")
}

fn streamed(mask: &Mask, text: &str, piece: usize) -> String {
    let mut stream = mask.stream();
    let mut shown: Vec<u8> = text.as_bytes().chunks(piece).flat_map(|it| stream.push(it)).collect();
    shown.extend(stream.finish());
    String::from_utf8(shown).unwrap()
}

/// The ways in which programs write a text inside another.
const WRITERS: [fn(&str) -> String; 12] = [
    |text| serde_json::Value::from(text).to_string(),
    |text| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    |text| text.bytes().map(|byte| format!("\\{byte:03o}")).collect(),
    |text| format!("'{}'", text.replace('\'', "''")),
    |text| format!("\"{}\"", text.replace('"', "\"\"")),
    caulk_base::shell::quote,
    |text| format!("'{}'", text.replace('\'', r#"'"'"'"#)),
    |text| text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&#34;"),
    caulk_fetch::percent_encode,
    |text| caulk_fetch::percent_encode(text).replace("%20", "+"),
    |text| BASE64_STANDARD.encode(format!("operator:{text}")),
    |text| BASE64_URL_SAFE_NO_PAD.encode(format!("{text} and more")),
];

#[test]
fn a_value_is_hidden_in_each_form() {
    let mask = mask(&["it's \"hush\"", "first line\n  second line", "no"]);
    let text = r#"'it''s "hush"' <it's \"hush\"> aXQncyAiaHVzaCI= no second line"#;
    assert_eq!(mask.hide(text), "'********' <********> ******** no ********");
    assert_eq!(mask.hide("a: NF2CO4ZAEJUHK43IEI======"), "a: ********");
    assert_eq!(mask.hide("IT'S \"HUSH\""), "********");
    assert_eq!(mask.hide("a: first\n   line\nb: 1"), "a: ********\n   ********\nb: 1");
}

#[test]
fn the_key_after_a_long_encoded_value_stays() {
    let text = format!("a: {}\nb: 1", BASE64_STANDARD.encode("hush".repeat(21)));
    assert_eq!(mask(&["hush"]).hide(&text), "a: ********\nb: 1");
}

#[test]
fn values_that_overlap_leave_nothing_of_either() {
    assert_eq!(mask(&["abcdef", "defghi", "bcde"]).hide("<abcdefghi>"), "<********>");
}

#[test]
fn a_long_value_is_hidden_to_its_last_byte() {
    let value: String = (0..700).map(|number| format!("é{number}")).collect();
    assert_eq!(mask(&[&value]).hide(&format!("<{value}>")), "<********>");
}

#[test]
fn private_keys_are_hidden_by_their_shape() {
    let logged: String = KEY.lines().map(|line| format!("12:00 said the pod {line}\n")).collect();
    let encoded = BASE64_STANDARD.encode(KEY);
    let forms = [KEY.into(), logged, WRITERS[0](KEY), KEY.replace('\n', " "), wrap(&encoded, 76)];
    for form in forms.into_iter().chain([encoded, "AGE-SECRET-KEY-1HUSHHUSH".into()]) {
        assert_eq!(credential_in(form.as_bytes()), Some(Credential::PrivateKey), "{form}");
        let shown = streamed(&Mask::default(), &format!("before\n{form}\n. after\n"), 7);
        let left = shown.replace("12:00 said the pod", "").replace(['*', '"', '\n', ' '], "");
        assert_eq!(left.replace("\\n", ""), "before.after", "{shown}");
    }
}

#[test]
fn a_message_that_quotes_a_keys_marker_hides_no_more_than_that() {
    let text = "want -----BEGIN PRIVATE KEY-----\nthe file has none\nx\n";
    assert_eq!(streamed(&Mask::default(), text, 5), "want ********\nthe file has none\nx\n");
}

#[test]
fn a_urls_password_is_hidden_and_nothing_else_of_a_url() {
    for password in ["hush", "hu/sh", "hu@sh", "hu\"sh", "1234", "$hush", "hu:sh"] {
        let text = format!("'redis://me:{password}@db:1/a@b'");
        assert_eq!(Mask::default().hide(&text), "'redis://me:********@db:1/a@b'");
    }
    let plain = [
        "https://hub:5000/app@v1",
        "docker://nginx:1@sha256:ab",
        r#"{"a":"http://h:80","b":"me@h"}"#,
        "ssh://git@host:22/a",
        "http://[::1]:80/a@b",
        "db://me:$(PASSWORD)@db",
        "-----BEGIN CERTIFICATE-----",
    ];
    assert_eq!(plain.map(|text| credential_in(text.as_bytes())), [None; 7]);
}

#[test]
fn a_name_makes_a_credential_only_if_it_names_the_secret_itself() {
    for name in ["DB_PASSWORD", "apiToken", "LICENCE_KEY", "APIKEY", "dbpass2", "pkData"] {
        assert_eq!(credential_of(name, "hush"), Some(Credential::Named), "{name}");
    }
    for name in ["KEYCLOAK_HOST", "TOKEN_FILE", "secretName", "PASSTHROUGH"] {
        assert_eq!(credential_of(name, "hush"), None, "{name}");
    }
    assert_eq!(credential_of("USE_TOKEN", "true"), None);
}

#[test]
fn a_stream_with_no_line_end_is_passed_on_and_still_hidden_where_it_is_cut() {
    let mask = mask(&["hush-hush"]);
    let mut stream = mask.stream_of_values();
    // The stream is cut 64 KiB before the first MiB ends, which is inside the value.
    let before = ".".repeat((15 << 16) - 4);
    let text = format!("{before}hush-hush{}", ".".repeat(1 << 16));
    let first = stream.push(text.as_bytes());
    assert!(first.starts_with(before.as_bytes()));
    let all = String::from_utf8([first, stream.finish()].concat()).unwrap();
    assert_eq!(all.replace('.', ""), HIDDEN.repeat(2));
}

#[test]
fn an_error_quotes_no_text_that_holds_a_value() {
    let source = Source::new("values.yaml", "a: 1\nb: hush\n");
    let error = Diagnostic::error("hush is wrong").at(&Span::new(&source, 0..1));
    let shown = mask(&["hush"]).diagnostic(error);
    assert!(shown.labels.is_empty());
    assert!(shown.message.starts_with("values.yaml:1") && !shown.message.contains("hush"));
}

fn document(name: &str, text: &str) -> String {
    mask(&["from-the-env"]).document(name, text).join("\n")
}

#[test]
fn a_documents_secrets_are_hidden_however_they_are_written() {
    let texts = [
        "password: hush",
        "  \"dbPassword\": \"hush\",",
        "export DB_PASSWORD=hush",
        "auth: {user: a, token: hush}",
        "tls.key: |\n  hush\n\n  hush: hush\nnext: 1",
        "pkData: |\n  hush",
        "tokens:\n- hush\n- hush",
        "env:\n- name: DB_PASSWORD\n  value: hush",
        "env: [{name: DB_PASSWORD, value: hush}]",
        "data:\n  a: hush\n  b: |\n    hush: hush\nkind: Secret",
        "{\"kind\": \"Secret\", \"stringData\": {\"a\": \"hush\"}}",
        "-----BEGIN RSA PRIVATE KEY-----\nhush\n-----END RSA PRIVATE KEY-----",
        "url: postgres://app:hush@db/app",
    ];
    for text in texts {
        assert!(!document("a.yaml", text).contains("hush"), "{text}");
    }
    assert_eq!(document("a.conf", "x from-the-env ZnJvbS10aGUtZW52"), "x ******** ********");
    assert_eq!(document("password.txt", "hush"), "********");
}

#[test]
fn the_rest_of_a_document_stays_readable() {
    let text = "kind: Secret\nmetadata:\n  name: db\ndata:\n  user: x\n---\nkind: ConfigMap\ndata:\n  user: y";
    assert_eq!(document("secret.yaml", text), text.replace("user: x", "user: ********"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        cases: 256,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_value_survives(values in prop::collection::vec("[abé]{4,6}", 1..4), text in "[abé ]{0,40}") {
        let values: Vec<&str> = values.iter().map(String::as_str).collect();
        let text = text + &values.concat();
        let shown = mask(&values).hide(&text);
        prop_assert!(values.iter().all(|value| !shown.contains(value)));
    }

    /// What is shown must be the same for any secret, so none of it can have been left.
    #[test]
    fn nothing_is_left_of_a_value_that_was_written_and_written_again(
        value in r#"[a-z]{2}[a-z"'\\&<%+$ é😀]{2,12}[a-z]"#,
        writers in prop::collection::vec(0..WRITERS.len(), 0..3),
        piece in 1..40_usize,
    ) {
        let write = |text: &str| writers.iter().fold(text.to_owned(), |it, at| WRITERS[*at](&it));
        let shown = |value: &str| streamed(&mask(&[value]), &format!("a: {}\nb", write(value)), piece);
        prop_assert_eq!(shown(&value), shown("plain"));
    }

    #[test]
    fn a_value_is_hidden_at_any_place_of_wrapped_base64_or_hex(before in 0..200_usize) {
        let bytes = [vec![0xff; before], b"hush-hush-hush".into(), vec![0xff; 9]].concat();
        for text in [wrap(&BASE64_STANDARD.encode(&bytes), 76), wrap(&hex::encode(&bytes), 60)] {
            let shown = streamed(&mask(&["hush-hush-hush"]), &text, 16);
            prop_assert_eq!(shown.replace(['*', '\n'], ""), "");
        }
    }

    #[test]
    fn any_text_keeps_its_lines_and_has_an_excerpt(
        parts in prop::collection::vec(prop::sample::select(vec![
            "hush", "\\", "\\u00", "\\n", "%", "%4", "&#", ";", "'", "\"", "\n", "\r", " ", "é", "://", ":",
            "@", "pass", "=", "-----BEGIN PRIVATE KEY-----", "-----END ", "aHVzaGh1c2ho",
        ]), 0..24),
        at in 0..80_usize,
    ) {
        let text = parts.concat();
        let mask = mask(&["hush", "hush hush"]);
        prop_assert_eq!(mask.document("a", &text).len(), text.lines().count());
        prop_assert!(!streamed(&mask, &text, 3).contains("hush"));
        let (line, marked) = mask.excerpt(&Span::new(&Source::new("a", text), at..at + 3));
        prop_assert!(line.get(marked).is_some() && !line.contains("hush"));
    }
}
