//! The block in AKS's JSON, where some of its parts have another place, and abbreviations are in upper case.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Error, Json, Path, Result, Segment, lean};
use nodegroup_plugin::{ObjectShape, Shape};

use crate::block::Block;

static SHAPE: LazyLock<Shape> = LazyLock::new(|| Shape::Object(ObjectShape::of::<Block>()));

/// The inputs that a pool has elsewhere, or under a name that differs in more than its case.
const MOVED: [(&str, &str); 9] = [
    ("zones", "availabilityZones"),
    ("subnetId", "vnetSubnetID"),
    ("snapshotId", "creationData.sourceResourceId"),
    ("spot.evictionPolicy", "scaleSetEvictionPolicy"),
    ("spot.maxPrice", "spotMaxPrice"),
    ("nodePublicIp.enabled", "enableNodePublicIP"),
    ("nodePublicIp.prefixId", "nodePublicIPPrefixID"),
    ("upgradeSettings.drainTimeoutMinutes", "upgradeSettings.drainTimeoutInMinutes"),
    ("upgradeSettings.nodeSoakMinutes", "upgradeSettings.nodeSoakDurationInMinutes"),
];

/// The inputs that are no field of a pool.
const NOT_IN_POOL: [&str; 4] = ["cluster", "spot", "nodePublicIp", "upgradeSettings.maxSurgePercentage"];

/// The API's names that differ from ours in their case alone.
const SPELLINGS: [&str; 17] = [
    "capacityReservationGroupID",
    "containerLogMaxSizeMB",
    "enableFIPS",
    "enableUltraSSD",
    "enableVTPM",
    "hostGroupID",
    "kubeDNSOverrides",
    "linuxOSConfig",
    "localDNSProfile",
    "netIpv4TcpkeepaliveIntvl",
    "nodePublicIPTags",
    "osSKU",
    "podIPAllocationMode",
    "podSubnetID",
    "proximityPlacementGroupID",
    "swapFileSizeMB",
    "vnetDNSOverrides",
];

fn api_name(name: &str) -> &str {
    SPELLINGS.into_iter().find(|spelling| spelling.eq_ignore_ascii_case(name)).unwrap_or(name)
}

/// Some clients send an empty text or a 0 for a value that they leave out, and AKS keeps that.
fn is_unset(shape: &Shape, value: &Json) -> bool {
    value.is_null() || *value == "" || *value == 0 && matches!(shape, Shape::Integer { min: 1.., .. })
}

/// Keeps the fields that the shape has, at any depth. `names` says what each is called in `value` and in the result.
fn map_fields(shape: &Shape, value: &Json, names: fn(&str) -> (&str, &str)) -> Json {
    match (shape, value) {
        (Shape::List(item), Json::Array(items)) => items.iter().map(|value| map_fields(item, value, names)).collect(),
        (Shape::Map(item), Json::Object(items)) => {
            items.iter().map(|(key, value)| (key.as_str(), map_fields(item, value, names))).collect()
        }
        (Shape::Object(object), Json::Object(_)) => {
            let fields = object.properties.iter().filter_map(|(name, property)| {
                let (from, to) = names(name);
                let value = value.get(from).filter(|value| !is_unset(&property.shape, value))?;
                Some((to, map_fields(&property.shape, value, names)))
            });
            fields.collect()
        }
        _ => value.clone(),
    }
}

/// The block as properties of a pool.
pub fn encode(block: &Block) -> Json {
    let given = lean(block);
    let mut pool = map_fields(&SHAPE, &given, |name| (name, api_name(name)));
    for (input, place) in MOVED.map(|(input, place)| (Path::from(input), Path::from(place))) {
        input.set(&mut pool, None);
        place.set(&mut pool, input.get(&given).cloned());
    }
    NOT_IN_POOL.into_iter().for_each(|input| Path::from(input).set(&mut pool, None));
    pool["messageOfTheDay"] = block.message_of_the_day.as_ref().map(|text| BASE64_STANDARD.encode(text)).into();
    lean(&pool)
}

/// The block of a pool. Fields that we do not know are left out.
pub fn decode(pool: &Json, cluster: &str) -> Result<Block> {
    let mut given = map_fields(&SHAPE, pool, |name| (api_name(name), name));
    for (input, place) in MOVED {
        Path::from(input).set(&mut given, Path::from(place).get(pool).cloned());
    }
    // What was moved has not been seen with its type yet.
    given = map_fields(&SHAPE, &given, |name| (name, name));
    given["cluster"] = cluster.into();
    let mut block: Block = nodegroup_plugin::decode(&lean(&given)).map_err(Error::refused)?;
    let plain =
        |text: String| BASE64_STANDARD.decode(&text).map_or(text, |bytes| String::from_utf8_lossy(&bytes).into());
    block.message_of_the_day = block.message_of_the_day.map(plain);
    Ok(block)
}

/// Where a pool has the input at this path of the block. No map lies on the way.
pub fn place_of(input: &str) -> Path {
    match MOVED.into_iter().find(|(moved, _)| *moved == input) {
        Some((_, place)) => place.into(),
        None => input.split('.').fold(Path::default(), |path, name| path.key(api_name(name))),
    }
}

/// The fields of a pool, at or below `path`, that [`decode`] does not read.
pub fn unread(pool: &Json, path: Path) -> Vec<Path> {
    let places = MOVED.map(|(_, place)| Path::from(place));
    if places.contains(&path) {
        return Vec::new();
    }
    let below = match (shape_at(&path), path.get(pool)) {
        (None, _) if !places.iter().any(|place| place.starts_with(&path)) => return vec![path],
        (_, Some(Json::Object(fields))) => fields.keys().map(|key| path.key(key)).collect(),
        (_, Some(Json::Array(items))) => (0..items.len()).map(|index| path.index(index)).collect(),
        _ => Vec::new(),
    };
    below.into_iter().flat_map(|path| unread(pool, path)).collect()
}

fn shape_at(path: &Path) -> Option<&'static Shape> {
    path.segments().iter().try_fold(&*SHAPE, |shape, segment| match (shape, segment) {
        (Shape::Object(_), Segment::Key(key)) => {
            shape.properties().find(|(name, _)| api_name(name) == key).map(|(_, property)| &property.shape)
        }
        _ => shape.child(segment),
    })
}
