use caulk_e2e::{HostSpec, PASSWORD, user, wait_until};
use caulk_host::SshTarget;

use crate::operator::{Operator, exec};

fn as_user(operator: &Operator, user: &str, password: Option<&str>) -> SshTarget {
    SshTarget {
        user: Some(user.into()),
        password: password.map(String::from),
        ..operator.with_key(0)
    }
}

#[test]
fn commands_and_copies_run_as_root_and_no_password_is_left() {
    // With one channel allowed, each shell must be gone before the next is opened.
    let operator = Operator::of(&[HostSpec::debian().sshd("MaxSessions 1")]);
    let file = operator.caulk.write("file", "text");
    for (user, password) in [
        (user::PASSWORD_SUDOER, Some(PASSWORD)),
        (user::NOPASSWD_SUDOER, None),
        (user::NOPASSWD_SUDOER, Some("touch /srv/ran")),
    ] {
        let mut host = operator.connect(&as_user(&operator, user, password));
        host.upload(&file, "/root").unwrap();
        assert_eq!(exec(&mut host, "stat -c %U file; rm file; echo $HOME"), "root\n/root\n");
        assert!(!exec(&mut host, "ps axeww").contains(PASSWORD));
    }
    assert!(!operator.hosts[0].exists("/srv/ran"));
    assert_eq!(operator.hosts[0].read("/var/log/sshd.log").matches("Accepted").count(), 3);
}

#[test]
fn a_user_who_cannot_become_root_is_told_why() {
    let operator = Operator::debian();
    let ops = |password| as_user(&operator, user::PASSWORD_SUDOER, password);
    operator.is_refused(&ops(None), &["ops cannot become root", "give the user's password"]);
    operator.is_refused(&ops(Some("ab")), &["sudo refused the password", "single quotes"]);
    operator.is_refused(&ops(Some("ab$cd\nid")), &["holds a line end"]);
    operator.is_refused(&as_user(&operator, user::NO_SUDO, Some(PASSWORD)), &["sudoers"]);

    operator.hosts[0].sh("rm /usr/bin/sudo");
    operator.is_refused(&ops(Some(PASSWORD)), &["install sudo"]);
    operator.hosts[0].sh("usermod --shell /usr/sbin/nologin ops");
    operator.is_refused(&ops(Some(PASSWORD)), &["ops gets no shell", "not available"]);
}

#[test]
fn what_a_login_script_prints_or_sets_reaches_no_command() {
    let operator = Operator::debian();
    let noise =
        "yes welcome | head -n 9999; printf caulk-; printf 'no end' >&2; export STRAY=1; umask 077";
    for (user, home) in [(user::ROOT, "/root"), (user::PASSWORD_SUDOER, "/home/ops")] {
        operator.hosts[0].write(&format!("{home}/.bashrc"), noise);
        let mut host = operator.connect(&as_user(&operator, user, Some(PASSWORD)));
        assert_eq!(host.observe("/srv").unwrap().hostname, "host1");
        assert_eq!(exec(&mut host, "echo $STRAY$SUDO_USER$SSH_CLIENT; umask"), "\n0022\n");
    }
}

#[test]
fn sudo_gets_the_terminal_that_it_insists_on_and_no_byte_changes() {
    let operator = Operator::of(&[HostSpec::debian().sshd("MaxSessions 2")]);
    let machine = &operator.hosts[0];
    let bytes: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    let file = operator.caulk.write("file", &bytes);
    machine.write("/srv/expected", &bytes);
    for (defaults, user, password) in [
        ("requiretty, use_pty", user::PASSWORD_SUDOER, Some(PASSWORD)),
        ("requiretty, !use_pty", user::NOPASSWD_SUDOER, None),
    ] {
        machine.write("/etc/sudoers.d/tty", format!("Defaults {defaults}\n"));
        let target = as_user(&operator, user, password);
        operator.gets_root(&target);
        let mut host = operator.connect(&target);
        for _ in 0..3 {
            host.upload(&file, "/srv").unwrap();
            assert_eq!(
                exec(&mut host, "cmp /srv/file /srv/expected && rm /srv/file; echo a"),
                "a\n"
            );
        }
    }
    let wrong = as_user(&operator, user::PASSWORD_SUDOER, Some("ab"));
    operator.is_refused(&wrong, &["sudo refused the password"]);
    wait_until("no shell is left", || machine.try_sh("pgrep -u ops,admin -r R,S").code == Some(1));

    machine.stop();
    machine.sh("echo 'PermitTTY no' >>/etc/ssh/test.conf");
    machine.start();
    operator.is_refused(&wrong, &["sudo wants a terminal", "PermitTTY"]);
}
