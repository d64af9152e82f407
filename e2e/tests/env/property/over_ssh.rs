//! Fewer cases, the whole way: from the command line or a file, through the record, to a host.

use caulk_e2e::{HostSpec, Shell, Site};
use proptest::collection::vec;
use proptest::strategy::{Strategy, ValueTree};

use super::places::{PLACES, SHOW};
use super::runner;
use super::values::{TRACE, value};

const VALUES: usize = 40;

#[test]
fn values_survive_a_host_with_bash() {
    values_survive(Shell::Bash);
}

#[test]
fn values_survive_a_host_with_dash() {
    values_survive(Shell::Dash);
}

#[test]
fn values_survive_a_host_with_busybox() {
    values_survive(Shell::Busybox);
}

fn values_survive(shell: Shell) {
    let site = Site::of(&[HostSpec::debian().shell(shell)]);
    let values =
        vec(value(), VALUES).new_tree(&mut runner(1, shell as usize)).expect("values").current();
    let env: Vec<_> =
        values.into_iter().enumerate().map(|(index, it)| (format!("V{index}"), it)).collect();

    through_an_argv(&site, &env);
    through_shell_lines(&site, &env);
    assert_eq!(site[0].sh(&format!("find /root /srv /tmp /var/lib/caulk -name '{TRACE}*'")), "");
}

/// The values are given as flags, and sent twice: as typed, and as remembered.
fn through_an_argv(site: &Site, env: &[(String, String)]) {
    site.image("argv:1", "");
    let mut arguments: Vec<_> =
        env.iter().map(|(key, value)| format!("--env={key}={value}")).collect();
    arguments.extend(["--", "./probe", "argv"].map(String::from));
    arguments.extend(
        env.iter().flat_map(|(key, value)| [format!("$({key})"), value.replace('$', "$$")]),
    );

    site.run_with("run argv:1 <hosts>", &arguments.iter().map(String::as_str).collect::<Vec<_>>())
        .succeeds();
    site.run("run argv:1").succeeds();

    let calls = site[0].take_calls();
    assert_eq!(calls.len(), 2);
    for call in calls {
        assert_eq!(call.arguments.len(), 1 + 2 * env.len());
        for ((key, value), arrived) in env.iter().zip(call.arguments[1..].chunks(2)) {
            assert_eq!([&arrived[0], &arrived[1], &call.env[key]], [value; 3], "{key}");
        }
    }
}

/// The values are given in a Clusterfile, and each stands in every place.
fn through_shell_lines(site: &Site, env: &[(String, String)]) {
    site.image("lines:1", "");
    let places =
        |key: &String| PLACES.iter().map(|place| place.line(key) + "\n").collect::<String>();
    let parts: String = env.iter().map(|(key, _)| places(key) + "printf '\\0'\n").collect();
    let line = yaml_string(&format!("exec >/srv/shown\n{SHOW}\n{parts}"));
    let entries: Vec<_> =
        env.iter().map(|(key, value)| yaml_string(&format!("{key}={value}"))).collect();

    let entries = entries.join(", ");
    site.apply(&format!("command: [{line}]\nimage: [{{name: 'lines:1', env: [{entries}]}}]"))
        .succeeds();

    let shown = site[0].read("/srv/shown");
    assert_eq!(shown.matches('\0').count(), env.len());
    for ((key, value), shown) in env.iter().zip(shown.split('\0')) {
        let expected: String = PLACES.iter().map(|place| place.output(key, value)).collect();
        assert_eq!(shown, expected, "{key}={value:?}");
    }
}

fn yaml_string(text: &str) -> String {
    let spell = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
