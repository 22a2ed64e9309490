//! The three sizes and their defaults.

use crate::{Faults, Portable};

pub(crate) const DESIRED: &str = "desiredSize";
pub(crate) const BOUNDS: [&str; 2] = ["minSize", "maxSize"];
pub(crate) const ALL: [&str; 4] = [DESIRED, BOUNDS[0], BOUNDS[1], "autoscaling"];

const DEFAULT_SIZE: u32 = 2;

/// How a group's sizes relate to its zones, on a cloud that keeps the same number of nodes in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    /// The number of zones; at least 1.
    pub zones: u32,
    /// Whether the spec counts nodes in one zone rather than in all.
    pub per_zone: bool,
}

impl Spread {
    /// Any number of nodes is possible.
    pub const FLAT: Self = Self { zones: 1, per_zone: false };

    /// A size of the spec as a number of nodes.
    pub fn to_nodes(self, size: u32) -> u32 {
        if self.per_zone { size.saturating_mul(self.zones) } else { size }
    }

    /// A number of nodes as a size of the spec, rounded up.
    pub fn to_units(self, nodes: u32) -> u32 {
        if self.per_zone { nodes.div_ceil(self.zones) } else { nodes }
    }

    fn step(self) -> u32 {
        if self.per_zone { 1 } else { self.zones }
    }
}

/// A group's sizes with every default applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The lower bound.
    pub min: u32,
    /// The size to have, or to start at.
    pub size: u32,
    /// The upper bound.
    pub max: u32,
    /// Whether an autoscaler owns the size.
    pub autoscaling: bool,
}

impl Sizes {
    pub(crate) fn resolve(inputs: &Portable, spread: Spread, least_max: u32) -> Self {
        let fixed = inputs.desired_size.unwrap_or(DEFAULT_SIZE.next_multiple_of(spread.step()));
        let max = inputs.max_size.unwrap_or(fixed);
        let default_min = if inputs.max_size.is_some() { fixed.min(max).min(1) } else { fixed };
        let min = inputs.min_size.unwrap_or(default_min);
        let mut sizes = Self { min, size: min, max, autoscaling: inputs.autoscaling.unwrap_or(min < max) };
        sizes.size = inputs.desired_size.unwrap_or(sizes.fit(min, spread));
        sizes.max = max.max(least_max);
        sizes
    }

    /// The size nearest to `size` that the bounds allow and the zones can hold. If there is none, the next above.
    pub(crate) fn fit(self, size: u32, spread: Spread) -> u32 {
        let above = size.min(self.max).max(self.min).next_multiple_of(spread.step());
        let below = above.saturating_sub(spread.step());
        if above > self.max && below >= self.min { below } else { above }
    }

    /// Writes all four into `inputs`.
    pub(crate) fn write(self, inputs: &mut Portable) {
        inputs.min_size = Some(self.min);
        inputs.desired_size = Some(self.size);
        inputs.max_size = Some(self.max);
        inputs.autoscaling = Some(self.autoscaling);
    }

    /// Writes the fewest inputs that stand for these sizes.
    pub(crate) fn write_least(self, inputs: &mut Portable) {
        let has_bounds = self.autoscaling || self.min != self.size || self.max != self.size;
        inputs.min_size = has_bounds.then_some(self.min);
        inputs.max_size = has_bounds.then_some(self.max);
        inputs.desired_size = (!self.autoscaling).then_some(self.size);
        inputs.autoscaling = Some(self.autoscaling).filter(|on| *on != (self.min < self.max));
    }
}

pub(crate) fn check(inputs: &Portable, faults: &mut Faults) {
    let known = |path: &str, size: Option<u32>| size.filter(|_| faults.knows(path));
    let (desired, min, max) =
        (known(DESIRED, inputs.desired_size), known("minSize", inputs.min_size), known("maxSize", inputs.max_size));
    if inputs.min_size.is_some() && inputs.max_size.is_none() && inputs.desired_size.is_none() {
        faults.refuse("minSize", "needs maxSize too; for a fixed group set desiredSize instead");
    }
    if inputs.autoscaling == Some(true) && inputs.max_size.is_none() && inputs.min_size.is_none() {
        faults.refuse("autoscaling", "needs maxSize, the most nodes that the autoscaler may add up to");
    }
    if let (Some(min), Some(max)) = (min, max)
        && min > max
    {
        faults.refuse("minSize", format!("{min} is above maxSize {max}; lower it or raise maxSize"));
    }
    if let (Some(desired), Some(min)) = (desired, min)
        && desired < min
    {
        faults
            .refuse(DESIRED, format!("{desired} is below minSize {min}; raise it, or remove it to follow the bounds"));
    }
    if let (Some(desired), Some(max)) = (desired, max)
        && desired > max
    {
        faults
            .refuse(DESIRED, format!("{desired} is above maxSize {max}; lower it, or remove it to follow the bounds"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(min: Option<u32>, desired: Option<u32>, max: Option<u32>, zones: u32) -> (u32, u32, u32, bool) {
        let inputs = Portable { min_size: min, desired_size: desired, max_size: max, ..Portable::default() };
        let sizes = Sizes::resolve(&inputs, Spread { zones, per_zone: false }, 1);
        (sizes.min, sizes.size, sizes.max, sizes.autoscaling)
    }

    #[test]
    fn defaults_follow_what_is_given() {
        assert_eq!(resolve(None, None, None, 1), (2, 2, 2, false));
        assert_eq!(resolve(None, Some(5), None, 1), (5, 5, 5, false));
        assert_eq!(resolve(None, None, Some(5), 1), (1, 1, 5, true));
        assert_eq!(resolve(None, Some(0), Some(5), 1), (0, 0, 5, true));
        assert_eq!(resolve(Some(0), Some(1), Some(10), 1), (0, 1, 10, true));
        assert_eq!(resolve(None, Some(0), None, 1), (0, 0, 1, false));
    }

    #[test]
    fn a_size_that_we_choose_fills_every_zone() {
        assert_eq!(resolve(None, None, None, 3), (3, 3, 3, false));
        assert_eq!(resolve(Some(1), None, Some(3), 3), (1, 3, 3, true));
        let bounds = Sizes { min: 1, size: 3, max: 8, autoscaling: true };
        assert_eq!(bounds.fit(40, Spread { zones: 3, per_zone: false }), 6);
    }
}
