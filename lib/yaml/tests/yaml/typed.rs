use std::collections::BTreeMap;
use std::ffi::CString;
use std::net::Ipv4Addr;

use caulk_yaml::{Node, Spanned, emit, from_node, to_node};
use serde::{Deserialize, Serialize};

use crate::node;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Host {
    passwd: Option<String>,
    port: u16,
    sudo: bool,
    ips: Vec<Spanned<Ipv4Addr>>,
    labels: BTreeMap<String, String>,
    role: Option<Role>,
    extra: Node,
    next: Option<Box<Host>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Master,
    Custom { name: String },
}

fn host(text: &str) -> Host {
    from_node(&node(text)).unwrap().value
}

fn refusal(text: &str) -> String {
    from_node::<Host>(&node(text)).unwrap_err().to_string()
}

#[test]
fn the_type_asked_for_decides_what_a_scalar_means() {
    for text in ["007", "1.10", "0x1F", "true", "1e3"] {
        assert_eq!(host(&format!("passwd: {text}")).passwd.unwrap(), text);
    }
    let quoted = host("{port: '22', sudo: \"yes\"}");
    assert_eq!((quoted.port, quoted.sudo), (22, true));
    assert_eq!(host("passwd:\nips:\nlabels:\n"), Host::default());
    assert_eq!(host("~"), Host::default());
}

#[test]
fn errors_point_at_the_innermost_node_and_keep_its_value_to_themselves() {
    for (text, start) in [
        ("ips: {hunter2: x}", "f.yaml:1:6: expected a list, found a mapping"),
        ("next:\n  port: hunter2", "f.yaml:2:9: expected a whole number, found a string"),
        ("port: 70000", "f.yaml:1:7: expected a whole number from 0 to 65535"),
        ("sudo: hunter2", "f.yaml:1:7: expected true or false, found a string"),
        ("next: hunter2", "f.yaml:1:7: expected a mapping, found a string"),
        ("ips:\n- 10.0.0.1\n- hunter2", "f.yaml:3:3: invalid IPv4"),
        ("role: hunter2", "f.yaml:1:7: this is not one of the allowed values (choose from: master"),
        ("role:\n  custom: {}", "f.yaml:2:11: the field `name` is missing"),
    ] {
        let error = refusal(text);
        assert!(error.starts_with(start) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_password_is_never_lost_to_a_tag_or_an_anchor() {
    for value in ["!hunter2", "!!hunter2", "!", "!hunter2 more", "&hunter2"] {
        let error = refusal(&format!("passwd: {value}\nport: 1"));
        assert!(error.starts_with("f.yaml:1:") && error.contains("in quotes"), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
    assert_eq!(node("!hunter2").as_str(), None);
    assert_eq!(host("passwd: !!str 1").passwd.unwrap(), "1");
    assert_eq!(host("passwd: &shared x").passwd.unwrap(), "x");
}

#[test]
fn unknown_fields_are_listed_with_their_places() {
    let unknown = from_node::<Host>(&node("prot: 1\nnext:\n  x: 2\n")).unwrap().unknown;
    let places: Vec<_> =
        unknown.iter().map(|field| (&*field.name, field.span.as_ref().unwrap().line())).collect();
    assert_eq!(places, [("prot", 1), ("x", 3)]);
    assert!(unknown[0].known.contains(&"port"));
}

#[test]
fn spans_and_subtrees_pass_through_typed_models() {
    let host = host("ips: [10.0.0.1]\nextra:\n  mode: 0644\nrole: {custom: {name: 'on'}}\n");
    assert_eq!(host.ips[0].span.as_ref().unwrap().to_string(), "f.yaml:1:7");
    assert_eq!(host.extra.get("mode").unwrap().span().unwrap().line(), 3);
    assert_eq!(
        emit(&to_node(&host).unwrap()),
        "passwd: null\nport: 0\nsudo: false\nips:\n- 10.0.0.1\nlabels: {}\n\
         role:\n  custom:\n    name: \"on\"\nextra:\n  mode: 0644\nnext: null\n"
    );
    let stored: Host = serde_json::from_str(&serde_json::to_string(&host).unwrap()).unwrap();
    assert_eq!(stored, host);
    assert!(stored.ips[0].span.is_none());
}

#[test]
fn bytes_come_from_base64_or_from_text() {
    let bytes = |text| from_node::<CString>(&node(text)).map(|read| read.value.into_bytes());
    assert_eq!(bytes("!!binary |\n  /2\n  E=\n").unwrap(), b"\xffa");
    assert_eq!(bytes("é").unwrap(), "é".as_bytes());
    assert!(bytes("!!binary '?'").unwrap_err().to_string().contains("base64"));
}
