//! Values and paths survive every conversion.

use nodegroup_plugin::{Path, Props, Value};
use proptest::{prelude::*, test_runner::RngSeed};

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        Just(Value::Unknown),
        any::<bool>().prop_map(Value::Bool),
        any::<i32>().prop_map(|number| Value::Number(number.into())),
        prop::num::f64::NORMAL.prop_map(Value::Number),
        ".{0,12}".prop_map(Value::String),
    ];
    leaf.prop_recursive(6, 48, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::Array),
            prop::collection::btree_map(".{0,6}", inner.clone(), 0..5).prop_map(Value::Object),
            inner.prop_map(Value::secret),
        ]
    })
}

fn properties() -> impl Strategy<Value = Value> {
    prop::collection::btree_map(".{0,6}", value(), 0..5).prop_map(Value::Object)
}

fn path() -> impl Strategy<Value = Path> {
    let key = r#"[a-z.*/"\[\]\\ é]{0,6}"#.prop_filter("has no spelling", |key| !key.ends_with('\\'));
    prop::collection::vec(prop::result::maybe_ok(key, 0..99usize), 0..5).prop_map(|steps| {
        steps.into_iter().fold(Path::default(), |path, step| match step {
            Ok(key) => path.key(&key),
            Err(index) => path.index(index),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_value_survives_the_wire(properties in properties()) {
        prop_assert_eq!(Value::from_struct(properties.clone().into_struct())?, properties);
    }

    #[test]
    fn secrets_and_unknowns_return_to_their_places(properties in properties()) {
        prop_assert_eq!(Props::split(properties.clone(), None).join(), properties);
    }

    #[test]
    fn a_printed_path_reads_back(path in path()) {
        prop_assert_eq!(Path::parse(&path.to_string()), Some(path));
    }

    #[test]
    fn whatever_reads_as_a_path_prints_as_the_same_path(text in r#"[a1.*"\[\]é]{0,12}"#) {
        if let Some(path) = Path::parse(&text) {
            prop_assert_eq!(Path::parse(&path.to_string()), Some(path));
        }
    }
}
