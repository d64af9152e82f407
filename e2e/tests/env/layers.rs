//! Which layer's value wins, and what a repeated key means.

use caulk_e2e::{Outcome, Site, repo_file};

#[test]
fn each_layer_beats_those_below_it() {
    let site = Site::start(1);
    site.image("app:1", "ENV A=image B=image C=image D=image E=image");
    site.image("other:1", "");
    site.clusterfile(
        "
        env: [B=spec, C=spec, D=spec, E=spec]
        image:
          - {name: 'app:1', env: [C=entry, D=entry, E=entry]}
          - other:1
        hosts:
          - {ips: [<host1>], roles: [master], env: [D=host, E=host]}",
    );

    site.run("apply -f Clusterfile").succeeds();
    site.run("run app:1 --once E=once").succeeds();

    let calls = site[0].take_calls();
    let seen =
        |index: usize| ["A", "B", "C", "D", "E"].map(|key| calls[index].var(key).unwrap_or("-"));
    assert_eq!(seen(0), ["image", "spec", "entry", "host", "host"]);
    assert_eq!(seen(1), ["-", "spec", "spec", "host", "host"]);
    assert_eq!(seen(2), ["image", "spec", "entry", "host", "once"]);
}

#[test]
fn an_apps_layers_stand_between_the_image_and_the_host() {
    let site = Site::start(1);
    let from = |first: char, layer: &str| {
        (first..='H').map(|key| format!("{key}={layer}")).collect::<Vec<_>>()
    };
    let kubefile = format!(
        "ENV {}\nAPP web local://start.sh\nAPPENV web {}\nLAUNCH [\"web\"]",
        from('A', "image").join(" "),
        from('B', "appenv").join(" "),
    );
    let probe = std::fs::read_to_string(repo_file("e2e/hosts/probe")).unwrap();
    site.image_with("shop:1", &kubefile, &[("start.sh", &probe)]);
    let [spec, entry, app, launch, host] =
        [('C', "spec"), ('D', "entry"), ('E', "app"), ('F', "launch"), ('G', "host")]
            .map(|(first, layer)| from(first, layer).join(", "));
    site.apply(&format!(
        "
        env: [{spec}]
        image: [{{name: 'shop:1', env: [{entry}]}}]
        apps:
          - appName: web
            env: [{app}]
            launch: {{shell: {{envs: [{launch}], filePaths: [start.sh]}}}}
        hosts: [{{ips: [<host1>], roles: [master], env: [{host}]}}]"
    ))
    .succeeds();
    site[0].take_call();

    site.run("run shop:1 --once H=once").succeeds();
    let call = site[0].take_call();
    let seen: Vec<_> = ('A'..='H').map(|key| &call.env[&key.to_string()]).collect();
    assert_eq!(seen, ["image", "appenv", "spec", "entry", "app", "launch", "host", "once"]);
    assert!(site[0].exists(&format!("{}/start.sh", call.folder)), "not the app's folder: {call:?}");
}

#[test]
fn a_repeated_key_is_a_list_that_is_replaced_whole() {
    let site = Site::start(1);
    site.image_with(
        "app:1",
        "COPY etc etc\nCMD [\"./probe \\\"$(SAN)\\\" \\\"$(cat etc/names)\\\"\"]",
        &[("etc/names.tmpl", "{{ range .SAN }}[{{ . }}]{{ end }}")],
    );
    let seen = || {
        let call = site[0].take_call();
        assert_eq!(call.env["SAN"], call.arguments[0]);
        call.arguments.join(" ")
    };

    site.apply("env: [SAN=a, SAN=b, SAN=c]\nimage: [app:1]").succeeds();
    assert_eq!(seen(), "a,b,c [a][b][c]");
    site.run("run app:1 -e SAN=d,e -e SAN=f").succeeds();
    assert_eq!(seen(), "d,e,f [d,e][f]");
    site.run("run app:1").succeeds();
    assert_eq!(seen(), "d,e,f [d,e][f]");
    site.run("run app:1 -e SAN=g -e SAN=g").succeeds();
    assert_eq!(seen(), "g,g [g][g]");
}

#[test]
fn a_key_that_is_no_identifier_reaches_only_templates_and_references() {
    let site = Site::start(1);
    site.image_with(
        "app:1",
        "COPY etc etc\nCMD [\"./probe $(etcd-dir) $(cat etc/dir)\"]",
        &[("etc/dir.tmpl", r#"{{ index . "etcd-dir" }}/rendered"#)],
    );

    site.run("run app:1 -e etcd-dir=/data <hosts>").succeeds();
    let call = site[0].take_call();
    assert_eq!(call.arguments, ["/data", "/data/rendered"]);
    assert_eq!(call.var("etcd-dir"), None);
}

#[test]
fn a_sealos_habit_that_means_something_else_here_is_pointed_out() {
    let site = Site::start(1);
    site.image("app:1", "");

    site.run("run app:1 -e A=1 -e LIST=1,2 <hosts>").succeeds().never_says("warning");
    site[0].take_call();
    site.run("run app:1 -e A=1,B=2").succeeds().says("warning");
    let call = site[0].take_call();
    assert_eq!((call.var("A"), call.var("B")), (Some("1,B=2"), None));

    site.write(
        "Clusterfile",
        "
        apiVersion: apps.sealos.io/v1beta1
        kind: Cluster
        metadata: {name: default}
        spec:
          ssh: {pk: <key>}
          hosts: [{ips: ['<host1>:22'], roles: [master]}]
          env: [TWICE=first, TWICE=last]
          image: [app:1]",
    );
    site.run("apply -f Clusterfile").succeeds().says("warning").says("TWICE");
    assert_eq!(site[0].take_call().var("TWICE"), Some("first,last"));
}

#[test]
fn nothing_of_the_operators_own_env_reaches_a_host() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["./probe $(MINE) \"$MINE\""]"#);

    let mut caulk = site.caulk.command(&site.fill("run app:1 <hosts>"));
    Outcome::of(caulk.env("MINE", "private")).succeeds();
    let call = site[0].take_call();
    assert_eq!(call.arguments, ["$(MINE)", ""]);
    assert_eq!((call.var("MINE"), call.var("CAULK_HOME")), (None, None));
}
