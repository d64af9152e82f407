//! Plans and errors show no secret, in whatever form a template or a parser has it.

use caulk_e2e::Caulk;

use crate::desk::{desk, refusal};

const KEY: &str =
    "-----BEGIN PRIVATE KEY-----\nhushMC4CAQAwBQYDK2VwBCIEIO\n-----END PRIVATE KEY-----";

/// An operator whose image has one template, and whose Clusterfile has this env.
fn with_template(env: &str, template: &str) -> Caulk {
    let top = format!("<head>\nspec:\n  image: ['app:1']\n  env: {env}");
    let caulk = desk(&[("Clusterfile", &top)]);
    build(&caulk, template);
    caulk
}

fn build(caulk: &Caulk, template: &str) {
    caulk.build("app:1", "FROM scratch\nCOPY etc etc\nCMD [\"true\"]", &[("etc/a.tmpl", template)]);
}

#[test]
fn a_plan_hides_what_a_template_has_quoted_or_encoded() {
    let pipelines = [
        "quote",
        "squote",
        "toJson",
        "toYaml",
        "toJson | toJson",
        "urlquery",
        "html",
        "js",
        "upper",
        "regexQuoteMeta",
        "b64enc",
        "b32enc",
        "b64enc | b64enc",
        r#"printf "%x""#,
        r#"printf "me:%s" | b64enc"#,
        r#"printf "user:%s@db" | b64enc | urlquery"#,
        r#"dict "auth" | toJson | b64enc"#,
        r#"replace "'" "'\\''""#,
        "nindent 4",
    ];
    let lines = |name| pipelines.map(|it| format!("a: {{{{ .{name} | {it} }}}}\n")).concat();
    let template = lines("DB_PASSWORD") + &lines("R") + "end: {{ .REGION }}\n";
    let caulk = with_template("[REGION=north, R=ref+file://r]", &template);
    let long = format!("hush <&> {}'é\"\\\nhush: again", "hush ".repeat(20));
    caulk.write("r", &long);
    let password = r#"DB_PASSWORD=hush"a'b&c d\hush"#;
    let plan = caulk.run_with("plan -v -e", &[password]).succeeds().prints("+end: north");
    let added = plan.stdout.lines().filter_map(|line| line.trim_start().strip_prefix('+'));
    let left: String = added.map(|line| line.replace(r"\n", "").replace(r"\u000A", "")).collect();
    let left = left.replace("a:", "").replace("%0A", "").replace("%3D", "");
    assert_eq!(left.replace(|c: char| !c.is_alphanumeric(), ""), "endnorth", "{}", plan.stdout);
    caulk.run_with("plan -o json -e", &[password]).succeeds().never_says("hush");
}

#[test]
fn a_plan_hides_what_a_template_has_taken_from_a_secret() {
    let template = r#"a: {{ (fromJson .J).word }} here
        b: {{ b64dec .B }}
        c: {{ splitList ":" .LOGIN_TOKEN | last | title }}
        d: {{ trunc 6 .LOGIN_TOKEN }}
        e: {{ .REGION }}"#;
    let env = "[REGION=north, J=ref+file://j, B=ref+file://b, 'LOGIN_TOKEN=hush-me:hush-3']";
    let caulk = with_template(env, template);
    caulk.write("j", r#"{"word": "hush-1"}"#);
    caulk.write("b", "aHVzaC0y");
    caulk.run("plan -v").succeeds().never_says("ush").prints("a: ******** here").prints("e: north");
}

#[test]
fn keys_and_passwords_in_urls_are_known_by_their_shape() {
    let env = format!("[{:?}, 'DB=postgres://me:hush/1@db/x']", format!("TLS={KEY}"));
    let template = "a: {{ toJson .TLS }}\nb: {{ b64enc .TLS }}\nc: {{ urlquery .DB }}\n";
    let caulk = with_template(&env, template);
    let in_base64 = "LS0tLS1CRUdJT";
    for look in ["plan -v", "plan -o json", "config -f Clusterfile --explain spec.env"] {
        caulk
            .run(look)
            .succeeds()
            .prints("me:********@db")
            .never_says("hush")
            .never_says(in_base64);
    }
}

#[test]
fn a_diff_hides_a_value_of_an_earlier_run_that_is_no_longer_known() {
    let caulk = with_template("[]", "size: 1\nword {{ .PASSWORD }}\n");
    caulk.run("apply --once PASSWORD=hush-once").succeeds();
    build(&caulk, "size: 2\n");
    caulk.run("plan").succeeds().prints("-size: 1").never_says("hush");
}

#[test]
fn an_error_on_or_beside_a_password_quotes_none_of_it() {
    let indented_key = KEY.replace('\n', "\n      ");
    let specs = [
        "  ssh:\n    passwd: *hush".to_owned(),
        "  ssh:\n    passwd: !hush word".to_owned(),
        "  ssh:\n    passwd: \"hush\\qhush\"".to_owned(),
        "  ssh:\n    passwd:\n      hush: hush: hush".to_owned(),
        "  ssh:\n    user: me\n    passwd hush\n    port: 22".to_owned(),
        "  ssh: {prot: 22, pkPasswd: hush}".to_owned(),
        "  env: [API_KEY=hush, ]]".to_owned(),
        "  env: [DB_PWD=hush, 'no value']".to_owned(),
        "  env: ['DB=mysql://me:hush@db', 'no value']".to_owned(),
        format!("  ssh:\n    pkData: |\n      {}", indented_key.replace("      hush", "\thush")),
        format!("  command:\n    - |\n      {}", indented_key.replace("      hush", "hush")),
    ];
    for spec in specs {
        refusal(&[("top", &format!("<head>\nspec:\n{spec}"))]).says("top:").never_says("hush");
    }
    let template = "<head>\nspec:\n  ssh:\n    passwd: a{{hush}}b";
    refusal(&[("top.gotmpl", template)]).says("top.gotmpl:5").never_says("hush");
}

#[test]
fn an_error_of_an_images_template_repeats_no_password() {
    let caulk = with_template("[]", "{{ fail (quote .DB_PASSWORD) }}");
    caulk
        .run_with("plan -e", &["DB_PASSWORD=hush\"hush"])
        .fails()
        .says("a.tmpl")
        .never_says("hush");
}

#[test]
fn config_refers_to_a_password_that_was_typed_and_still_applies() {
    let caulk = with_template("[DB_PASSWORD=hush-1, 'DB=db://me:hush-2@db', REGION=north]", "");
    caulk.run("apply").succeeds();
    let shown = caulk.run("config").succeeds().prints("REGION=north").never_says("hush");
    caulk.write("recorded", shown.prints("DB_PASSWORD=ref+caulk://spec.env.DB_PASSWORD").stdout);
    caulk.run("plan --check -f recorded").succeeds();
    caulk.run("config --show-passwords").succeeds().prints("DB_PASSWORD=hush-1");
}
