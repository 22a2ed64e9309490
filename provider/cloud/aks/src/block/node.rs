//! The parts of the block that concern each node's machine, operating system and kubelet.

use nodegroup_group::{objects, words};

words! {
    /// An operating system.
    AksOsType { "Linux", "Windows" }
    /// A family of node images. `CBLMariner` is the old name of `AzureLinux`.
    AksOsSku {
        "Ubuntu", "Ubuntu2204", "Ubuntu2404", "AzureLinux", "AzureLinux3", "AzureContainerLinux", "CBLMariner",
        "Windows2019", "Windows2022", "Windows2025",
    }
    /// A kind of root disk: one in Azure's storage, or one on the machine itself.
    AksOsDiskType { "Managed", "Ephemeral" }
    /// A disk for the kubelet's data: the root disk, or the machine's temporary one.
    AksKubeletDiskType { "OS", "Temporary" }
    /// A kind of workload: ordinary containers, WebAssembly, or containers in virtual machines of their own.
    AksWorkloadRuntime { "OCIContainer", "WasmWasi", "KataVmIsolation" }
    /// The size of the instances that a GPU is divided into.
    AksGpuInstanceProfile { "MIG1g", "MIG2g", "MIG3g", "MIG4g", "MIG7g" }
    /// Whether AKS installs the GPU driver.
    AksGpuDriver { "Install", "None" }
    /// Whether AKS also installs and runs NVIDIA's device plugin and metrics.
    AksGpuManagementMode { "Unmanaged", "Managed" }
    /// Who may log in to a node over SSH.
    AksSshAccess { "LocalUser", "Disabled", "EntraId" }
    /// How the kubelet gives CPUs to containers.
    AksCpuManagerPolicy { "none", "static" }
    /// How the kubelet keeps a pod's CPUs and devices together.
    AksTopologyManagerPolicy { "none", "best-effort", "restricted", "single-numa-node" }
}

objects! {
    /// What AKS installs for GPUs.
    AksGpuProfile {
        /// Defaults to `Install`.
        driver: Option<AksGpuDriver>,
        /// Settings for NVIDIA's GPUs.
        nvidia: Option<AksNvidiaProfile>,
    }

    /// Settings for NVIDIA's GPUs.
    AksNvidiaProfile {
        /// Defaults to `Unmanaged`.
        management_mode: Option<AksGpuManagementMode>,
    }

    /// Settings of Windows nodes.
    AksWindowsProfile {
        /// Whether pods' traffic leaves a node with the pod's own address. The cluster must use a NAT gateway.
        disable_outbound_nat: Option<bool>,
    }

    /// Trusted Launch and SSH.
    AksSecurityProfile {
        /// Whether each node has a virtual TPM.
        enable_vtpm: Option<bool>,
        /// Whether the nodes boot only signed code.
        enable_secure_boot: Option<bool>,
        /// Who may log in. Defaults to `LocalUser`. A running node gets a change when it is next reimaged.
        ssh_access: Option<AksSshAccess>,
    }

    /// Streaming of container images.
    AksArtifactStreamingProfile {
        /// Whether containers start before their images have been pulled whole from Azure Container Registry.
        enabled: Option<bool>,
    }

    /// Settings of the kubelet.
    AksKubeletConfig {
        /// Defaults to `none`.
        cpu_manager_policy: Option<AksCpuManagerPolicy>,
        /// Whether containers are held to their CPU limits. Defaults to true.
        cpu_cfs_quota: Option<bool>,
        /// The period over which those limits count, such as `100ms`.
        cpu_cfs_quota_period: Option<String>,
        /// The percentage of the disk in use above which unused images are removed. Defaults to 85.
        #[schemars(range(max = 100))]
        image_gc_high_threshold: Option<u32>,
        /// The percentage below which none is. Defaults to 80.
        #[schemars(range(max = 100))]
        image_gc_low_threshold: Option<u32>,
        /// Defaults to `none`.
        topology_manager_policy: Option<AksTopologyManagerPolicy>,
        /// The unsafe sysctls that pods may set, such as `net.*`.
        allowed_unsafe_sysctls: Vec<String>,
        /// Whether the kubelet refuses to start on a node with swap.
        fail_swap_on: Option<bool>,
        /// The size in MB at which a container's log is rotated.
        container_log_max_size_mb: Option<u32>,
        /// The most log files of a container.
        #[schemars(range(min = 2))]
        container_log_max_files: Option<u32>,
        /// The most processes of a pod; -1 for no limit.
        #[schemars(range(min = -1))]
        pod_max_pids: Option<i32>,
    }

    /// Settings of the Linux kernel.
    AksLinuxOsConfig {
        /// Kernel parameters.
        sysctls: Option<AksSysctls>,
        /// When transparent huge pages are used: `always`, `madvise` or `never`.
        transparent_huge_page_enabled: Option<String>,
        /// When memory is compacted for them: `always`, `defer`, `defer+madvise`, `madvise` or `never`.
        transparent_huge_page_defrag: Option<String>,
        /// The size of each node's swap file in MB. Needs `kubeletConfig.failSwapOn: false`.
        swap_file_size_mb: Option<u32>,
    }

    /// The kernel parameters that AKS lets a pool set.
    AksSysctls {
        /// `net.core.somaxconn`.
        net_core_somaxconn: Option<u32>,
        /// `net.core.netdev_max_backlog`.
        net_core_netdev_max_backlog: Option<u32>,
        /// `net.core.rmem_default`.
        net_core_rmem_default: Option<u32>,
        /// `net.core.rmem_max`.
        net_core_rmem_max: Option<u32>,
        /// `net.core.wmem_default`.
        net_core_wmem_default: Option<u32>,
        /// `net.core.wmem_max`.
        net_core_wmem_max: Option<u32>,
        /// `net.core.optmem_max`.
        net_core_optmem_max: Option<u32>,
        /// `net.ipv4.tcp_max_syn_backlog`.
        net_ipv4_tcp_max_syn_backlog: Option<u32>,
        /// `net.ipv4.tcp_max_tw_buckets`.
        net_ipv4_tcp_max_tw_buckets: Option<u32>,
        /// `net.ipv4.tcp_fin_timeout`.
        net_ipv4_tcp_fin_timeout: Option<u32>,
        /// `net.ipv4.tcp_keepalive_time`.
        net_ipv4_tcp_keepalive_time: Option<u32>,
        /// `net.ipv4.tcp_keepalive_probes`.
        net_ipv4_tcp_keepalive_probes: Option<u32>,
        /// `net.ipv4.tcp_keepalive_intvl`.
        net_ipv4_tcp_keepalive_intvl: Option<u32>,
        /// `net.ipv4.tcp_tw_reuse`.
        net_ipv4_tcp_tw_reuse: Option<bool>,
        /// `net.ipv4.ip_local_port_range`, such as `32768 60999`.
        net_ipv4_ip_local_port_range: Option<String>,
        /// `net.ipv4.neigh.default.gc_thresh1`.
        net_ipv4_neigh_default_gc_thresh1: Option<u32>,
        /// `net.ipv4.neigh.default.gc_thresh2`.
        net_ipv4_neigh_default_gc_thresh2: Option<u32>,
        /// `net.ipv4.neigh.default.gc_thresh3`.
        net_ipv4_neigh_default_gc_thresh3: Option<u32>,
        /// `net.netfilter.nf_conntrack_max`.
        net_netfilter_nf_conntrack_max: Option<u32>,
        /// `net.netfilter.nf_conntrack_buckets`.
        net_netfilter_nf_conntrack_buckets: Option<u32>,
        /// `fs.inotify.max_user_watches`.
        fs_inotify_max_user_watches: Option<u32>,
        /// `fs.file-max`.
        fs_file_max: Option<u32>,
        /// `fs.aio-max-nr`.
        fs_aio_max_nr: Option<u32>,
        /// `fs.nr_open`.
        fs_nr_open: Option<u32>,
        /// `kernel.threads-max`.
        kernel_threads_max: Option<u32>,
        /// `vm.max_map_count`.
        vm_max_map_count: Option<u32>,
        /// `vm.swappiness`.
        vm_swappiness: Option<u32>,
        /// `vm.vfs_cache_pressure`.
        vm_vfs_cache_pressure: Option<u32>,
    }
}
