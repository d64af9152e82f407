//! Properties that hold for every Spec.

use caulk_spec::edit::merge;
use caulk_spec::{AppFile, AppSpec, Assignment, Cluster, Content, Entry, Env, Host, Secret, Spec};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{CAULK, SEALER, file, load};

const ANY_TEXT: &str = "[^\\x00]{0,6}|[ $'\"#:,\\\\\n\r\t0-9a{-]{0,8}|007|no|null|~|1\\.10";

fn env() -> impl Strategy<Value = Env> {
    vec(("[AB]|etcd-dir", ANY_TEXT), 0..4)
        .prop_map(|pairs| pairs.into_iter().map(|(key, value)| Assignment { key, value }).collect())
}

fn any_spec() -> impl Strategy<Value = Spec> {
    let images = btree_map("[a-c]", ("[12]", env(), vec(ANY_TEXT, 0..2)), 0..3);
    let apps = btree_map("[xy]", vec(any::<u8>(), 0..5), 0..2);
    (btree_set("[h-k]", 1..4), images, apps, env(), "[^\\x00]{1,6}|007|no|null").prop_map(
        |(hosts, images, apps, env, password)| {
            let mut spec = Spec { env, ..Spec::default() };
            spec.ssh.passwd = Some(Secret::Typed(password));
            spec.hosts = hosts
                .iter()
                .map(|name| Host::new(name.parse().expect("a valid name"), "node"))
                .collect();
            for (name, (tag, env, command)) in images {
                spec.image.push(Entry {
                    env,
                    command,
                    ..Entry::new(format!("{name}:{tag}").parse().expect("a valid name"))
                });
            }
            for (name, bytes) in apps {
                let path: caulk_spec::InnerPath = "a".to_owned().try_into().expect("a valid name");
                let file = AppFile {
                    file_path: path.into(),
                    values: Content(bytes),
                    value_type: Default::default(),
                    pre_processor: None,
                };
                spec.apps.push(AppSpec {
                    app_name: name.into(),
                    app_files: vec![file],
                    ..AppSpec::default()
                });
            }
            spec
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_printed_or_recorded_reads_back_the_same(spec in any_spec()) {
        let cluster = Cluster::new(Default::default(), spec);
        let json = serde_json::to_string(&cluster).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Cluster>(&json).unwrap(), &cluster);
        prop_assert_eq!(&load(&cluster.to_yaml().unwrap()).unwrap().cluster, &cluster);
    }

    #[test]
    fn applying_a_file_twice_is_applying_it_once(recorded in any_spec(), last in any_spec(), file in any_spec(), prune: bool) {
        let once = merge(&recorded, &last, &file, prune).spec;
        prop_assert_eq!(&merge(&once, &file, &file, prune).spec, &once);
        for entry in &file.image {
            let merged = once.entry(entry.id()).unwrap();
            prop_assert_eq!(&merged.name, &entry.name);
            prop_assert!(entry.env.keys().all(|key| merged.env.get(key) == entry.env.get(key)));
        }
    }

    #[test]
    fn any_shape_in_any_field_loads_or_is_refused_with_a_cause(
        dialect in prop::sample::select(vec![CAULK, SEALER]),
        fields in btree_map(
            "hosts|ssh|image|env|apps|cmd|masters|network|configs|appNames",
            "null|1|''|é/É|\\[\\]|\\{\\}|\\[(null|1|\\[\\]|\\{(ips|env|ssh|name|launch|process): (null|é|\\[(null|\\{\\}|::/0)\\])\\})\\]",
            0..4,
        ),
    ) {
        let fields: Vec<String> = fields.iter().map(|(key, value)| format!("{key}: {value}")).collect();
        if let Err(problems) = load(&file(dialect, &format!("{{{}}}", fields.join(", ")))) {
            prop_assert!(problems.has_errors());
        }
    }
}
