//! The part of the block for the DNS cache on each node.

use std::collections::BTreeMap;

use nodegroup_group::{objects, words};

words! {
    /// Whether the nodes have a DNS cache: `Preferred` gives them one where AKS finds that they can have it.
    AksLocalDnsMode { "Preferred", "Required", "Disabled" }
    /// Which queries are logged: those that fail, or all.
    AksLocalDnsQueryLogging { "Error", "Log" }
    /// How the cache reaches the server behind it.
    AksLocalDnsProtocol { "PreferUDP", "ForceTCP" }
    /// The server behind the cache.
    AksLocalDnsForwardDestination { "ClusterCoreDNS", "VnetDNS" }
    /// How one of several servers is chosen.
    AksLocalDnsForwardPolicy { "Sequential", "RoundRobin", "Random" }
    /// When an answer that has expired is served: after a try to renew it, at once, or never.
    AksLocalDnsServeStale { "Verify", "Immediate", "Disable" }
}

objects! {
    /// A DNS cache on each node.
    AksLocalDnsProfile {
        /// Whether the nodes have it.
        mode: Option<AksLocalDnsMode>,
        /// By zone, such as `.`: the settings for the kubelet and for pods with `dnsPolicy: Default`.
        vnet_dns_overrides: BTreeMap<String, AksLocalDnsOverride>,
        /// By zone, such as `cluster.local`: the settings for pods with `dnsPolicy: ClusterFirst`.
        kube_dns_overrides: BTreeMap<String, AksLocalDnsOverride>,
    }

    /// How the cache treats one DNS zone.
    AksLocalDnsOverride {
        /// Which queries are logged.
        query_logging: Option<AksLocalDnsQueryLogging>,
        /// How the cache reaches the server behind it.
        protocol: Option<AksLocalDnsProtocol>,
        /// The server behind the cache.
        forward_destination: Option<AksLocalDnsForwardDestination>,
        /// How one of several servers is chosen.
        forward_policy: Option<AksLocalDnsForwardPolicy>,
        /// The most queries in flight.
        max_concurrent: Option<u32>,
        /// The longest time for which an answer is kept.
        cache_duration_in_seconds: Option<u32>,
        /// How long after that it may still be served.
        serve_stale_duration_in_seconds: Option<u32>,
        /// When an answer that has expired is served.
        serve_stale: Option<AksLocalDnsServeStale>,
    }
}
