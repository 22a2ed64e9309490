//! The parts of the block that concern the nodes' network.

use nodegroup_group::{mark, objects, words};

words! {
    /// How pods get their addresses: one by one, or from blocks that each node holds.
    AksPodIpAllocationMode { "DynamicIndividual", "StaticBlock" }
    /// The protocol of a port.
    AksPortProtocol { "TCP", "UDP" }
    /// Whether AKS installs and runs DRANET.
    AksDranetMode { "Unmanaged", "Managed" }
}

objects! {
    /// A public address for each node.
    AksNodePublicIp {
        /// Whether each node gets one.
        enabled: Option<bool>,
        /// The public IP prefix that the addresses come from.
        #[schemars(transform = mark::id)]
        prefix_id: Option<String>,
    }

    /// The nodes' ports, security groups and address tags.
    AksNetworkProfile {
        /// The ports that the cluster's network security group opens on the nodes.
        allowed_host_ports: Vec<AksPortRange>,
        /// The ids of the application security groups that the nodes join.
        application_security_groups: Vec<String>,
        /// The IP tags of the nodes' public addresses.
        node_public_ip_tags: Vec<AksIpTag>,
        /// DRANET, which hands network devices to pods.
        dranet: Option<AksDranet>,
    }

    /// A range of ports.
    AksPortRange {
        /// The first port.
        #[schemars(range(min = 1, max = 65535))]
        port_start: Option<u32>,
        /// The last port.
        #[schemars(range(min = 1, max = 65535))]
        port_end: Option<u32>,
        /// The protocol.
        protocol: Option<AksPortProtocol>,
    }

    /// An IP tag of a public address.
    AksIpTag {
        /// Its type, such as `RoutingPreference`.
        ip_tag_type: Option<String>,
        /// Its value, such as `Internet`.
        tag: Option<String>,
    }

    /// DRANET, which hands network devices to pods.
    AksDranet {
        /// Defaults to `Unmanaged`.
        mode: Option<AksDranetMode>,
    }
}
