//! The everyday job: an image of manifests, applied over SSH to a real kube-apiserver.

use caulk_e2e::{ApiServer, Helm, Site, repo_file};

const OBJECTS: &str = "configmap/guestbook\nservice/guestbook\ndeployment.apps/guestbook\n";

fn site_with_image() -> Site {
    let site = Site::start(1);
    ApiServer::shared().equip(&site.hosts, &site[0], Helm::V4);
    let context =
        repo_file("e2e/tests/kubectl/image/Kubefile").canonicalize().expect("the Kubefile");
    site.run_with("build -t guestbook:1", &[&context.with_file_name("").to_string_lossy()])
        .succeeds();
    site
}

fn objects_in(namespace: &str) -> String {
    let selection = "configmaps,services,deployments --field-selector metadata.name=guestbook";
    ApiServer::shared()
        .kubectl(&format!("get {selection} -n {namespace} -o name"))
        .succeeds()
        .stdout
}

#[test]
fn manifests_land_in_the_namespace_that_was_given_and_remembered() {
    let (site, server) = (site_with_image(), ApiServer::shared());

    site.run("run guestbook:1 -e NAMESPACE=lobby <hosts>")
        .succeeds()
        .says("deployment.apps/guestbook created");
    assert_eq!(objects_in("lobby"), OBJECTS);
    server
        .kubectl("get deployment guestbook -n lobby -o yaml")
        .prints("- --namespace=$(NAMESPACE)");

    server.kubectl("delete service guestbook -n lobby").succeeds();
    site.run("run guestbook:1").succeeds();
    assert_eq!(objects_in("lobby"), OBJECTS);
    assert_eq!(objects_in("guestbook") + &objects_in("default"), "");
}

#[test]
fn the_servers_refusal_is_shown_and_a_mended_value_goes_through() {
    let site = site_with_image();

    site.apply("image: [{name: 'guestbook:1', env: [NAMESPACE=Not_Valid]}]")
        .fails()
        .says("RFC 1123");
    site.apply("image: [{name: 'guestbook:1', env: [NAMESPACE=valid]}]").succeeds();
    assert_eq!(objects_in("valid"), OBJECTS);
}
