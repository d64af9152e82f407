//! `config`, `status`, `history`, `logs`, `gen` and `schema`.

use caulk_e2e::{Caulk, Site};
use serde_json::json;

#[test]
fn config_shows_a_clusterfile_that_asks_for_nothing_new() {
    let site = Site::start(2);
    site.image("a:1", "");
    site.image("b:1", "");
    site.run("run a:1 -e L=x -e L=$$y <hosts> -- ./probe $(L)").succeeds();
    site.run("run b:1").succeeds();

    let shown = site.run("config -o json").succeeds().json();
    assert_eq!((&shown["apiVersion"], &shown["kind"]), (&json!("caulk/v1"), &json!("Cluster")));
    let images = &shown["spec"]["image"];
    assert_eq!(images[0]["env"], json!(["L=x", "L=$$y"]));
    assert_eq!(images[0]["command"], json!(["./probe", "$(L)"]));
    assert!(images[1]["name"].as_str().unwrap().ends_with("b:1"), "{images}");

    for format in ["", "-o json"] {
        site.caulk.write("shown", site.run(&format!("config {format}")).succeeds().stdout);
        site.run("plan -f shown --check --prune").succeeds();
    }
}

#[test]
fn status_history_and_logs_tell_of_a_failure_without_it_being_run_again() {
    let site = Site::start(1);
    site.image("good:1", r#"CMD ["printf '%s-%s' said aloud"]"#);
    site.image("bad:1", "");
    site[0].fail("bad:1");
    site.run("run good:1 <hosts>").succeeds().says("said-aloud");
    site.run("run bad:1").fails();
    site[0].take_calls();

    site.run("logs 1").succeeds().prints("said-aloud").never_says("broke");
    site.run("logs").succeeds().prints("bad:1 broke");
    assert_eq!(site[0].ran(), "");

    site[0].stop();
    for command in ["status", "history"] {
        let shown = site.run(command).succeeds();
        let failed =
            |name| shown.stdout.lines().any(|it| it.contains(name) && it.contains("failed"));
        assert!(failed("bad") && !failed("good"), "{shown}");
    }
    assert_eq!(site.run("history -o json").succeeds().json().as_array().unwrap().len(), 2);
    assert!(site.run("status -o json").succeeds().json().to_string().contains("failed"));
}

#[test]
fn gen_writes_a_file_that_apply_takes() {
    let site = Site::start(2);
    site.image("tuning:1", "LABEL sealos.io.type=patch");

    let generated = site.run_with("gen tuning:1 <hosts> -e", &["V=a: 'b' #c"]).succeeds();
    assert_eq!(site.ran(), ["", ""]);

    site.caulk.write("Clusterfile", generated.stdout);
    site.run("apply -f Clusterfile").succeeds();
    for host in site.iter() {
        assert_eq!(host.take_call().var("V"), Some("a: 'b' #c"));
    }
}

#[test]
fn schema_describes_the_clusterfile() {
    let schema = Caulk::new().run("schema").succeeds().json();
    assert!(schema["$schema"].is_string(), "{schema}");
    for field in ["hosts", "image", "command", "dataRoot", "appFiles"] {
        assert!(schema.to_string().contains(&format!("\"{field}\":")), "{field}");
    }
}
