//! A mistake in a Clusterfile is reported, and never silently misread.

use crate::{CAULK, SEALER, SEALOS, file, load};

#[test]
fn each_mistake_gets_its_line_and_its_cause() {
    let cases = [
        ("{imgae: []}", "did you mean `image`"),
        ("{hosts: {ips: [a]}}", "expected a list"),
        ("{hosts: [{ips: [192.0.2.300]}]}", "not an IP address"),
        ("{hosts: [{ips: ['192.0.2.1 192.0.2.2']}]}", "not one address"),
        ("{hosts: [{ips: [10.0.0.0/8]}]}", "CAULK_MAX_HOSTS"),
        ("{hosts: [{ips: [10.0.0.0/20]}, {ips: [10.1.0.0/20]}]}", "CAULK_MAX_HOSTS"),
        ("{ssh: {port: 70000}}", "whole number"),
        ("{ssh: {passwd: !abc }}", "quotes"),
        ("{ssh: {passwd: &abc }}", "quotes"),
        ("{env: [A]}", "KEY=value"),
        ("{env: {A: 1}}", "expected a list"),
        ("{image: ['a:1', 'a:2']}", "listed twice"),
        ("{image: [{name: a, id: ../b}]}", "cannot be an id"),
        ("{image: [{name: a, command: [x], cmds: [y]}]}", "both"),
        ("{image: [{name: a, command: x y}]}", "expected a list"),
        ("{dataRoot: /tmp/..}", "absolute path"),
        ("{files: [{path: etc/a, data: x}]}", "absolute path"),
        ("{files: [{path: /etc/../a, data: x}]}", "absolute path"),
        ("{files: [{path: /a}]}", "data"),
        ("{files: [{path: /a, data: x, mode: 420}]}", "in octal"),
        ("{files: [{path: /a, data: x, mode: rw}]}", "in octal"),
        ("{files: [{path: /a, data: x}, {path: /./a, data: y}]}", "listed twice"),
        ("{hosts: [{ips: [a], volumes: [/]}]}", "absolute path"),
        ("{hosts: [{ips: [a], volumes: [/srv, /srv/]}]}", "listed twice"),
        ("{hosts: [{ips: [a], volumes: [{path: /srv, size: 20GB}]}]}", "such as 20Gi"),
        ("{vip: '2001:db8::1'}", "IPv6"),
        ("{vip: 192.0.2.1, hosts: [{ips: [192.0.2.1]}]}", "own address"),
        ("{profile: CIS-1.9}", "cis"),
        ("{hostAliases: [{ip: 192.0.2.1, hostnames: ['a b']}]}", "not a host name"),
        ("{apps: [{appName: a, launch: {cmds: [x], helm: }}]}", "launch.cmds beside"),
        ("{apps: [{appName: a, launch: {helm: {timeout: 5min}}}]}", "length of time"),
        ("{apps: [{appName: a, ready: {timeout: 300}}]}", "as in `300s`"),
        ("{apps: [{appName: a, appFiles: [{filePath: ../x}]}]}", "../x"),
        ("{apps: [{appName: a, appFiles: [{values: x}]}]}", "filePath"),
        (
            "{apps: [{appName: a, appFiles: [{filePath: x, valueType: args, preProcessor: toSecret}]}]}",
            "only with",
        ),
    ];
    for (text, words) in cases {
        let error = load(&file(CAULK, text)).unwrap_err().to_string();
        assert!(error.contains("Clusterfile:4") && error.contains(words), "{text}: {error}");
    }
}

#[test]
fn a_file_that_may_have_lost_its_hosts_is_never_applied() {
    let texts = [
        "{ssh: {user: ops}}",
        "{host: [{ips: [a]}]}",
        "{hosts: [{roles: [master]}]}",
        "{hosts: }",
        "{masters: {count: 1}}",
    ];
    for text in texts {
        assert!(load(&file(SEALER, text)).unwrap().not_applicable.is_some(), "{text}");
    }
    let unindented = file(SEALOS, "\n  image: [a]\nhosts: [{ips: [a]}]");
    let two_clusters = file(SEALER, "{}") + "---\n" + &file(SEALER, "{}");
    for text in [&unindented, &two_clusters, "kind: Config\nspec: {path: a}"] {
        assert!(load(text).unwrap().not_applicable.is_some(), "{text}");
    }
    assert!(load(&file(SEALOS, "{image: [a], hosts: []}")).unwrap().not_applicable.is_none());
}

#[test]
fn a_wrong_frame_is_refused() {
    let cases = [
        ("# nothing\n".to_owned(), "no document"),
        (
            file(SEALOS, "{}").replace("Cluster", "Ｃｌｕｓｔｅｒ") + "---\nkind: Plugin",
            "no document of kind",
        ),
        (file(CAULK, "{}").replacen(' ', "\u{a0}", 1), "no-break"),
        (format!("```yaml\n{}```\n", file(CAULK, "{}")), "copied"),
        (file("caulk/v2", "{}"), "apiVersion"),
        (file("calk/v1", "{}"), "apiVersion"),
        (file(SEALOS, "{}").replace("Cluster", "Clustr"), "did you mean `Cluster`"),
        (file(SEALOS, "{}") + "kind: Config\n", "`---`"),
        (file(CAULK, "{}").replace("edge", "../edge"), "cannot name a cluster"),
        (file(CAULK, "{hosts: [{ips: [a, a]}]}"), "listed twice"),
    ];
    for (text, words) in cases {
        let error = load(&text).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
}

#[test]
fn what_is_valid_but_unlikely_is_warned_of() {
    for (text, words) in [
        ("{hosts: [{ips: [a], roles: [Masters]}]}", "`master`"),
        ("\n  env:\n  - A=1\n    B=2", "runs on"),
    ] {
        assert!(load(&file(CAULK, text)).unwrap().warnings.to_string().contains(words), "{text}");
    }
}
