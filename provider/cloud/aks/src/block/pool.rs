//! The parts of the block that concern the pool as a whole.

use nodegroup_group::{objects, words};

words! {
    /// What a pool is for. A cluster keeps at least one `System` pool, which its own pods prefer.
    AksMode { "System", "User" }
    /// What becomes of a machine that is taken away: `Deallocate` stops it and keeps its disk.
    AksScaleDownMode { "Delete", "Deallocate" }
    /// What becomes of a Spot machine that Azure takes back: `Deallocate` stops it and keeps its disk.
    AksEvictionPolicy { "Delete", "Deallocate" }
    /// What a roll does with a node that it cannot drain: `Cordon` sets it aside and goes on.
    AksUndrainableNodeBehavior { "Schedule", "Cordon" }
}

objects! {
    /// The terms of Spot machines.
    AksSpot {
        /// What becomes of a machine that Azure takes back. Defaults to `Delete`.
        eviction_policy: Option<AksEvictionPolicy>,
        /// The highest price of a machine in US dollars an hour. Defaults to -1, which is the on-demand price.
        max_price: Option<f64>,
    }

    /// How AKS rolls the nodes in place. Its own upgrades of the node image keep to this too.
    AksUpgradeSettings {
        /// The extra machines of a roll as a percentage of the pool, in place of `upgrade.maxSurge`. Defaults to 10.
        #[schemars(range(max = 100))]
        max_surge_percentage: Option<u32>,
        /// How long a roll waits for the pods of one node. Defaults to 30.
        #[schemars(range(min = 5, max = 1440))]
        drain_timeout_minutes: Option<u32>,
        /// How long a roll waits after it has drained a node. Defaults to 0.
        #[schemars(range(max = 30))]
        node_soak_minutes: Option<u32>,
        /// What a roll does with a node that it cannot drain. Defaults to `Schedule`.
        undrainable_node_behavior: Option<AksUndrainableNodeBehavior>,
    }
}
