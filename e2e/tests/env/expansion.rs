//! What `$(KEY)` and `$$` become.

use caulk_e2e::{HostSpec, Outcome, Shell, Site};

/// Runs `./probe WORDS` as a shell line, and returns the arguments that arrived.
#[track_caller]
fn run_line(site: &Site, env: &[&str], words: &str) -> (Vec<String>, Outcome) {
    let line = format!("./probe {words}");
    let mut arguments = vec!["--cmd", &line];
    arguments.extend(env.iter().flat_map(|entry| ["--once", entry]));
    let outcome = site.run_with("run app:1 --force <hosts>", &arguments).succeeds();
    (site[0].take_call().arguments, outcome)
}

fn site_with(shell: Shell) -> Site {
    let site = Site::of(&[HostSpec::debian().shell(shell)]);
    site.image("app:1", "");
    site
}

#[test]
fn an_argv_is_expanded_by_the_rules_of_kubernetes() {
    let site = site_with(Shell::Bash);
    let cases = [
        ("$(A)", "a b"),
        ("<$(A)$(A)>", "<a ba b>"),
        ("$(EMPTY)", ""),
        ("$(REF)", "$(A) $$"),
        ("$(NOPE)", "$(NOPE)"),
        ("$(pwd)", "$(pwd)"),
        ("$$(A)", "$(A)"),
        ("$$(NOPE)", "$(NOPE)"),
        ("$$$(A)", "$a b"),
        ("$$$$(A)", "$$(A)"),
        ("$$ $ $A ${A}", "$ $ $A ${A}"),
        ("$(A", "$(A"),
        ("\\$(A)", "\\a b"),
    ];

    let mut arguments = vec!["-e", "A=a b", "-e", "EMPTY=", "-e", "REF=$(A) $$", "--", "./probe"];
    arguments.extend(cases.map(|(written, _)| written));
    site.run_with("run app:1 <hosts>", &arguments).succeeds();
    assert_eq!(site[0].take_call().arguments, cases.map(|(_, expanded)| expanded));
}

#[test]
fn a_line_runs_under_bash_where_there_is_one_and_else_under_sh() {
    for (shell, name) in [(Shell::Bash, "bash"), (Shell::Dash, "dash"), (Shell::Busybox, "busybox")]
    {
        let words = r#""$(readlink /proc/$$$$/exe)" "$K" "${K:-x}" "${UNSET:-x}"; true"#;
        let (arguments, _) = run_line(&site_with(shell), &["K=a  b"], words);
        assert_eq!(arguments, [&format!("/usr/bin/{name}"), "a  b", "a  b", "x"]);
    }
}

#[test]
fn a_whole_unquoted_word_is_split_and_nothing_in_it_is_expanded() {
    let site = site_with(Shell::Bash);

    let (arguments, outcome) =
        run_line(&site, &["OPTS=--set a=1 * $HOME ;", "NONE="], "$(OPTS) $(NONE) end");
    assert_eq!(arguments, ["--set", "a=1", "*", "$HOME", ";", "end"]);
    outcome.never_says("warning");

    let (arguments, outcome) = run_line(&site, &[r#"OPTS=--set 'a=b c' "d e""#], "$(OPTS)");
    assert_eq!(arguments, ["--set", "a=b c", "d e"]);
    outcome.says("warning").says("$(OPTS)");

    let (arguments, outcome) = run_line(&site, &["OPTS='a' b"], "--opts=$(OPTS)");
    assert_eq!(arguments, ["--opts='a' b"]);
    outcome.never_says("warning");
}

#[test]
fn an_escaped_or_unknown_reference_is_text_and_a_lower_case_one_is_a_command() {
    let site = site_with(Shell::Bash);
    for name in ["K", "lower", "NOPE"] {
        site[0].sh(&format!(
            "echo 'touch /srv/executed' >/usr/local/bin/{name}; chmod +x /usr/local/bin/{name}"
        ));
    }
    let env = ["K=value", "lower=value"];

    let (arguments, outcome) =
        run_line(&site, &env, r#"$$(K) "$$(K)" '$$(K)' $$(lower) $$(NOPE) $(whoami)"#);
    assert_eq!(arguments, ["$(K)", "$(K)", "$(K)", "$(lower)", "$(NOPE)", "root"]);
    outcome.never_says("warning");

    let (arguments, outcome) = run_line(&site, &env, r#"$(NOPE) "$(NOPE)" '$(NOPE)' x$(NOPE)"#);
    assert_eq!(arguments, ["$(NOPE)", "$(NOPE)", "$(NOPE)", "x$(NOPE)"]);
    outcome.says("warning");
    assert!(!site[0].exists("/srv/executed"));
}
