//! What helm cannot judge: sealos' functions, the options, and functions that a caller adds.

use caulk_base::Source;
use caulk_template::{Context, Options, Text, Value, render_bytes};
use jiff::tz::TimeZone;

use crate::{attempt, failure, text};

#[test]
fn addresses_are_counted_from_the_start_of_their_network() {
    assert_eq!(
        text(r#"{{ ipAt "10.96.1.7/22" 10 }} {{ ipAt "10.96.0.0/22" 1023 }}"#),
        "10.96.0.10 10.96.3.255"
    );
    assert_eq!(text(r#"{{ ipAt "fd00::/112" 256 }} {{ ipAt "::/0" 1 }}"#), "fd00::100 ::1");
    assert_eq!(
        text(r#"{{ with ipNet "10.96.1.7/22" }}{{ . }} {{ .IP }} {{ .Mask }}{{ end }}"#),
        "10.96.0.0/22 10.96.0.0 fffffc00"
    );
    assert!(failure(r#"{{ ipAt "10.96.0.0/22" 1024 }}"#).contains("has no address number 1024"));
    assert!(failure(r#"{{ ipNet "10.96.0.0/33" }}"#).contains("is not a network"));
    assert_eq!(text(r#"{{ getHostByName "127.0.0.1" }}"#), "127.0.0.1");
}

#[test]
fn a_string_can_be_sliced() {
    assert_eq!(text("{{ slice .name 1 }} {{ slice .name 0 1 }}"), "eb w");
}

#[test]
fn the_environment_is_only_what_the_caller_gives() {
    let env =
        [("A", "old"), ("A", "$B"), ("B", "b")].map(|(key, value)| (key.into(), value.into()));
    let options = Options { env: env.into(), ..Options::default() };
    let template = r#"{{ env "A" }}|{{ env "PATH" }}|{{ expandenv "$A-${B}x $Bx ${} $ $1 ${B" }}"#;
    assert_eq!(attempt(template, &options).unwrap(), "$B||$B-bx   $  B");
}

#[test]
fn the_clock_and_its_zone_are_the_callers() {
    let options = Options {
        now: Some("2024-07-01T22:30:00Z".parse().unwrap()),
        time_zone: Some(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()),
        ..Options::default()
    };
    let template = r#"{{ now }}|{{ dateInZone "15:04" now "UTC" }}|{{ toDate "2006-01-02" "2024-07-01" | ago }}"#;
    assert_eq!(
        attempt(template, &options).unwrap(),
        "2024-07-02 00:30:00 +0200 CEST|22:30|24h30m0s"
    );
}

#[test]
fn only_a_seed_makes_random_results_repeat() {
    let template =
        r#"{{ randAlphaNum 20 }} {{ randAlphaNum 20 }} {{ uuidv4 }} {{ encryptAES "k" "t" }}"#;
    let with = |seed| attempt(template, &Options { seed, ..Options::default() }).unwrap();
    let seeded = with(Some([1; 32]));
    assert_eq!(seeded, with(Some([1; 32])));
    assert_ne!(seeded[..20], seeded[21..41]);
    assert_ne!(seeded, with(Some([2; 32])));
    assert_ne!(with(None), with(None));
}

#[test]
fn added_functions_can_render_templates_within_the_limits() {
    let mut options = Options::default();
    options.functions.add("upper", |_: Text| "replaced");
    options.functions.add("include", |context: &mut Context<'_>, name: String, data: Value| {
        context.include(&name, &data)
    });
    options.functions.add("tpl", |context: &mut Context<'_>, text: String, data: Value| {
        context.render(&Source::new("inner", text), &data)
    });
    let template =
        r#"{{ define "a" }}{{ upper . }}{{ end }}{{ tpl `{{ include "a" . }}` "x" | len }}"#;
    assert_eq!(attempt(template, &options).unwrap(), "8");
    let endless = attempt("{{ $t := `{{ tpl . . }}` }}{{ tpl $t $t }}", &options).unwrap_err();
    assert!(endless.to_string().contains("CAULK_MAX_TEMPLATE_DEPTH"), "{endless}");
}

#[test]
fn bytes_that_are_not_text_are_refused_rather_than_changed() {
    let template = r#"{{ b64dec "/w==" }}"#;
    assert!(failure(template).contains("t.tmpl renders to bytes that are not UTF-8"));
    let bytes = render_bytes(&Source::new("t", template), &Value::Nil, &Options::default());
    assert_eq!(bytes.unwrap(), [0xff]);
}
