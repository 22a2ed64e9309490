//! Chooses among the names that a misplaced field may stand for.

use std::cmp::Reverse;

use nodegroup_plugin::{Shape, Value};

use super::{Name, Origin, block_of, dotted, steps};
use crate::Path;

/// A search among the names, for one program.
pub(super) struct Search<'a> {
    pub names: &'a [Name],
    pub blocks: &'a [&'static str],
    pub inputs: &'a Shape,
    /// The block that the program has.
    pub cloud: Option<&'static str>,
}

impl<'a> Search<'a> {
    /// The names of a misplaced value's fields where these go elsewhere, and its own for the rest.
    /// A field that `is_nested` in a misplaced object counts only under that object's name.
    pub fn cover(&self, path: &Path, value: &Value, is_nested: bool) -> Vec<(Path, &'a Name)> {
        let own = self.find(path, is_nested, matches!(value, Value::Bool(_) | Value::Number(_)));
        let fields = fields_of(path, value);
        let (mut found, mut needs_own) = (Vec::new(), fields.is_empty());
        for (field, value) in fields {
            let mut inner = self.cover(&field, value, true);
            let count = inner.len();
            inner.retain(|(place, name)| *place != field || own.is_none_or(|own| !moves_along(place, name, own)));
            needs_own |= count == 0 || inner.len() < count;
            found.extend(inner);
        }
        own.filter(|_| needs_own).map(|own| (path.clone(), own)).into_iter().chain(found).collect()
    }

    /// A value that `is_switch`, as in `spot: true`, is hardly meant for an object of that name.
    fn find(&self, path: &Path, is_nested: bool, is_switch: bool) -> Option<&'a Name> {
        let typed = dotted(path);
        let (typed_steps, (parent, key)) = (steps(&typed), split_last(&typed));
        let overlap =
            |name: &Name| name.theirs.iter().rev().zip(typed_steps.iter().rev()).take_while(|(a, b)| a == b).count();
        let is_sibling = |name: &Name| name.ours.iter().any(|ours| split_last(ours).0 == parent);
        let depth = |name: &Name| name.ours.first().map_or(0, |ours| ours.split('.').count());
        let is_on_top = parent.is_empty() || self.blocks.contains(&parent);
        // A single word, such as `type` or `count`, means something only where it stands.
        let is_in_place = |name: &Name| {
            key.contains(|c: char| c == '_' || c.is_uppercase()) || is_sibling(name) || is_on_top && depth(name) <= 2
        };
        // A field that exists, and has a value of the wrong type, can only be this cloud's field of the same name.
        let takes_value = |path: &Path| {
            let shape = path.segments().iter().try_fold(self.inputs, Shape::child);
            shape.is_some_and(|shape| !(is_switch && matches!(shape, Shape::Object(_))))
        };
        let exists = takes_value(path);
        let fits = |name: &&Name| {
            (overlap(name) > 1 || overlap(name) == 1 && !is_nested && is_in_place(name))
                && self.applies(name)
                && (name.origin == Origin::Output || !name.ours.contains(&typed))
                && (!exists || name.origin == Origin::OtherTool && name.cloud == self.cloud)
        };
        let rank = |name: &&Name| {
            let is_ours = name.origin == Origin::Input;
            let is_whole = overlap(name) == name.theirs.len();
            let is_for_this_cloud = is_ours || name.cloud == self.cloud;
            let suits_value = !is_ours || takes_value(&name.ours[0].as_str().into());
            (
                overlap(name),
                suits_value || !is_switch,
                is_for_this_cloud,
                is_sibling(name),
                !is_ours,
                is_whole,
                Reverse(depth(name)),
            )
        };
        // The first of equals wins.
        self.names.iter().rev().filter(fits).max_by_key(rank)
    }

    /// A name from another cloud applies if portable inputs cover it, as `machineType` does on EKS.
    fn applies(&self, name: &Name) -> bool {
        let is_portable = name.ours.iter().all(|ours| block_of(ours, self.blocks).is_none());
        is_portable || self.cloud.is_none() || name.cloud == self.cloud
    }
}

/// Whether a field is put right by moving the object that holds it.
fn moves_along(field: &Path, name: &Name, holder: &Name) -> bool {
    let ([ours], [object]) = (&name.ours[..], &holder.ours[..]) else { return false };
    let moved = format!("{object}.{}", split_last(&dotted(field)).1);
    ours.eq_ignore_ascii_case(&moved.replace('_', ""))
}

/// The fields of an object, or of the first in a list: Terraform writes one object as a list.
fn fields_of<'v>(path: &Path, value: &'v Value) -> Vec<(Path, &'v Value)> {
    match value {
        Value::Secret(value) => fields_of(path, value),
        Value::Object(fields) => fields.iter().map(|(key, value)| (path.key(key), value)).collect(),
        Value::Array(items) => items.first().map(|item| fields_of(&path.index(0), item)).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}
