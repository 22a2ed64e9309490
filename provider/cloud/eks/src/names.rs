//! The names of what is generated beside a group: `nodegroup-<group>-<digest>-<random>`.

use nodegroup_group::Spec;

use crate::Eks;

pub fn digest(text: &str) -> Vec<u8> {
    ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref().into()
}

/// All but the random end, for a located spec.
pub fn stem(spec: &Spec<Eks>) -> String {
    let identity =
        format!("{}/{}/{}", spec.block.region.as_deref().unwrap_or_default(), spec.block.cluster, spec.name());
    format!("nodegroup-{}-{}-", spec.name().chars().take(36).collect::<String>(), hex::encode(&digest(&identity)[..5]))
}

/// A new name. Its random end keeps it apart from that of an earlier group of the same name.
pub fn generate(spec: &Spec<Eks>) -> String {
    stem(spec) + &hex::encode(&uuid::Uuid::new_v4().as_bytes()[..3])
}

/// Whether a name has that form, for any group.
pub fn is_generated(name: &str) -> bool {
    let is_hex = |part: &str, length| part.len() == length && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let parts = name.strip_prefix("nodegroup-").unwrap_or_default().rsplitn(3, '-').collect::<Vec<_>>();
    matches!(parts[..], [random, digest, _] if is_hex(random, 6) && is_hex(digest, 10))
}
