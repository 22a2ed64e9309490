//! What a drain needs to know from Google.

use nodegroup_group::{Access, Error, Json, Machine, Result, Spec};

use crate::Gke;

/// The label that names the pool of a node.
pub const NODE_LABEL: &str = "cloud.google.com/gke-nodepool";

fn text(value: &Json) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

impl Gke {
    /// The DNS endpoint is taken where it is open, since it needs no place on a list of networks.
    pub(crate) async fn cluster_access(&self, spec: &Spec<Self>) -> Result<Access> {
        let cluster = self.cluster(&self.place(&spec.block)?).await?;
        let dns = &cluster.control_plane_endpoints_config["dnsEndpointConfig"];
        let (host, authority) = match text(&dns["endpoint"]).filter(|_| dns["allowExternalTraffic"] == true) {
            Some(host) => (Some(host), None),
            None => (text(&cluster.endpoint), text(&cluster.master_auth["clusterCaCertificate"])),
        };
        let host = host.ok_or_else(|| Error::refused("the cluster has no endpoint that is open to outside callers"))?;
        Ok(Access { endpoint: format!("https://{host}"), authority, token: self.google.access_token().await? })
    }

    pub(crate) async fn first_machine(&self, spec: &Spec<Self>) -> Result<Option<Machine>> {
        let Some((name, zone)) = spec.instance_types.first().zip(spec.block.node_locations.first()) else {
            return Ok(None);
        };
        let described = self.compute.machine_type(&self.place(&spec.block)?.project, zone, name).await?;
        let is_given_gpus = spec.block.node_config.as_ref().is_some_and(|config| !config.accelerators.is_empty());
        let machine = |described: &Json| {
            Some(Machine {
                name: name.clone(),
                zones: spec.block.node_locations.clone(),
                is_arm: described["architecture"] == "ARM64",
                cpus: described["guestCpus"].as_f64()?,
                memory: described["memoryMb"].as_f64()? * f64::from(1 << 20),
                has_gpus: is_given_gpus || described["accelerators"].get(0).is_some(),
            })
        };
        Ok(described.as_ref().as_ref().and_then(machine))
    }
}
