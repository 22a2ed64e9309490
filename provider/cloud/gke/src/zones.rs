//! Totals over zones. GKE can be given only a number of nodes for each zone.

use nodegroup_group::{Faults, Sizes, Spec, Spread, Step, count};

use crate::Gke;

const MOST_IN_A_ZONE: u32 = 1000;
const INPUTS: [&str; 6] = ["desiredSize", "minSize", "maxSize", "autoscaling", "gke.nodeLocations", "gke.sizesPerZone"];

pub fn spread(spec: &Spec<Gke>) -> Spread {
    Spread { zones: spec.block.node_locations.len().max(1) as u32, per_zone: spec.block.sizes_per_zone == Some(true) }
}

/// The number of nodes to ask for in each zone: rounded up, unless only rounding down keeps within the bounds.
pub fn nodes_in_each(spec: &Spec<Gke>) -> u32 {
    let (sizes, Spread { zones, per_zone }) = (spec.sizes(), spread(spec));
    let (below, above) = (sizes.size / zones, sizes.size.div_ceil(zones));
    match per_zone {
        true => sizes.size,
        false if above * zones > sizes.max && below * zones >= sizes.min => below,
        false => above,
    }
}

/// Checks the sizes of a spec whose zones have been resolved.
pub fn check(spec: &Spec<Gke>, faults: &mut Faults) {
    if !faults.knows_all(&INPUTS) {
        return;
    }
    let (sizes, Spread { zones, per_zone }, each) = (spec.sizes(), spread(spec), nodes_in_each(spec));
    let (path, asked) = spec.desired_size.map_or(("minSize", sizes.min), |size| ("desiredSize", size));
    let fits = per_zone || sizes.size.is_multiple_of(zones) && sizes.size <= sizes.max;
    if each > MOST_IN_A_ZONE {
        faults.refuse(path, format!("asks for {each} nodes in a zone, and GKE's limit is {MOST_IN_A_ZONE}; add zones"));
    } else if !fits && sizes.autoscaling {
        let nodes = each * zones;
        let asked = count(asked as usize, "node");
        faults.warn(path, format!("{zones} zones cannot share {asked} evenly, so the pool is set to {nodes}"));
    } else if !fits {
        let below = asked - asked % zones;
        let reason = format!(
            "GKE keeps the same number of nodes in each of the pool's {zones} zones, so a fixed total cannot be \
             {asked}; use {below} or {}, or change gke.nodeLocations",
            below + zones
        );
        faults.refuse(path, reason);
    }
}

/// The count that a resize gives every zone. An autoscaler may have filled them unevenly, and growing the pool
/// must not take nodes from the fullest, as far as its upper bound allows.
pub fn resized(Step { live, target, .. }: &Step<'_, Gke>) -> u32 {
    spare_fullest(nodes_in_each(target), target.sizes(), spread(target), live.size, live.record.fullest_zone)
}

/// The total to reach zone by zone, where one count for all would take machines from a pool that has none too many.
pub fn uneven_total(step: &Step<'_, Gke>) -> Option<u32> {
    let (total, record) = (nodes_in_each(&step.target) * spread(&step.target).zones, &step.live.record);
    (resized(step) < record.fullest_zone && record.launched <= total).then_some(total)
}

/// Adds to the lowest of the zones' `sizes` until they make `total`.
pub fn fill(mut sizes: Vec<u32>, total: u32) -> Vec<u32> {
    for _ in sizes.iter().sum()..total {
        if let Some(lowest) = sizes.iter_mut().min() {
            *lowest += 1;
        }
    }
    sizes
}

/// Whether a change of zones takes one out, or spreads a fixed total over more of them.
pub fn takes_nodes_from_a_zone(desired: &Spec<Gke>, observed: &Spec<Gke>) -> bool {
    let (new, old) = (&desired.block.node_locations, &observed.block.node_locations);
    let is_levelled =
        new.len() > old.len() && !desired.sizes().autoscaling && nodes_in_each(desired) < nodes_in_each(observed);
    is_levelled || !new.is_empty() && old.iter().any(|zone| !new.contains(zone))
}

/// Warns where a fixed total is spread over more zones, so that the old ones lose nodes.
pub fn warn_of_levelling(Step { live, target, .. }: &Step<'_, Gke>, faults: &mut Faults) {
    let (each, fullest) = (nodes_in_each(target), live.record.fullest_zone);
    if spread(target).zones > spread(&live.spec).zones && !target.sizes().autoscaling && each < fullest {
        let each = count(each as usize, "node");
        let reason =
            format!("GKE gives every zone {each}, so it shrinks one that has {fullest}, and evicts their pods");
        faults.warn("gke.nodeLocations", reason);
    }
}

fn spare_fullest(each: u32, sizes: Sizes, spread: Spread, nodes: u32, fullest: u32) -> u32 {
    let is_growing = sizes.autoscaling && each * spread.zones > nodes;
    if is_growing { each.max(fullest.min(spread.to_nodes(sizes.max) / spread.zones)) } else { each }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growing_an_uneven_pool_shrinks_no_zone() {
        let spread = Spread { zones: 3, per_zone: false };
        let sizes = |max| Sizes { min: 7, size: 9, max, autoscaling: true };
        // The zones hold 5, 1 and 0.
        assert_eq!(spare_fullest(3, sizes(30), spread, 6, 5), 5);
        assert_eq!(spare_fullest(3, sizes(12), spread, 6, 5), 4);
        assert_eq!(spare_fullest(1, sizes(30), spread, 6, 5), 1);
    }

    #[test]
    fn filling_raises_the_emptiest_zones_and_lowers_none() {
        assert_eq!(fill(vec![5, 1, 0], 9), [5, 2, 2]);
        assert_eq!(fill(vec![5, 1, 0], 3), [5, 1, 0]);
    }
}
