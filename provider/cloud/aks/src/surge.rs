//! The limits of a roll in place. The same inputs also limit a replacement, which can use pairs of them that AKS
//! refuses, so several spellings stand for one setting of the pool.

use nodegroup_group::{CapacityType, Spec};

use crate::{Aks, wire::UpgradeSettings};

const DEFAULT_SURGE: Amount = Amount::Percentage(10);
const NONE: Amount = Amount::Nodes(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Amount {
    Nodes(u32),
    Percentage(u32),
}

impl Amount {
    fn of(nodes: Option<u32>, percentage: Option<u32>) -> Option<Self> {
        nodes.map(Self::Nodes).or(percentage.map(|share| if share == 0 { NONE } else { Self::Percentage(share) }))
    }

    fn parse(text: Option<&str>) -> Option<Self> {
        Self::of(text?.parse().ok(), text?.strip_suffix('%').and_then(|share| share.parse().ok()))
    }

    fn to_inputs(self) -> (Option<u32>, Option<u32>) {
        match self {
            Self::Nodes(nodes) => (Some(nodes), None),
            Self::Percentage(share) => (None, Some(share)),
        }
    }

    fn to_text(self) -> String {
        match self {
            Self::Nodes(nodes) => nodes.to_string(),
            Self::Percentage(share) => format!("{share}%"),
        }
    }
}

/// What a pool's `maxSurge` and `maxUnavailable` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    surge: Amount,
    unavailable: Amount,
}

/// The inputs that decide them.
pub const INPUTS: [&str; 4] = [
    "upgrade.maxSurge",
    "upgrade.maxUnavailable",
    "upgrade.maxUnavailablePercentage",
    "aks.upgradeSettings.maxSurgePercentage",
];

fn percentage(spec: &Spec<Aks>) -> Option<u32> {
    spec.block.upgrade_settings.as_ref()?.max_surge_percentage
}

impl Limits {
    /// `None` for a Spot pool, which can have neither.
    pub fn of(spec: &Spec<Aks>) -> Option<Self> {
        let upgrade = spec.upgrade();
        let unavailable =
            Amount::of(upgrade.max_unavailable, upgrade.max_unavailable_percentage).filter(|it| *it != NONE);
        // AKS takes exactly one above zero. Extra machines disturb less, and keep to both limits.
        let (surge, unavailable) = match (Amount::of(upgrade.max_surge, percentage(spec)), unavailable) {
            (Some(NONE), None) => (NONE, Amount::Nodes(1)),
            (Some(NONE) | None, Some(unavailable)) => (NONE, unavailable),
            (surge, _) => (surge.unwrap_or(DEFAULT_SURGE), NONE),
        };
        (spec.capacity_type != Some(CapacityType::Spot)).then_some(Self { surge, unavailable })
    }

    /// As the API's `maxSurge` and `maxUnavailable`.
    pub fn to_fields(self) -> [(&'static str, String); 2] {
        [("maxSurge", self.surge.to_text()), ("maxUnavailable", self.unavailable.to_text())]
    }

    fn read(settings: Option<&UpgradeSettings>) -> Self {
        let surge = settings.and_then(|settings| Amount::parse(settings.max_surge.as_deref()));
        let unavailable = settings.and_then(|settings| Amount::parse(settings.max_unavailable.as_deref()));
        Self { surge: surge.unwrap_or(DEFAULT_SURGE), unavailable: unavailable.unwrap_or(NONE) }
    }
}

/// Writes a pool's limits into its spec: in the words of `declared`, if those stand for them.
pub fn restate(spec: &mut Spec<Aks>, settings: Option<&UpgradeSettings>, declared: Option<&Spec<Aks>>) {
    let live = Limits::of(spec).map(|_| Limits::read(settings));
    let (surge, unavailable) = match (declared.filter(|it| live.is_none() || Limits::of(it) == live), live) {
        (Some(declared), _) => {
            let upgrade = declared.upgrade();
            ((upgrade.max_surge, percentage(declared)), (upgrade.max_unavailable, upgrade.max_unavailable_percentage))
        }
        (None, Some(live)) if (live.surge, live.unavailable) != (DEFAULT_SURGE, NONE) => {
            (live.surge.to_inputs(), live.unavailable.to_inputs())
        }
        (None, _) => return,
    };
    let upgrade = spec.portable.upgrade.get_or_insert_default();
    (upgrade.max_surge, spec.block.upgrade_settings.get_or_insert_default().max_surge_percentage) = surge;
    (upgrade.max_unavailable, upgrade.max_unavailable_percentage) = unavailable;
}
