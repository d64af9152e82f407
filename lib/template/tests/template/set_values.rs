use caulk_template::set_value;

use crate::node;

#[test]
fn assignments_are_read_as_helm_reads_them() {
    for (assignment, expected) in [
        ("a.b[1]=1,c=2", "{keep: 1, a: {b: [null, 1]}, c: 2}"),
        ("keep.x=TRUE,n=null,e=", "{keep: {x: true}, n: null, e: ''}"),
        ("keep={a,1},b[0][0].c=x=y", "{keep: [a, 1], b: [[{c: x=y}]]}"),
        (
            r"keep=a\,b,k\.io/x=007,f=1.10,y=yes,",
            "{keep: 'a,b', k.io/x: '007', f: '1.10', y: 'yes'}",
        ),
    ] {
        let mut values = node("keep: 1");
        set_value(&mut values, assignment).unwrap();
        assert_eq!(values, node(expected), "{assignment}");
    }
}

#[test]
fn a_slip_is_refused_without_showing_a_value() {
    let deep = format!("{}a=secret", "a.".repeat(40));
    for assignment in
        ["a=1,secret", "=secret", "a[x]=secret", "a[99999]=secret", "a={secret", &deep]
    {
        let message = set_value(&mut node("{}"), assignment).unwrap_err().to_string();
        assert!(
            message.starts_with("invalid assignment") && !message.contains("secret"),
            "{message}"
        );
    }
}
