//! The parsers that we wrote, on valid text, on valid text with a few edits, and on junk.

use std::cmp::Ordering;

use nodegroup_fuzz::{PACKAGE, check_id, check_path, check_value, check_versions, clouds_of_cluster, clouds_of_group};
use nodegroup_group::Version;
use nodegroup_plugin::{Package, Shape, Value};
use proptest::{
    prelude::*,
    sample::{Index, select},
    string::string_regex,
    test_runner::RngSeed,
};

const PARTS: [(&str, &str); 7] = [
    (
        "ARM",
        "/subscriptions/UUID/resource[gG]roups/(NAME|Shop\\(1\\)\\.eu)/providers/Microsoft\\.ContainerService/managed[cC]lusters/NAME",
    ),
    ("ARN", "arn:aws:eks:(us-east-1|eu-west-3):[0-9]{12}"),
    ("NAME", "[a-z][a-z0-9-]{0,8}[a-z0-9]"),
    ("LINK", "(https://container\\.googleapis\\.com/v1/)?"),
    ("PLACE", "(us-central1|europe-west4)(-[a-c])?"),
    ("UUID", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    ("HEX", "[0-9a-fA-F]{24}"),
];
const GROUP_IDS: [(&str, &str); 5] = [
    ("aks", "ARM/agent[pP]ools/[a-z][a-z0-9]{0,11}"),
    ("eks", "ARN:nodegroup/NAME/NAME/UUID|NAME:NAME"),
    (
        "gke",
        "LINKprojects/NAME/(locations|zones)/PLACE/clusters/NAME/nodePools/NAME|((NAME|[0-9]{12})/)?PLACE/NAME/NAME",
    ),
    ("scaleway", "(fr-par|NL-AMS|par1)/UUID"),
    ("duplo", "HEX/HEX"),
];
const CLUSTER_IDS: [(&str, &str); 5] = [
    ("aks", "ARM"),
    ("eks", "ARN:cluster/NAME"),
    ("gke", "LINKprojects/NAME/locations/PLACE/clusters/NAME"),
    ("scaleway", "(fr-par|NL-AMS|par1)/UUID"),
    ("duplo", "HEX/HEX"),
];
const EDIT: &str = r#"[/:.+?%#&*"'\[\]\\ \n\x00é日0a-]{0,2}|/\.\./|\PC"#;

/// An id, and the cloud whose it is.
fn id(forms: [(&'static str, &str); 5]) -> impl Strategy<Value = (&'static str, String)> {
    prop::strategy::Union::new(forms.map(|(cloud, form)| {
        let pattern = PARTS.iter().fold(form.to_owned(), |form, (name, part)| form.replace(name, part));
        (Just(cloud), string_regex(&pattern).unwrap())
    }))
}

/// Near misses reach further into a parser than junk does.
fn edited(valid: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..3usize, string_regex(EDIT).unwrap());
    (valid, prop::collection::vec(edit, 1..3)).prop_map(|(text, edits)| {
        edits.into_iter().fold(text, |mut text, (place, length, new)| {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.ceil_char_boundary(start + length), &new);
            text
        })
    })
}

fn version() -> impl Strategy<Value = String> {
    string_regex(r"[01]\.[0-9]{1,2}(\.[0-9](-gke\.[0-9]{1,4})?)?").unwrap()
}

/// Values with the field names and the words of `shape` in any places, among junk.
fn value(shape: &Shape) -> impl Strategy<Value = Value> + use<> {
    fn words(shape: &Shape) -> Vec<String> {
        match shape {
            Shape::List(item) | Shape::Map(item) => words(item),
            Shape::Enum(known) => known.values.iter().map(|(word, _)| word.to_lowercase()).collect(),
            _ => {
                shape.properties().flat_map(|(key, inner)| [vec![key.clone()], words(&inner.shape)].concat()).collect()
            }
        }
    }
    let top = select(shape.properties().map(|(key, _)| key.clone()).collect::<Vec<_>>());
    let typed = select(
        &["3", " TRUE", "1e400", "NaN", "-0", "", " / ", "[1,[null]]", r#"{"mode":"evict"}"#, "{", "key", "effect"][..],
    );
    let text =
        prop_oneof![select(words(shape)), edited(typed.clone().prop_map(String::from)), typed.prop_map(String::from)]
            .boxed();
    let leaf = prop_oneof![
        1 => select(vec![Value::Null, Value::Unknown, Value::Bool(true), Value::Number(2.0)]),
        1 => prop::num::f64::ANY.prop_map(Value::Number),
        3 => text.clone().prop_map(Value::String),
    ];
    let any = leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
            prop::collection::btree_map(text.clone(), inner.clone(), 0..6).prop_map(Value::Object),
            inner.prop_map(Value::secret),
        ]
    });
    prop::collection::btree_map(top, any, 0..6).prop_map(Value::Object)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_groups_id_belongs_to_its_cloud_alone((cloud, id) in id(GROUP_IDS)) {
        prop_assert_eq!(clouds_of_group(&id), [cloud]);
    }

    #[test]
    fn a_clusters_id_belongs_to_its_cloud_alone((cloud, id) in id(CLUSTER_IDS)) {
        prop_assert_eq!(clouds_of_cluster(&id), [cloud]);
    }

    #[test]
    fn whatever_passes_for_an_id_is_plain(
        text in edited(prop_oneof![id(GROUP_IDS), id(CLUSTER_IDS)].prop_map(|(_, id)| id)),
    ) {
        check_id(&text);
    }

    #[test]
    fn whatever_passes_for_a_path_is_printed_and_followed(
        text in edited(string_regex(r#"[a-c]{1,2}(\.[a-c*]|\[[0-9]{1,21}\]|\["([a./é]|\\"){0,4}"\]){0,4}"#).unwrap()),
    ) {
        check_path(&text);
    }

    #[test]
    fn versions_are_ordered_by_their_numbers(a in version(), b in version()) {
        let numbers = |text: &str| text.replace("-gke", "").split('.').map(|part| part.parse().unwrap()).collect::<Vec<u32>>();
        let expected = numbers(&a).into_iter().zip(numbers(&b)).map(|(a, b)| a.cmp(&b)).find(|order| order.is_ne());
        prop_assert_eq!(Version::compare(&a, &b), Some(expected.unwrap_or(Ordering::Equal)));
    }

    #[test]
    fn whatever_passes_for_a_version_compares_both_ways(a in edited(version()), b in version()) {
        check_versions(&a, &b);
    }

    #[test]
    fn any_inputs_have_one_clean_form(value in value(PACKAGE.0.inputs())) {
        check_value(PACKAGE.0.inputs(), value);
    }

    #[test]
    fn any_settings_have_one_clean_form(value in value(PACKAGE.settings())) {
        check_value(PACKAGE.settings(), value);
    }
}
