//! Passwords, tokens, and the files and helpers that keep them.

use std::os::unix::fs::PermissionsExt;

use caulk_e2e::{Caulk, Outcome, Registry, WebServer, reply};
use serde_json::json;

use crate::operator::{Operator, PASSWORD, guarded_registry};

/// `ops` and the password, in base64.
const LOGIN: &str = "b3BzOnBhOnNzJHcwcmQ=";

#[test]
fn a_login_is_checked_kept_privately_and_forgotten() {
    let caulk = Caulk::new();
    let hub = guarded_registry(&caulk);
    caulk.image("shop:1", "", "one");
    let (push, login) = (
        format!("push --cert-dir certs shop:1 {hub}/shop:1"),
        format!("login --cert-dir certs {hub}"),
    );
    caulk.run(&push).fails().says(&format!("caulk login {hub}"));
    caulk.run(&format!("{login} -u ops")).fails().says("--password-stdin");
    caulk
        .run(&format!("{login} -u ops -p wr0ng"))
        .fails()
        .says("refused the login of ops")
        .never_says("wr0ng");
    caulk.run(&format!("{login} --get-login")).fails();

    let typed = format!("\u{feff}{PASSWORD}\r\n");
    Outcome::with_input(
        &mut caulk.command(&format!("{login} -u ops --password-stdin")),
        typed.as_bytes(),
    )
    .succeeds()
    .never_says(PASSWORD);
    assert_eq!(caulk.line(&format!("{login} --get-login")), "ops");
    let file = caulk.state().join("logins/auth.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    caulk.run(&push).succeeds();
    caulk
        .shell(&format!(
            "skopeo inspect --cert-dir certs --authfile {} docker://{hub}/shop:1",
            file.display()
        ))
        .succeeds();

    caulk.run(&format!("logout {hub}")).succeeds();
    caulk.run(&push).fails().says("wants a login");
    caulk.run(&format!("logout {hub}")).fails().says("has no login");
}

#[test]
fn the_logins_of_docker_and_skopeo_are_used() {
    let caulk = Caulk::new();
    let hub = guarded_registry(&caulk);
    caulk.image("shop:1", "", "one");
    let push = format!("push --cert-dir certs shop:1 {hub}/team/shop:1");
    caulk.shell(&format!("skopeo login --cert-dir certs -u ops -p '{PASSWORD}' {hub}")).succeeds();
    caulk.run_in(&[("XDG_RUNTIME_DIR", caulk.home().to_str().unwrap())], &push).succeeds();

    let auths = json!({format!("https://{hub}/v1/"): {"auth": "bm86bm8="}, format!("{hub}/team"): {"auth": LOGIN}});
    caulk.write(".docker/config.json", format!("\u{feff}{}\r\n", json!({"auths": auths})));
    caulk.run(&push).succeeds();
    caulk.run(&push.replace("team", "teamster")).fails().says("refused the login of no");

    caulk.write(".docker/config.json", format!("{{\"auths\": \"{LOGIN}"));
    caulk.run(&push).fails().says("config.json is no JSON object").never_says(LOGIN);
}

#[test]
fn a_credential_helper_keeps_the_password_and_the_rest_of_the_file_stays() {
    let caulk = Caulk::new();
    let hub = guarded_registry(&caulk);
    caulk.image("shop:1", "", "one");
    caulk.write("config.json", json!({"credsStore": "vault", "detachKeys": "ctrl-x"}).to_string());
    let flags = "--authfile config.json --cert-dir certs";
    let (push, login) = (
        format!("push {flags} shop:1 {hub}/shop:1"),
        format!("login {flags} -u ops -p {PASSWORD} {hub}"),
    );
    caulk.run(&push).fails().says("docker-credential-vault failed: it is not in PATH");

    caulk.write(
        "bin/docker-credential-vault",
        "#!/bin/sh
         case $1 in
             store) cat >vault ;;
             get) cat vault 2>/dev/null || { echo credentials not found in native keychain; exit 1; } ;;
             erase) rm vault ;;
         esac",
    );
    let path = [("PATH", &*format!("{}/bin:/usr/bin:/bin", caulk.home().display()))];
    caulk.run_in(&path, &push).fails().says("wants a login");
    caulk.run_in(&path, &login).succeeds();
    caulk.run_in(&path, &push).succeeds();
    caulk.shell("cat config.json").prints("ctrl-x").never_says(LOGIN);
    caulk.run_in(&path, "logout --all --authfile config.json").succeeds();
    assert!(!caulk.home().join("vault").exists());
}

/// A token that Debian's registry takes for all that can be done to `shop`.
fn signed_token(caulk: &Caulk) -> String {
    let claims = json!({
        "iss": "test", "aud": "hub", "sub": "ops", "nbf": 0, "exp": u32::MAX,
        "access": [{"type": "repository", "name": "shop", "actions": ["pull", "push"]}],
    });
    let script = format!(
        r#"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tokens -keyout token.key -out token.crt
           encode() {{ basenc --base64url -w0 | tr -d =; }}
           chain=$(openssl x509 -in token.crt -outform DER | base64 -w0)
           text=$(printf '{{"alg":"RS256","x5c":["%s"]}}' "$chain" | encode).$(printf %s '{claims}' | encode)
           printf %s.%s "$text" "$(printf %s "$text" | openssl dgst -sha256 -sign token.key | encode)""#
    );
    caulk.shell(&script).succeeds().stdout
}

#[test]
fn tokens_are_fetched_with_a_password_or_an_identity_token() {
    let caulk = Caulk::new();
    let token = signed_token(&caulk);
    let issuer = WebServer::start(move |request| {
        let has_password = request.header("authorization") == Some(&format!("Basic {LOGIN}"));
        match String::from_utf8_lossy(&request.body) {
            _ if has_password => reply(200, &[], json!({"token": token}).to_string()),
            form if form.contains("refresh_token=a%2Bb") => {
                reply(200, &[], json!({"access_token": token}).to_string())
            }
            _ => reply(401, &[], ""),
        }
    });
    let hub = Registry::debian_with(&caulk.home().join("registry"), |config| {
        config["auth"]["token"] = json!({
            "realm": format!("http://{issuer}/token"), "service": "hub", "issuer": "test",
            "rootcertbundle": caulk.home().join("token.crt"),
        });
    });
    let digest = caulk.image("shop:1", "", "one");
    caulk.run(&format!("push shop:1 {hub}/shop:1")).fails().says("wants a login");
    caulk.run(&format!("login -u ops -p {PASSWORD} {hub}")).succeeds();
    caulk.run(&format!("push shop:1 {hub}/shop:1")).succeeds();
    let asked = issuer.requests().pop().unwrap().target;
    assert!(
        asked.starts_with("/token?service=hub&scope=repository%3Ashop%3Apull%2Cpush"),
        "{asked}"
    );
    caulk.run(&format!("push shop:1 {hub}/other:1")).fails().says("the user's rights");

    let site = Caulk::new();
    site.write(
        ".docker/config.json",
        json!({"auths": {hub.to_string(): {"identitytoken": "a+b"}}}).to_string(),
    );
    assert_eq!(site.line(&format!("pull {hub}/shop:1")), digest);
}
