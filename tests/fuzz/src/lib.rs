//! What must hold of the parsers that we wrote, on any input. The property tests and the fuzzer both check it.

use std::{cmp::Ordering, sync::LazyLock};

use nodegroup_aks::Aks;
use nodegroup_duplo::Duplo;
use nodegroup_eks::Eks;
use nodegroup_gke::Gke;
use nodegroup_group::{Cloud, Version};
use nodegroup_plugin::{Json, Path, Props, Shape, Value};
use nodegroup_scaleway::Scaleway;
use pulumi_resource_nodegroup::NodeGroups;

/// The provider, for the shapes of its inputs and settings.
pub static PACKAGE: LazyLock<NodeGroups> = LazyLock::new(NodeGroups::default);

fn clouds_that(answers: [bool; 5]) -> Vec<&'static str> {
    [Eks::KEY, Gke::KEY, Aks::KEY, Scaleway::KEY, Duplo::KEY]
        .into_iter()
        .zip(answers)
        .filter_map(|(key, yes)| yes.then_some(key))
        .collect()
}

/// The clouds that take this for the id of a group.
pub fn clouds_of_group(id: &str) -> Vec<&'static str> {
    clouds_that([
        Eks::recognises(id),
        Gke::recognises(id),
        Aks::recognises(id),
        Scaleway::recognises(id),
        Duplo::recognises(id),
    ])
}

/// The clouds that take this for the id of a cluster.
pub fn clouds_of_cluster(id: &str) -> Vec<&'static str> {
    fn takes<C: Cloud>(id: &str) -> bool {
        C::in_cluster(id).is_some()
    }
    clouds_that([takes::<Eks>(id), takes::<Gke>(id), takes::<Aks>(id), takes::<Scaleway>(id), takes::<Duplo>(id)])
}

/// Whether an id means nothing special in a URL or a shell. What stands before `/projects/` in a link is dropped.
fn is_plain(id: &str) -> bool {
    // The name of an Azure resource group may have brackets, any letter, and several dots in a row.
    if Aks::recognises(id) || Aks::in_cluster(id).is_some() {
        let climbs = id.split('/').any(|segment| segment.ends_with('.'));
        return !climbs && id.chars().all(|c| c.is_alphanumeric() || "-_./()".contains(c));
    }
    let kept = id.split_once("/projects/").map_or(id, |(_, kept)| kept);
    !kept.contains("..") && kept.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
}

/// Whatever passes for an id is plain, and a group's belongs to one cloud.
pub fn check_id(text: &str) {
    let groups = clouds_of_group(text);
    assert!(groups.len() <= 1, "{text:?}: {groups:?}");
    assert!(is_plain(text) || groups.is_empty() && clouds_of_cluster(text).is_empty(), "{text:?}");
}

/// Whatever passes for a path can be printed and followed.
pub fn check_path(text: &str) {
    // Pulumi's syntax cannot spell a key that ends in a backslash.
    if let Some(path) = Path::parse(text).filter(|path| !path.to_string().contains("\\\"]")) {
        assert_eq!(Path::parse(&path.to_string()), Some(path.clone()));
        let mut root = Json::Null;
        path.set(&mut root, Some(true.into()));
        assert_eq!(path.get(&root).is_some(), path == path.outside_lists());
    }
}

/// Whatever passes for a version compares the same both ways.
pub fn check_versions(a: &str, b: &str) {
    assert_eq!(Version::compare(a, b), Version::compare(b, a).map(Ordering::reverse));
    if let Some(parsed) = Version::parse(a) {
        assert_eq!(a.split(['.', '-']).nth(1).map(str::parse), Some(Ok(parsed.minor())));
    }
}

/// Any value has one clean form, which survives every conversion.
pub fn check_value(shape: &Shape, value: Value) {
    let first = shape.conform(value);
    // A missing secret is a fault, and its stand-in is marked secret only by the next reading.
    let clean = if first.faults.is_empty() { first.value } else { shape.conform(first.value).value };
    let again = shape.conform(clean.clone());
    assert_eq!((&again.value, again.faults), (&clean, Vec::new()));
    assert_eq!(Value::from_struct(clean.clone().into_struct()).unwrap(), clean);
    assert_eq!(Props::split(clean.clone(), Some(shape)).join(), clean);
}
