//! The changes of node settings that EKS cannot roll a group to.

use nodegroup_group::{ForcedReplacement, Json, Path, PathSet, Spec};

use super::PATHS;
use crate::Eks;

/// A value that every generated template has, so that it changes when the template goes.
const ALWAYS_THERE: &str = "eks.rootVolume.encrypted";

/// Notes in `desired` whether a setting is unknown, and says if the group gains or loses its template or its own AMI.
pub fn forced_replacement(
    desired: &mut Spec<Eks>,
    observed: &Spec<Eks>,
    unknowns: &PathSet,
) -> Option<ForcedReplacement> {
    let is_setting = |path: &Path| PATHS.iter().any(|setting| path.starts_with(&(*setting).into()));
    let unknown = unknowns.iter().map(Path::outside_lists).find(is_setting);
    desired.block.node.has_unknowns = unknown.is_some();

    let (new, old) = (&desired.block.node, &observed.block.node);
    let (path, reason) = match (old.needs_template(), new.needs_template()) {
        (false, false) => return None,
        (false, true) => {
            let reason = match observed.block.generated_launch_template {
                Some(_) => "the group's launch template has been deleted",
                None => "the first node setting needs a launch template, which a group cannot gain",
            };
            (unknown.unwrap_or_else(|| first_value(&new.asked_for())), reason)
        }
        (true, false) => (
            ALWAYS_THERE.into(),
            "no node setting is left, and a group cannot lose its launch template or its defaults",
        ),
        (true, true) if old.image_id.is_some() == new.image_id.is_some() => return None,
        (true, true) => ("eks.imageId".into(), "a group cannot start or stop naming an AMI"),
    };
    Some(ForcedReplacement { path, reason: reason.into() })
}

/// The path of the first value that is no object.
fn first_value(mut json: &Json) -> Path {
    let mut path = Path::default();
    while let Some((key, inner)) = json.as_object().and_then(|fields| fields.iter().next()) {
        (path, json) = (path.key(key), inner);
    }
    path
}
