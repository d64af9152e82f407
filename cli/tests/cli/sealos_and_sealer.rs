//! The command lines of sealos and sealer, typed as their users type them.

use crate::operator::{Operator, Outcome};

fn typed(operator: &Operator, line: &str) -> Outcome {
    operator.try_run(&line.split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn ends(operator: &Operator, line: &str, code: i32, says: &str) {
    let outcome = typed(operator, line);
    let said = format!("{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.code == Some(code) && said.contains(says), "{line}: {outcome:#?}");
}

/// With `app:1` and `app:2`, which print their versions.
fn with_two_versions() -> Operator {
    let operator = Operator::new();
    for version in ["1", "2"] {
        operator.write("app/Kubefile", format!("FROM scratch\nCMD [\"echo ran-{version}-$A\"]\n"));
        ends(&operator, &format!("build --debug -f Kubefile -t app:{version} app"), 0, "Built");
    }
    operator
}

#[test]
fn an_app_is_run_upgraded_and_deleted() {
    let operator = with_two_versions();
    ends(&operator, "upgrade app:2", 1, "no cluster named default");
    ends(&operator, "run app:1 --single -e A=a", 0, "ran-1-a");
    ends(&operator, "-d upgrade app:2", 0, "ran-2-a");
    ends(&operator, "alpha exec -- echo reached", 0, "reached");
    ends(&operator, "delete -a", 1, "needs a yes");
    ends(&operator, "delete --all --nodes 192.0.2.1", 2, "cannot be used with");
    ends(&operator, "delete -a --force", 0, "Done");
    ends(&operator, "status", 1, "no cluster named default");
}

#[test]
fn the_word_after_f_tells_a_clusterfile_from_force() {
    let operator = with_two_versions();
    let file = |image| {
        format!(
            "apiVersion: sealer.io/v2\nkind: Cluster\nmetadata: {{name: mine}}\nspec: {{image: '{image}'}}"
        )
    };
    ends(&operator, "run -f Clusterfile", 1, "cannot read Clusterfile");
    operator.write("site", file("app:1"));
    ends(&operator, "upgrade -f site", 1, "no cluster named mine");
    ends(&operator, "--debug run -f site -e A=a", 0, "ran-1-a");
    operator.write("site", file("app:2"));
    ends(&operator, "upgrade -f site", 0, "ran-2");
    ends(&operator, "upgrade app:1", 0, "ran-1");
    ends(&operator, "join --nodes 127.0.0.1:1", 1, "the cluster mine is this machine");

    ends(&operator, "save -o app.tar app:2", 0, "Saved");
    for word in ["app:2", "app.tar", "./app"] {
        ends(&operator, &format!("run -f {word} --cluster mine"), 0, "ran-2");
    }
    ends(&operator, "run -f app:2 --cluster mine -- echo -f site", 0, "-f site");
}

#[test]
fn version_and_debug_describe_this_caulk() {
    let operator = Operator::new();
    let number = operator.run(&["version", "--short"]);
    assert_eq!(operator.run(&["--version"]), format!("caulk {number}"));
    ends(&operator, "version", 0, &format!("caulk: {number}"));
    ends(&operator, "version -o json", 0, &format!("\"caulk\": \"{}\"", number.trim()));
    ends(&operator, "images --debug", 0, &operator.path("home/images").display().to_string());
    ends(&operator, "images --debug", 0, "default registry: none");
    assert_eq!(typed(&operator, "images").stderr, "");
    // Completion builds every command, which finds two flags of one name.
    ends(&operator, "completion bash", 0, "--debug");
}

#[test]
fn what_caulk_lacks_is_answered_with_its_own_way() {
    let operator = Operator::new();
    for (line, advice) in [
        ("create labring/kubernetes:v1.24.0", "caulk inspect --files"),
        ("--debug merge -t new:1 a:1 b:1", "COPY --from"),
        ("env -v", "CAULK_HOME"),
        ("registry passwd", "registryPassword"),
        ("alpha host-alias --ip 192.0.2.1", "hostAliases"),
        ("alpha", "no alpha commands"),
        ("run a:1 -t oci-archive", "archives alike"),
        ("run a:1 --distributor=p2p", "--parallel"),
        ("run -f Clusterfile --masters 192.0.2.1", "list the hosts in it"),
        ("run a:1 -f Clusterfile", "either images"),
        ("scale-up --nodes 192.0.2.1 -e A=1", "each image remembers"),
        ("delete -a -f Clusterfile", "no file is needed"),
        ("delete -a -p", "--prune"),
        ("rollback kubernetes:v1.22.15", "caulk history"),
        ("cert --renew all", "takes no value"),
        ("images --format {{.ID}}", "-o json"),
        ("build --arch arm64 -t a:1 .", "--platform"),
        ("build -v /a:/b -t a:1 .", "runs nothing"),
        ("save --format oci-dir -o a a:1", "unpack it"),
        ("pull docker-daemon:app:1", "docker save"),
        ("push a:1 dir:/path/", "caulk save"),
        ("registry serve filesystem --disable-logging x", "-q"),
        ("--root /data images", "CAULK_HOME"),
        // A plain slip keeps the guess.
        ("run a:1 --master 192.0.2.1", "--masters"),
        ("aply", "apply"),
    ] {
        ends(&operator, line, 2, advice);
    }
}
