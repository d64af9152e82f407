//! Templates that ask for the time or for random values give a cluster the same bytes each time.

use crate::operator::Operator;

/// Every kind of function whose result is not given by its arguments.
const UNSTEADY: &str = "{{ now.UnixNano }} {{ now | date `15:04:05.000` }} {{ ago (toDate `2006` `2020`) }} \
    {{ randAlphaNum 9 }} {{ randInt 0 99999 }} {{ randBytes 9 }} {{ uuidv4 }} {{ shuffle `abcdefghijkl` }} \
    {{ htpasswd `a` `b` }} {{ encryptAES `a` `b` }} {{ keys (dict `a` 1 `b` 2 `c` 3) }} \
    {{ (genCAWithKey `ca` 9 (genPrivateKey `ecdsa`)).Cert | sha256sum }}";

const HEAD: &str = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: edge}\n";

fn build(operator: &Operator, name: &str, template: &str) {
    operator.write("app/Kubefile", "FROM scratch\nCOPY etc etc\nCMD [\"cat etc/a; echo $A $B\"]");
    operator.write("app/etc/a.tmpl", template);
    operator.run(&["build", "-t", name, "app"]);
}

#[test]
fn an_images_templates_stand_still_until_a_new_version_or_a_forced_run() {
    let operator = Operator::new();
    build(&operator, "app:1", UNSTEADY);
    let first = operator.run(&["run", "app:1"]);
    operator.run(&["plan", "--check"]);
    assert_eq!(operator.run(&["apply"]), "");
    assert_eq!(operator.run(&["run", "app:1"]), first);

    let time = |printed: &str| printed.split(' ').nth(1).unwrap().parse::<i64>().unwrap();
    let forced = operator.run(&["run", "app:1", "--force"]);
    assert!(time(&forced) > time(&first));
    build(&operator, "app:2", &format!("{UNSTEADY} "));
    assert!(time(&operator.run(&["run", "app:2"])) > time(&forced));
    operator.run(&["plan", "--check"]);
}

#[test]
fn a_clusterfile_keeps_its_values_when_it_is_edited_or_moved() {
    let sealos = "apiVersion: apps.sealos.io/v1beta1\nkind: Cluster\nmetadata: {name: edge}\n";
    for head in [HEAD, sealos, &format!("values: [{{a: 1}}]\n---\n{HEAD}")] {
        let write = |operator: &Operator, name: &str, more: &str| {
            let env = format!("{more}  - A={UNSTEADY}\n");
            operator.write(name, format!("{head}spec:\n  image: [app:1]\n  env:\n{env}"));
        };
        let apply = |operator: &Operator, name: &str| {
            let printed = operator.run(&["apply", "-f", name]);
            printed.split_whitespace().map(str::to_owned).collect::<Vec<_>>()
        };
        let [operator, other] = [Operator::new(), Operator::new()];
        let [first, others] = [&operator, &other].map(|operator| {
            build(operator, "app:1", "");
            write(operator, "a.gotmpl", "");
            apply(operator, "a.gotmpl")
        });
        assert_ne!(first[4], others[4], "two clusters have one password");

        write(&operator, "moved/b.gotmpl", "");
        operator.run(&["plan", "--check", "-f", "moved/b.gotmpl"]);
        assert!(apply(&operator, "a.gotmpl").is_empty(), "{head}");

        write(&operator, "a.gotmpl", "  - B={{ randAlphaNum 9 }} {{ now.UnixNano }}\n");
        let edited = apply(&operator, "a.gotmpl");
        let [password, time] = edited.strip_prefix(&first[..]).expect(head) else { panic!() };
        assert!(*password != first[4] && *time > first[1], "{edited:?}");
    }
}

#[test]
fn helmfile_by_itself_draws_anew_each_time() {
    let operator = Operator::new();
    operator.write("helmfile.yaml.gotmpl", "releases: [{name: a{{ randNumeric 20 }}, chart: ./c}]");
    assert_ne!(operator.run(&["helmfile", "list"]), operator.run(&["helmfile", "list"]));
}
