//! Tests of the routes that `~/.ssh/config` produces.

use std::fs;
use std::time::Duration;

use caulk_base::Diagnostic;
use proptest::prelude::*;
use tempfile::TempDir;

use super::route::{Route, Router};
use super::{SshOptions, SshTarget, config_file};

/// The first file is `config`, and the others are `d/1`, `d/2`….
fn route_of(files: &[&str], target: &SshTarget) -> Result<Route, Diagnostic> {
    let home = TempDir::new().unwrap();
    fs::create_dir_all(home.path().join(".ssh/d")).unwrap();
    for (index, text) in files.iter().enumerate() {
        let name = if index == 0 { ".ssh/config".to_owned() } else { format!(".ssh/d/{index}") };
        fs::write(home.path().join(name), text).unwrap();
    }
    let mut options = SshOptions {
        home: Some(home.path().into()),
        system: home.path().join(".ssh/d"),
        agent: None,
        known_hosts: "unused".into(),
        record_new_keys: false,
        connect_timeout: Duration::from_secs(1),
    };
    let config = &config_file::read(&options)?;
    options.home = Some("/home/op".into());
    Router { config, options: &options }.route(target)
}

fn web() -> SshTarget {
    SshTarget { host: "web".into(), ..SshTarget::default() }
}

fn logins(files: &[&str], target: &SshTarget) -> String {
    let route = route_of(files, target).unwrap();
    let hops = route.bastions.iter().chain([&route.host]);
    hops.map(|hop| format!("{}@{hop}", hop.user)).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_first_value_that_applies_wins() {
    for (config, expected) in [
        ("", "root@web:22"),
        ("\u{feff}host W*\r\n\tUSER = a # note\r\nHost *\r\nUser b\r\nPort=2", "a@web:2"),
        ("Host * !web\nUser a\nHost db \"web\"\nHostName %h.lan", "root@web.lan:22"),
        ("HostName ::1\nMatch host ::1 originalhost db,web\nUser a", "a@[::1]:22"),
        ("Match !host web\nUser a\nMatch all\nUser b", "b@web:22"),
        ("Host web\nProxyJump ssh://a@[::1]:2,gate\nUser b", "a@[::1]:2 b@gate:22 b@web:22"),
        ("Host web\nProxyJump b\nHost b\nProxyJump a", "root@a:22 root@b:22 root@web:22"),
        ("Match final all\nUser a\nPort 2\nHost *\nUser b", "b@web:2"),
        ("HostName db\nHost db\nUser a\nMatch final", "a@db:22"),
        (
            "Match user root exec \"test %h:%p = web:22\"\nPort 2\nMatch exec false\nUser a",
            "root@web:2",
        ),
        ("Host web\nProxyJump none\nHost *\nProxyCommand nc %h %p", "root@web:22"),
    ] {
        assert_eq!(logins(&[config], &web()), expected, "{config}");
    }
}

#[test]
fn the_target_beats_the_file() {
    let target = SshTarget {
        user: Some("a".into()),
        port: Some(2),
        proxy_jump: Some("none".into()),
        ..web()
    };
    assert_eq!(logins(&["User b\nPort 3\nProxyCommand nc %h %p"], &target), "a@web:2");
}

#[test]
fn an_include_is_under_its_block_and_does_not_end_it() {
    let files = [
        "Host db\nInclude d/2\nHost web\nInclude ~/.ssh/d/? absent\nPort 2",
        "User a\nHost db",
        "User b",
    ];
    assert_eq!(logins(&files, &web()), "a@web:2");
}

#[test]
fn paths_and_times_are_read_as_ssh_reads_them() {
    let config =
        "IdentityFile \"~/my keys/%r@%h\"\nIdentityFile %d/100%%\nServerAliveInterval 1m30s";
    let host = route_of(&[config], &web()).unwrap().host;
    assert_eq!(
        host.identity_files,
        ["/home/op/my keys/root@web", "/home/op/100%"].map(std::path::Path::new)
    );
    assert_eq!(host.keepalive.interval, Duration::from_secs(90));
}

#[test]
fn what_cannot_be_honoured_is_refused_at_its_line() {
    for (line, cause) in [
        ("ProxyCommand nc -F %h %p\nProxyUseFdpass yes", "ProxyUseFdpass"),
        ("ProxyCommand nc %r\nUser $(id)", "`$(id)` cannot be put into"),
        ("ProxyJump gate", "its own ProxyJump"),
        ("ProxyJump gate:ssh", "not a ProxyJump"),
        ("Port 65536", "`65536`"),
        ("ConnectTimeout soon", "takes a time"),
        ("IdentityFile %C", "%C"),
        ("Include config", "includes itself"),
    ] {
        let error = route_of(&[&format!("\n{line}")], &web()).err().unwrap().to_string();
        assert!(error.contains("config:2:1: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn only_what_would_matter_to_the_host_is_warned_of() {
    let config = "ForwardX11 yes\nBindAddress c\nMatch tagged a\nUser a\n\
                  Match tagged a host db\nUser b\nHost db\nCiphers x";
    let route = route_of(&[config], &web()).unwrap();
    let warnings: Vec<_> = route.warnings.iter().map(|warning| &warning.message).collect();
    let expected = [
        "caulk does not support BindAddress, and ignores it",
        "caulk skips this Match, and its User",
    ];
    assert_eq!(warnings, expected);
    assert_eq!(route.host.user, "root");
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn any_text_gives_a_recordable_name_or_an_error(
        config in r#"((Host|Match|HostName|HostKeyAlias|Port|ProxyJump|IdentityFile|ConnectTimeout)[ =](web|9|[ "'\\%@:,*!#é\[\]mh]){0,6}\n){0,4}"#
    ) {
        if let Ok(route) = route_of(&[&config], &web()) {
            let name = route.host.known_as;
            prop_assert!(!name.is_empty() && !name.contains([' ', '*', ',']), "{}", name);
        }
    }
}
