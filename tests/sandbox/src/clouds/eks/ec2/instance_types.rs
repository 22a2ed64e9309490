//! The catalogue of instance types, the same in every region.

use std::sync::LazyLock;

use serde_json::{Value, json};

use self::{
    Accelerator::{Gpu, Neuron},
    Architecture::{Arm64, X86_64},
};
use super::{Field, Listing};
use crate::{
    cloud::Machine,
    clouds::eks::error::{Error, Result},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Architecture {
    X86_64,
    Arm64,
}

#[derive(Clone, Copy)]
enum Accelerator {
    Gpu { manufacturer: &'static str, name: &'static str, count: u32, gib: u32 },
    Neuron { name: &'static str, gib: u32 },
}

pub struct InstanceType {
    name: String,
    pub architecture: Architecture,
    vcpus: u32,
    memory_mib: u32,
    accelerator: Option<Accelerator>,
}

static CATALOGUE: LazyLock<Vec<InstanceType>> = LazyLock::new(|| {
    let mut types = Vec::new();
    let mut add = |name: String, architecture, vcpus, memory_mib, accelerator| {
        types.push(InstanceType { name, architecture, vcpus, memory_mib, accelerator });
    };

    let burstable = ["nano", "micro", "small", "medium", "large", "xlarge", "2xlarge"];
    for (family, architecture) in [("t3", X86_64), ("t3a", X86_64), ("t4g", Arm64)] {
        for (step, size) in burstable.into_iter().enumerate() {
            add(format!("{family}.{size}"), architecture, 2 << step.saturating_sub(4), 512 << step, None);
        }
    }

    let sizes = [("large", 2), ("xlarge", 4), ("2xlarge", 8), ("4xlarge", 16), ("12xlarge", 48)];
    let x86 = [("m5", 4), ("m5a", 4), ("m6i", 4), ("m7i", 4), ("c5", 2), ("c6i", 2), ("r5", 8)];
    let arm = [("m6g", 4), ("m7g", 4), ("c6g", 2), ("c7g", 2), ("r6g", 8)];
    for (architecture, families) in [(X86_64, &x86[..]), (Arm64, &arm[..])] {
        for (family, gib_per_vcpu) in families {
            for (size, vcpus) in sizes {
                add(format!("{family}.{size}"), architecture, vcpus, vcpus * gib_per_vcpu * 1024, None);
            }
        }
    }
    for (size, vcpus) in [("8xlarge", 32), ("16xlarge", 64), ("24xlarge", 96), ("metal", 96)] {
        add(format!("m5.{size}"), X86_64, vcpus, vcpus * 4096, None);
    }

    let nvidia = |name, count, gib| Gpu { manufacturer: "NVIDIA", name, count, gib };
    for (name, architecture, vcpus, gib, accelerator) in [
        ("g4dn.xlarge", X86_64, 4, 16, nvidia("T4", 1, 16)),
        ("g4ad.xlarge", X86_64, 4, 16, Gpu { manufacturer: "AMD", name: "Radeon Pro V520", count: 1, gib: 8 }),
        ("g5g.xlarge", Arm64, 4, 8, nvidia("T4g", 1, 16)),
        ("p5.48xlarge", X86_64, 192, 2048, nvidia("H100", 8, 80)),
        ("p6-b200.48xlarge", X86_64, 192, 2048, nvidia("B200", 8, 179)),
        ("trn1.2xlarge", X86_64, 8, 32, Neuron { name: "Trainium", gib: 32 }),
        ("inf2.xlarge", X86_64, 4, 16, Neuron { name: "Inferentia2", gib: 32 }),
    ] {
        add(name.to_owned(), architecture, vcpus, gib * 1024, Some(accelerator));
    }
    types
});

pub fn find(name: &str) -> Option<&'static InstanceType> {
    CATALOGUE.iter().find(|instance_type| instance_type.name == name)
}

pub(super) fn describe(listing: &Listing) -> Result<Value> {
    let missing = |names: &str| {
        Error::new(400, "InvalidInstanceType", format!("The following supplied instance types do not exist: [{names}]"))
    };
    let fields: [(&str, Field<InstanceType>); 1] = [("instance-type", |entry| vec![entry.name.clone()])];
    let types = listing.by_id("InstanceType", CATALOGUE.iter(), |entry| &entry.name, missing)?;
    listing.page("instanceTypeSet", listing.filtered(types, &fields)?.into_iter().map(InstanceType::record), 5..=100)
}

impl InstanceType {
    pub fn machine(&self) -> Machine {
        let gpus = if let Some(Gpu { manufacturer: "NVIDIA", count, .. }) = self.accelerator { count } else { 0 };
        Machine { cpus: self.vcpus, memory_mib: self.memory_mib, gpus }
    }

    fn record(&self) -> Value {
        let architecture = if self.architecture == Arm64 { "arm64" } else { "x86_64" };
        let mut record = json!({
            "instanceType": self.name,
            "currentGeneration": true,
            "processorInfo": {"supportedArchitectures": [architecture]},
            "vCpuInfo": {"defaultVCpus": self.vcpus},
            "memoryInfo": {"sizeInMiB": self.memory_mib},
        });
        let efa_cards = match self.name.as_str() {
            "p5.48xlarge" => Some(32),
            "p6-b200.48xlarge" => Some(8),
            _ => None,
        };
        record["networkInfo"] = json!({
            "efaSupported": efa_cards.is_some(),
            "efaInfo": efa_cards.map(|cards| json!({"maximumEfaInterfaces": cards})),
            "maximumNetworkCards": efa_cards.unwrap_or(1),
        });
        match self.accelerator {
            Some(Gpu { manufacturer, name, count, gib }) => {
                let memory = json!({"sizeInMiB": gib * 1024});
                let gpu = json!({"name": name, "manufacturer": manufacturer, "count": count, "memoryInfo": memory});
                record["gpuInfo"] = json!({"gpus": [gpu], "totalGpuMemoryInMiB": count * gib * 1024});
            }
            Some(Neuron { name, gib }) => {
                let device = json!({"name": name, "count": 1, "memoryInfo": {"sizeInMiB": gib * 1024}});
                record["neuronInfo"] = json!({"neuronDevices": [device], "totalNeuronDeviceMemoryInMiB": gib * 1024});
            }
            None => {}
        }
        record
    }
}
