//! A run pulls what the store lacks, and only after a yes.

use caulk_e2e::{Caulk, Registry, WebServer, reply};

use crate::operator::Operator;

/// A registry with `labring/shop:1`, which prints `its-output`.
fn hub_with_shop(publisher: &Caulk) -> Registry {
    let hub = publisher.debian_registry();
    publisher.image("shop:1", "", "its-output");
    publisher.run(&format!("push shop:1 {hub}/labring/shop:1")).succeeds();
    hub
}

#[test]
fn run_asks_before_it_pulls() {
    let (publisher, site) = (Caulk::new(), Caulk::new());
    let hub = hub_with_shop(&publisher);
    let run = format!("run {hub}/labring/shop:1");
    site.run(&run).fails().says("not in the store").says("a pull needs a yes");
    site.run(&format!("{run} --force")).fails().says("a pull needs a yes");
    site.run_at_terminal(&run, "n\n").fails().says("was not yes");
    site.run(&format!("{run} far.example/other:1 --yes"))
        .fails()
        .says("other:1 is not in the store");
    site.run(&format!("run {hub}/labring/slip:1 --yes")).fails().says("cannot pull");
    assert_eq!(site.names(), "");

    site.run_at_terminal(&run, "y\n").succeeds().says("its-output");
    // The cluster keeps its image without the name.
    site.run(&format!("rmi --force {hub}/labring/shop:1")).succeeds();
    site.run(&run).succeeds().never_says("pull");
}

#[test]
fn apply_pulls_short_names_from_the_default_registry() {
    let (publisher, site) = (Caulk::new(), Caulk::new());
    let hub = hub_with_shop(&publisher);
    let head = "apiVersion: apps.sealos.io/v1beta1\nkind: Cluster\nmetadata: {name: default}";
    site.write("Clusterfile", format!("{head}\nspec: {{image: ['labring/shop:1']}}"));
    site.run("apply --yes").fails().says("not in the store").never_says("This pulls");

    let mirror = [("CAULK_DEFAULT_REGISTRY", &*hub.to_string())];
    site.run_in(&mirror, "plan").fails().says("not in the store");
    site.run_in(&mirror, "apply").fails().says(&format!("from {hub}/labring/shop"));
    site.run_in(&mirror, "apply --yes").succeeds().says("its-output");
    assert_eq!(site.names(), "labring/shop:1");
}

#[test]
fn a_short_name_means_docker_hub_which_no_run_asks_without_a_yes() {
    let site = Caulk::new();
    // It would get any request, and lets none through.
    let proxy = WebServer::start(|_| reply(403, &[], ""));
    let address = format!("http://{proxy}");
    let online = [("CAULK_OFFLINE", "0"), ("HTTPS_PROXY", &*address), ("HTTP_PROXY", &*address)];
    site.run_in(&online, "run labring/shop:1").fails().says("from docker.io/labring/shop,");
    site.run_in(&online, "run shop:1").fails().says("from docker.io/library/shop,");

    site.run_in(&online, "run localhost/team/shop:1").fails().never_says("docker.io");
    let image = "spec: {image: ['localhost/team/shop:1']}";
    site.write("Clusterfile", format!("apiVersion: caulk/v1\nkind: Cluster\n{image}"));
    site.run_in(&online, "apply").fails().says("not in the store").never_says("docker.io");
    site.write("app/Kubefile", "FROM labring/slip:1");
    site.run_in(&online, "run ./app").fails().says("not in the store");
    assert!(proxy.requests().is_empty());
}
