//! The parts of a group's record that no input covers, and how they get into requests.

use nodegroup_group::{Faults, Group, Json, Path, Step, Unmodelled};

use crate::{Eks, wire};

const OVERRIDES: &str = "nodeRepairConfig.nodeRepairConfigOverrides";
/// What only EKS writes, and what is read from the record without a field of [`wire::Nodegroup`].
const ACCOUNTED_FOR: [&str; 3] = ["health", "resources", "nodeRepairConfig.enabled"];
/// A field in these lists has no sure place in a successor's, and one in a template's reference may be of that template.
const NOT_CARRIED: [&str; 3] = ["taints", OVERRIDES, "launchTemplate"];
/// A program can do without these objects, and then their unknown fields go too.
const OPTIONAL: [&str; 2] = ["remoteAccess", "warmPoolConfig"];
/// An update may replace these objects whole.
const SENT_WHOLE: [&str; 3] = ["updateConfig", "nodeRepairConfig", "warmPoolConfig"];

fn is_under(setting: &Unmodelled, path: &str) -> bool {
    setting.path.starts_with(&path.into())
}

fn unknown_fields(group: &Group<Eks>) -> Vec<Unmodelled> {
    let mut fields = Unmodelled::unread_by::<wire::Nodegroup>(&group.record, &ACCOUNTED_FOR);
    for field in &mut fields {
        field.can_be_carried = !NOT_CARRIED.iter().any(|path| is_under(field, path));
    }
    fields
}

/// A capacity type, and taints with an effect, that the portable inputs have no word for.
fn unknown_values(group: &Group<Eks>) -> Vec<Unmodelled> {
    let taints = group.record["taints"].as_array().into_iter().flatten().enumerate();
    let taints = taints.filter(|(_, taint)| wire::known_taint(taint).is_none());
    let capacity_type = group.spec.capacity_type.is_none().then(|| Path::from("capacityType"));
    let paths = taints.map(|(index, _)| Path::from("taints").index(index)).chain(capacity_type);
    let values = paths.filter_map(|path| Unmodelled::at(&group.record, path));
    values.map(|value| Unmodelled { can_be_carried: true, ..value }).collect()
}

pub fn of(group: &Group<Eks>) -> Vec<Unmodelled> {
    let of_template = group.spec.block.node.unmodelled.iter().map(|name| Unmodelled {
        path: Path::from("launchTemplateData").key(name),
        value: Json::Null,
        can_be_carried: false,
    });
    [unknown_fields(group), unknown_values(group), of_template.collect()].concat()
}

/// A program that names a capacity type has chosen it over the one that we have no word for.
pub fn input_for(setting: &Unmodelled) -> Option<Path> {
    is_under(setting, "capacityType").then(|| "capacityType".into())
}

pub fn add_to_create(request: &mut Json, carried: &[Unmodelled]) {
    for setting in carried {
        if is_under(setting, "taints") {
            let mut taints = request["taints"].as_array().cloned().unwrap_or_default();
            taints.push(setting.value.clone());
            request["taints"] = taints.into();
        } else if !OPTIONAL.iter().any(|object| is_under(setting, object) && request.get(object).is_none()) {
            Unmodelled::add_to(request, std::slice::from_ref(setting));
        }
    }
}

/// Puts the unknown fields back into the objects that an update sends.
pub fn add_to_update(request: &mut Json, live: &Group<Eks>) {
    let mut fields = unknown_fields(live);
    let is_sent = |field: &Unmodelled| SENT_WHOLE.iter().any(|it| is_under(field, it) && request.get(it).is_some());
    fields.retain(|field| field.can_be_carried && is_sent(field));
    Unmodelled::add_to(request, &fields);
}

/// Names the unknown fields in the items of lists that an update writes anew.
pub fn warn_of_losses(Step { live, changes, .. }: &Step<'_, Eks>, faults: &mut Faults) {
    for (input, list) in [("taints", "taints"), ("autoRepair", OVERRIDES), ("eks.nodeRepair", OVERRIDES)] {
        if changes.has(input) {
            Unmodelled::warn_of_overwrite(&unknown_fields(live), list, input, faults);
        }
    }
}
