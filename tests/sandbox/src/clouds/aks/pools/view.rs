//! A pool as the API shows it, and as a cloud-neutral group.

use serde_json::{Value, json};

use super::{Pool, entries, number, texts};
use crate::{
    cloud::{Group, StringMap, Taint},
    clouds::aks::{
        CLOUD,
        catalogue::{self, numbers},
        cluster::{Cluster, as_answered},
    },
    wire::without_nulls,
};

impl Pool {
    /// Empty collections are left out, except `upgradeSettings`.
    pub fn shown_properties(&self, with_etag: bool) -> Value {
        let mut shown = without_nulls(self.properties.clone());
        if let Some(members) = shown.as_object_mut() {
            members.retain(|name, value| name == "upgradeSettings" || (*value != json!({}) && *value != json!([])));
        }
        if with_etag {
            shown["eTag"] = json!(self.etag.to_string());
        }
        shown
    }

    pub fn view(&self, with_etag: bool) -> Value {
        json!({
            "id": as_answered(&self.id()),
            "name": self.name,
            "type": "Microsoft.ContainerService/managedClusters/agentPools",
            "properties": self.shown_properties(with_etag),
        })
    }

    /// The answer to a write, which unlike a read counts no nodes in a pool that is being stopped.
    pub fn view_after_write(&self, with_etag: bool) -> Value {
        let mut view = self.view(with_etag);
        if self.is_stopped() {
            view["properties"]["count"] = json!(0);
        }
        view
    }

    pub fn upgrade_profile(&self, cluster: &Cluster, image_release: u32) -> Value {
        let version = self.text("currentOrchestratorVersion");
        let newer = cluster.pool_versions().filter(|other| numbers(other) > numbers(version));
        let upgrades: Vec<_> = newer.map(|version| json!({"kubernetesVersion": version})).collect();
        without_nulls(json!({
            "id": format!("{}/upgradeProfiles/default", as_answered(&self.id())),
            "name": "default",
            "type": "Microsoft.ContainerService/managedClusters/agentPools/upgradeProfiles",
            "properties": {
                "kubernetesVersion": version,
                "osType": self.text("osType"),
                "upgrades": Some(upgrades).filter(|upgrades| !upgrades.is_empty()),
                "latestNodeImageVersion": catalogue::image(&self.properties, image_release),
            },
        }))
    }

    pub fn neutral_view(&self, with_etag: bool) -> Group {
        let bound = |name| if self.is_autoscaled() { number(&self.properties, name) } else { self.count() };
        let map = |name: &str| entries(&self.properties[name]).map(|(k, v)| (k.to_owned(), v.to_owned())).collect();
        let zones = texts(&self.properties["availabilityZones"]).map(|zone| format!("{}-{zone}", self.place.location));
        let zones: Vec<_> = zones.collect();
        Group {
            cloud: CLOUD,
            id: self.id(),
            cluster: self.place.name.clone(),
            name: self.name.clone(),
            status: self.text("provisioningState").to_owned(),
            size: self.count(),
            min: bound("minCount"),
            max: bound("maxCount"),
            labels: map("nodeLabels"),
            taints: texts(&self.properties["nodeTaints"]).filter_map(parse_taint).collect(),
            tags: map("tags"),
            version: self.text("currentOrchestratorVersion").to_owned(),
            instance_types: vec![self.text("vmSize").to_owned()],
            // A node outside the zones has its fault domain in the zone's label.
            zones: if zones.is_empty() { vec!["0".to_owned()] } else { zones },
            system_labels: self.system_labels(),
            raw: self.view(with_etag),
            created_at: self.created_at,
        }
    }

    fn system_labels(&self) -> StringMap {
        let is_arm = catalogue::vm_size(self.text("vmSize")).is_some_and(|size| size.is_arm);
        let labels = [
            ("agentpool", self.name.clone()),
            ("kubernetes.azure.com/agentpool", self.name.clone()),
            ("kubernetes.azure.com/cluster", self.place.node_resource_group()),
            ("kubernetes.azure.com/mode", self.text("mode").to_lowercase()),
            ("kubernetes.azure.com/os-sku", self.text("osSKU").to_owned()),
            ("kubernetes.io/arch", if is_arm { "arm64" } else { "amd64" }.to_owned()),
            ("kubernetes.io/os", self.text("osType").to_lowercase()),
            ("topology.kubernetes.io/region", self.place.location.clone()),
        ];
        labels.map(|(key, value)| (key.to_owned(), value)).into()
    }
}

/// Reads `key=value:Effect` or `key:Effect`.
pub fn parse_taint(text: &str) -> Option<Taint> {
    let (pair, effect) = text.rsplit_once(':')?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    serde_json::from_value(json!({"key": key, "value": value, "effect": effect})).ok()
}

pub fn taint_text(taint: &Taint) -> String {
    format!("{}={}:{:?}", taint.key, taint.value, taint.effect)
}
