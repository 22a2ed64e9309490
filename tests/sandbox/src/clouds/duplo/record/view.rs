//! A record in the terms that all clouds share.

use super::Record;
use crate::{
    cloud::{Group, StringMap},
    clouds::duplo::{CLOUD, spec},
};

impl Record {
    pub fn neutral_view(&self) -> Group {
        let spec = &self.provisioned;
        // Without what a read moves, so that two views of an untouched group are equal.
        let mut raw = self.view();
        if let Some(fields) = raw.as_object_mut() {
            fields.retain(|key, _| key != "version" && key != "updatedAt");
        }
        Group {
            cloud: CLOUD,
            id: self.key.clone(),
            cluster: spec.resource_group_id.clone(),
            name: self.name().to_owned(),
            status: self.status().to_owned(),
            size: self.live_size,
            min: spec.min_size,
            max: spec.max_size,
            labels: spec.additional_labels.clone(),
            taints: spec.taints.clone(),
            tags: spec.tags.clone(),
            version: format!("1.{}", self.minor_version),
            instance_types: spec.instance_types.clone(),
            zones: vec!["us-east-1a".to_owned(), "us-east-1b".to_owned()],
            system_labels: self.system_labels(),
            raw,
            created_at: self.created_at,
        }
    }

    fn system_labels(&self) -> StringMap {
        let spec = &self.provisioned;
        let instance_type = spec.instance_types.first().map_or("", String::as_str);
        let labels = [
            ("eks.amazonaws.com/nodegroup", self.name()),
            ("eks.amazonaws.com/capacityType", &spec.capacity_type),
            ("kubernetes.io/arch", if spec::is_arm(instance_type) { "arm64" } else { "amd64" }),
            ("kubernetes.io/os", "linux"),
            ("node.kubernetes.io/instance-type", instance_type),
            ("topology.kubernetes.io/region", "us-east-1"),
            ("allocationtags", &spec.allocation_tag),
        ];
        labels.into_iter().filter(|(_, value)| !value.is_empty()).map(|(k, v)| (k.to_owned(), v.to_owned())).collect()
    }
}
