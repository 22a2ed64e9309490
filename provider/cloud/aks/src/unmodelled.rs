//! What a pool has that no input covers: fields that are newer than this provider, and taints that it cannot read.

use nodegroup_group::{Json, Path, Unmodelled};

use crate::{
    codec, owned,
    wire::{OUTPUTS, Pool, Record},
};

/// A successor has its own type and runs, and the other two belong to kinds of pool that are not supported.
const NOT_SETTINGS: [&str; 4] = ["type", "powerState", "virtualMachinesProfile", "gatewayProfile"];

/// A create has the form of a pool, so it takes a field back. Lists come from the program, in an order of their own.
pub fn in_record(record: &Record) -> Vec<Unmodelled> {
    let pool = &*record.0;
    let is_output = |path: &Path| OUTPUTS.iter().chain(&NOT_SETTINGS).any(|output| path.starts_with(&(*output).into()));
    let beside_portable = Unmodelled::unread_by::<Pool>(pool, &[]).into_iter().map(|setting| setting.path);
    let paths = beside_portable.flat_map(|path| codec::unread(pool, path)).filter(|path| !is_output(path));
    let mut settings = paths.filter_map(|path| Unmodelled::at(pool, path)).collect::<Vec<_>>();
    for setting in &mut settings {
        setting.can_be_carried = setting.path.outside_lists() == setting.path;
    }
    for (index, taint) in pool["nodeTaints"].as_array().into_iter().flatten().map(Json::as_str).enumerate() {
        if taint.and_then(owned::parse_taint).is_none() {
            settings.extend(Unmodelled::at(pool, Path::from("nodeTaints").index(index)));
        }
    }
    settings
}
