//! The parsers that we wrote, on valid text, on valid text with a few edits, and on junk. `make fuzz` runs them longer.

use std::{cmp::Ordering, sync::LazyLock};

use nodegroup_duplo::Duplo;
use nodegroup_eks::Eks;
use nodegroup_gke::Gke;
use nodegroup_group::{Cloud, Version};
use nodegroup_plugin::{Json, Package, Path, Props, Shape, Value};
use nodegroup_scaleway::Scaleway;
use proptest::{
    prelude::*,
    sample::{Index, select},
    string::string_regex,
    test_runner::RngSeed,
};
use pulumi_resource_nodegroup::NodeGroups;

static PACKAGE: LazyLock<NodeGroups> = LazyLock::new(NodeGroups::default);

const PARTS: [(&str, &str); 6] = [
    ("ARN", "arn:aws:eks:(us-east-1|eu-west-3):[0-9]{12}"),
    ("NAME", "[a-z][a-z0-9-]{0,8}[a-z0-9]"),
    ("LINK", "(https://container\\.googleapis\\.com/v1/)?"),
    ("PLACE", "(us-central1|europe-west4)(-[a-c])?"),
    ("UUID", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    ("HEX", "[0-9a-fA-F]{24}"),
];
const GROUP_IDS: [(&str, &str); 4] = [
    ("eks", "ARN:nodegroup/NAME/NAME/UUID|NAME:NAME"),
    (
        "gke",
        "LINKprojects/NAME/(locations|zones)/PLACE/clusters/NAME/nodePools/NAME|((NAME|[0-9]{12})/)?PLACE/NAME/NAME",
    ),
    ("scaleway", "(fr-par|NL-AMS|par1)/UUID"),
    ("duplo", "HEX/HEX"),
];
const CLUSTER_IDS: [(&str, &str); 4] = [
    ("eks", "ARN:cluster/NAME"),
    ("gke", "LINKprojects/NAME/locations/PLACE/clusters/NAME"),
    ("scaleway", "(fr-par|NL-AMS|par1)/UUID"),
    ("duplo", "HEX/HEX"),
];
const EDIT: &str = r#"[/:.+?%#&*"'\[\]\\ \n\x00é日0a-]{0,2}|/\.\./|\PC"#;

/// An id, and the cloud whose it is.
fn id(forms: [(&'static str, &str); 4]) -> impl Strategy<Value = (&'static str, String)> {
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

fn clouds_that(answers: [bool; 4]) -> Vec<&'static str> {
    [Eks::KEY, Gke::KEY, Scaleway::KEY, Duplo::KEY]
        .into_iter()
        .zip(answers)
        .filter_map(|(key, yes)| yes.then_some(key))
        .collect()
}

fn clouds_of_group(id: &str) -> Vec<&'static str> {
    clouds_that([Eks::recognises(id), Gke::recognises(id), Scaleway::recognises(id), Duplo::recognises(id)])
}

fn clouds_of_cluster(id: &str) -> Vec<&'static str> {
    fn takes<C: Cloud>(id: &str) -> bool {
        C::in_cluster(id).is_some()
    }
    clouds_that([takes::<Eks>(id), takes::<Gke>(id), takes::<Scaleway>(id), takes::<Duplo>(id)])
}

/// Whether an id means nothing special in a URL or a shell. What stands before `/projects/` in a link is dropped.
fn is_plain(id: &str) -> bool {
    let kept = id.split_once("/projects/").map_or(id, |(_, kept)| kept);
    !kept.contains("..") && kept.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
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

fn assert_conforms(shape: &Shape, value: Value) {
    let first = shape.conform(value);
    // A missing secret is a fault, and its stand-in is marked secret only by the next reading.
    let clean = if first.faults.is_empty() { first.value } else { shape.conform(first.value).value };
    let again = shape.conform(clean.clone());
    assert_eq!((&again.value, again.faults), (&clean, Vec::new()));
    assert_eq!(Value::from_struct(clean.clone().into_struct()).unwrap(), clean);
    assert_eq!(Props::split(clean.clone(), Some(shape)).join(), clean);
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
        let groups = clouds_of_group(&text);
        prop_assert!(groups.len() <= 1);
        prop_assert!(is_plain(&text) || groups.is_empty() && clouds_of_cluster(&text).is_empty());
    }

    #[test]
    fn whatever_passes_for_a_path_is_printed_and_followed(
        text in edited(string_regex(r#"[a-c]{1,2}(\.[a-c*]|\[[0-9]{1,21}\]|\["([a./é]|\\"){0,4}"\]){0,4}"#).unwrap()),
    ) {
        // Pulumi's syntax cannot spell a key that ends in a backslash.
        if let Some(path) = Path::parse(&text).filter(|path| !path.to_string().contains("\\\"]")) {
            prop_assert_eq!(Path::parse(&path.to_string()), Some(path.clone()));
            let mut root = Json::Null;
            path.set(&mut root, Some(true.into()));
            prop_assert_eq!(path.get(&root).is_some(), path == path.outside_lists());
        }
    }

    #[test]
    fn versions_are_ordered_by_their_numbers(a in version(), b in version()) {
        let numbers = |text: &str| text.replace("-gke", "").split('.').map(|part| part.parse().unwrap()).collect::<Vec<u32>>();
        let expected = numbers(&a).into_iter().zip(numbers(&b)).map(|(a, b)| a.cmp(&b)).find(|order| order.is_ne());
        prop_assert_eq!(Version::compare(&a, &b), Some(expected.unwrap_or(Ordering::Equal)));
    }

    #[test]
    fn whatever_passes_for_a_version_compares_both_ways(a in edited(version()), b in version()) {
        prop_assert_eq!(Version::compare(&a, &b), Version::compare(&b, &a).map(Ordering::reverse));
        if let Some(parsed) = Version::parse(&a) {
            prop_assert_eq!(a.split(['.', '-']).nth(1).unwrap().parse(), Ok(parsed.minor()));
        }
    }

    #[test]
    fn any_inputs_have_one_clean_form(value in value(PACKAGE.0.inputs())) {
        assert_conforms(PACKAGE.0.inputs(), value);
    }

    #[test]
    fn any_settings_have_one_clean_form(value in value(PACKAGE.settings())) {
        assert_conforms(PACKAGE.settings(), value);
    }
}
