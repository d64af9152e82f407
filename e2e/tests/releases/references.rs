//! `ref+` values, beside the real helmfile.

use caulk_e2e::{Helm, Outcome, WebServer, reply};
use serde_json::json;

use crate::project::Project;

const WORDS: &str = "write-values --skip-deps --output-file-template out.yaml";

fn project(references: &[&str]) -> Project {
    let project =
        Project::new(Helm::V4, "releases: [{name: web, chart: ./app, values: [values.yaml]}]");
    project.write("values.yaml", json!({"all": references}).to_string());
    project.write("data.yaml", "db: {port: 5432, tls: true, user: keeper}\n");
    project
}

/// The values that both tools agree on.
fn agreed(project: &Project, env: &[(&str, &str)]) -> String {
    let both =
        [project.helmfile_command(WORDS), project.other_command("helmfile/bin/helmfile", WORDS)];
    let [ours, theirs] = both.map(|mut command| {
        Outcome::of(command.envs(env.iter().copied())).succeeds();
        project.take("out.yaml")
    });
    assert_eq!(ours, theirs);
    ours
}

/// `new/` is a key-value engine of version 2, and `old/` one of version 1.
fn vault() -> WebServer {
    WebServer::start(|request| {
        let token = request.header("x-vault-token").or(request.header("authorization"));
        let answer = match request.target.as_str() {
            "/v1/auth/approle/login"
                if String::from_utf8_lossy(&request.body).contains("role-secret") =>
            {
                json!({"auth": {"client_token": "right"}})
            }
            _ if !token.is_some_and(|token| token.ends_with("right")) => {
                return reply(403, &[], json!({"errors": ["permission denied"]}).to_string());
            }
            "/v1/sys/internal/ui/mounts/new/db" => {
                json!({"data": {"path": "new/", "options": {"version": "2"}}})
            }
            "/v1/new/data/db" => json!({"data": {"data": {"password": "newest"}}}),
            "/v1/new/data/db?version=1" => json!({"data": {"data": {"password": "earliest"}}}),
            "/v1/old/db" => json!({"data": {"password": "unversioned"}}),
            _ => return reply(404, &[], ""),
        };
        reply(200, &["Content-Type: application/json"], answer.to_string())
    })
}

#[test]
fn local_back_ends_give_what_vals_gives() {
    let project = project(&[
        "ref+file://data.yaml",
        "ref+file://data.yaml?encode=base64",
        "ref+file://data.yaml#/db/port",
        "tls=ref+file://data.yaml#/db/tls+, as \"secretref+file://data.yaml#db/user\", then",
        "ref+echo://a/b/c#/a/b",
        "ref+echo://ref+echo://in/side+/out",
        "ref+envsubst://$COLOUR/${NONE:-plain}",
        "ref+exec://echo/one?args=two,three",
        "ref+exec://printenv/A?env_A=set&trim=false",
        "ref+exec://cat/data.yaml#/db/user",
        "no ref+ here",
    ]);
    let values = agreed(&project, &[("COLOUR", "red")]);
    assert!(values.contains("- 5432\n") && values.contains("- red/plain\n"), "{values}");
}

#[test]
fn vault_is_read_by_token_or_by_role() {
    let project = project(&[
        "ref+vault://new/db#/password",
        "ref+vault://new/db?version=1#/password",
        "ref+vault://old/db/password",
    ]);
    let address = format!("http://{}", vault());
    let server = ("VAULT_ADDR", address.as_str());
    let expected = "all:\n  - newest\n  - earliest\n  - unversioned\n";

    assert_eq!(agreed(&project, &[server, ("VAULT_TOKEN", "right")]), expected);
    let role = [
        server,
        ("VAULT_AUTH_METHOD", "approle"),
        ("VAULT_ROLE_ID", "shop"),
        ("VAULT_SECRET_ID", "role-secret"),
    ];
    assert_eq!(agreed(&project, &role), expected);
    let wrong =
        Outcome::of(project.helmfile_command(WORDS).envs([server, ("VAULT_TOKEN", "mistaken")]));
    wrong.fails().says("permission denied").says("values.yaml:1").never_says("mistaken");
}

#[test]
fn vault_is_asked_once_for_a_secret_however_its_keys_are_named() {
    let project = project(&["ref+vault://old/db/password", "ref+vault://old/db#/password"]);
    let server = vault();
    let env = [("VAULT_ADDR", format!("http://{server}")), ("VAULT_TOKEN", "right".to_owned())];
    Outcome::of(project.helmfile_command(WORDS).envs(env)).succeeds();
    assert_eq!(server.requests().iter().filter(|it| it.target == "/v1/old/db").count(), 1);
}

#[test]
fn a_reference_that_cannot_be_read_says_why() {
    for (reference, complaint) in [
        ("ref+awsssm://a/b", "the back end `awsssm` is not supported"),
        ("ref+file://data.yaml#/db/usr", "did you mean `user`?"),
        ("ref+file://none", "No such file"),
        ("ref+env://NONE", "the variable is not set"),
        ("ref+exec://sleep/60?timeout=1", "gave no answer in 1 s"),
        ("ref+vault://a/b", "set VAULT_ADDR"),
    ] {
        project(&[reference]).helmfile(WORDS).fails().says(complaint).says("values.yaml:1");
    }
}

#[test]
fn a_value_stays_out_of_what_helm_says() {
    let project = project(&["ref+file://data.yaml#/db/user"]);
    project.write("app/templates/loud.yaml", "{{ fail (print `not for ` (first .Values.all)) }}");
    for words in ["template", "template --debug", "lint --enable-live-output"] {
        project.helmfile(words).says("not for ********").never_says("keeper");
    }
}
