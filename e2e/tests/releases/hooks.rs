//! When hooks run, and what they are told.

use caulk_e2e::Helm;

use crate::project::Project;

const HELMFILE: &str = r#"
hooks:
- events: [prepare, cleanup]
  command: ./note
  args: ["{{ .Event.Error }}", "{{ .Event.Name }}", "{{ .HelmfileCommand }}"]
releases:
- name: web
  chart: ./app
  hooks:
  - events: [prepare, preapply, presync, postsync, preuninstall, postuninstall, cleanup]
    command: ./note
    args: ["{{ .Release.Name }}", "{{ .Event.Name }}", "{{ .HelmfileCommand }}{{ if .Event.Error }}!{{ end }}"]
    showlogs: true
"#;

const NOTE: &str =
    "#!/bin/sh\nprintf '%s:%s:%s ' \"$@\" >>events\necho \"at $2\"\ntest ! -e \"refuse-$2\"\n";

fn project(namespace: &str) -> Project {
    let project = Project::in_cluster(Helm::V4, namespace, HELMFILE);
    project.write("note", NOTE);
    project
}

#[test]
fn hooks_run_around_each_step() {
    let project = project("hooks");
    let events = |command: &str, own: &str| {
        format!("<nil>:prepare:{command} web:prepare:{command} {own} <nil>:cleanup:{command} ")
    };

    project.helmfile("apply").succeeds().says("hook[presync] logs | at presync");
    let own = "web:preapply:apply web:presync:sync web:postsync:sync web:cleanup:sync";
    assert_eq!(project.take("events"), events("apply", own));

    project.helmfile("apply").succeeds();
    assert_eq!(project.take("events"), events("apply", "web:cleanup:apply"));

    project.helmfile("destroy").succeeds();
    let own = "web:preuninstall:delete web:postuninstall:delete";
    assert_eq!(project.take("events"), events("destroy", own));
}

#[test]
fn a_hook_that_fails_stops_its_release_and_later_hooks_are_told() {
    let project = project("refusing");
    project.write("refuse-presync", "");

    project.helmfile("sync").fails().says("presync hook `./note`").says("helmfile.yaml:10");
    assert!(project.take_changes().is_empty());
    let events = project.take("events");
    assert!(
        events.contains("web:postsync:sync! ") && events.ends_with("at presync:cleanup:sync "),
        "{events}"
    );
}
