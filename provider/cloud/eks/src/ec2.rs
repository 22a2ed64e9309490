//! What EC2 is asked: subnets with their routes, instance types, and launch templates with what they name.

use std::{collections::BTreeMap, sync::Arc};

use nodegroup_group::{Error, ErrorKind, Fresh, Json, Machine, Result, Shared};
use nodegroup_http::linked_pages;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    aws::{Api, Aws, Region},
    image::{Accelerator, Architecture, Hardware},
    template_data::{Image, PlacementGroup, ReservedCapacity, Template},
};

/// EC2 writes every list as `<item>` elements.
#[derive(Deserialize)]
pub struct Items<T> {
    #[serde(default = "Vec::new")]
    pub item: Vec<T>,
}

impl<T> Default for Items<T> {
    fn default() -> Self {
        Self { item: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    #[serde(
        default = "Items::default",
        alias = "subnetSet",
        alias = "routeTableSet",
        alias = "instanceTypeSet",
        alias = "launchTemplateVersionSet",
        alias = "launchTemplates",
        alias = "imagesSet",
        alias = "placementGroupSet",
        alias = "capacityReservationSet"
    )]
    items: Items<T>,
    next_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Subnet {
    pub subnet_id: String,
    pub vpc_id: String,
    pub availability_zone: String,
    pub map_public_ip_on_launch: bool,
    pub tag_set: Items<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tag {
    pub key: String,
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RouteTable {
    pub route_set: Items<Route>,
    pub association_set: Items<Association>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Route {
    pub destination_cidr_block: String,
    pub gateway_id: String,
    pub state: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Association {
    pub subnet_id: String,
    pub main: bool,
}

/// The subnets of a VPC, and the tables that route them.
pub struct Vpc {
    pub subnets: Vec<Subnet>,
    pub route_tables: Vec<RouteTable>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct InstanceType {
    instance_type: String,
    v_cpu_info: Cpus,
    memory_info: Memory,
    processor_info: Processor,
    gpu_info: Gpus,
    neuron_info: Option<Present>,
    inference_accelerator_info: Option<Present>,
    network_info: Network,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Network {
    efa_supported: bool,
    maximum_network_cards: u32,
    efa_info: Efa,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Efa {
    maximum_efa_interfaces: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Processor {
    supported_architectures: Items<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Gpus {
    gpus: Items<Gpu>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Gpu {
    manufacturer: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Cpus {
    default_v_cpus: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Memory {
    size_in_mi_b: u32,
}

/// An element that matters only by being there.
#[derive(Deserialize)]
pub struct Present {}

impl InstanceType {
    pub fn machine(&self, zones: Vec<String>) -> Machine {
        let Hardware { architecture, accelerator } = self.hardware();
        Machine {
            name: self.instance_type.clone(),
            zones,
            is_arm: architecture == Architecture::Arm,
            cpus: self.v_cpu_info.default_v_cpus.into(),
            memory: f64::from(self.memory_info.size_in_mi_b) * f64::from(1 << 20),
            has_gpus: accelerator == Accelerator::Nvidia,
        }
    }

    /// How many Elastic Fabric Adapters it takes: at most one on each network card.
    pub fn efa_interfaces(&self) -> u32 {
        let Network { efa_supported, maximum_network_cards: cards, efa_info } = &self.network_info;
        if *efa_supported { efa_info.maximum_efa_interfaces.unwrap_or(*cards).min(*cards).max(1) } else { 0 }
    }

    pub fn hardware(&self) -> Hardware {
        let is_arm = self.processor_info.supported_architectures.item.iter().any(|name| name == "arm64");
        let accelerator = if self.neuron_info.is_some() || self.inference_accelerator_info.is_some() {
            Accelerator::Neuron
        } else if self.gpu_info.gpus.item.iter().any(|gpu| gpu.manufacturer.eq_ignore_ascii_case("nvidia")) {
            Accelerator::Nvidia
        } else {
            Accelerator::None
        };
        Hardware { architecture: if is_arm { Architecture::Arm } else { Architecture::X86 }, accelerator }
    }
}

pub struct Ec2 {
    aws: Arc<Aws>,
    vpcs: Shared<(Region, String), Vpc>,
    instance_types: Shared<(Region, Vec<String>), BTreeMap<String, InstanceType>>,
    templates: Shared<(Region, String, String), Template>,
    images: Shared<(Region, String), Image>,
}

impl Ec2 {
    pub fn new(aws: Arc<Aws>) -> Self {
        let (vpcs, instance_types, templates, images) = Default::default();
        Self { aws, vpcs, instance_types, templates, images }
    }

    pub async fn call<T: DeserializeOwned>(&self, region: &Region, action: &str, fields: &Json) -> Result<T> {
        self.aws.query_with(Api::Ec2, region, action, fields).await
    }

    async fn describe<T: DeserializeOwned>(
        &self,
        region: &Region,
        action: &str,
        fields: &[(&str, &str)],
    ) -> Result<Vec<T>> {
        linked_pages(|token| async move {
            let token = token.as_deref().map(|token| ("NextToken", token));
            let page: Page<T> = self.aws.query(Api::Ec2, region, action, &[fields, token.as_slice()].concat()).await?;
            Ok((page.items.item, page.next_token))
        })
        .await
    }

    async fn filtered<T: DeserializeOwned>(
        &self,
        region: &Region,
        action: &str,
        filter: &str,
        values: &[String],
    ) -> Result<Vec<T>> {
        let keys = (1..=values.len()).map(|number| format!("Filter.1.Value.{number}")).collect::<Vec<_>>();
        let values = keys.iter().zip(values).map(|(key, value)| (key.as_str(), value.as_str()));
        self.describe(region, action, &[("Filter.1.Name", filter)].into_iter().chain(values).collect::<Vec<_>>()).await
    }

    /// The VPC that these subnets are in.
    pub async fn vpc_of(&self, region: &Region, subnet_ids: &[String]) -> Result<Option<String>> {
        let subnets: Vec<Subnet> = self.filtered(region, "DescribeSubnets", "subnet-id", subnet_ids).await?;
        Ok(subnets.into_iter().next().map(|subnet| subnet.vpc_id))
    }

    pub async fn vpc(&self, region: &Region, id: &str, fresh: Fresh) -> Result<Arc<Vpc>> {
        let fetch = async {
            let id = [id.to_owned()];
            let (subnets, route_tables) = tokio::try_join!(
                self.filtered(region, "DescribeSubnets", "vpc-id", &id),
                self.filtered(region, "DescribeRouteTables", "vpc-id", &id),
            )?;
            Ok(Vpc { subnets, route_tables })
        };
        self.vpcs.get((region.clone(), id.into()), fresh, fetch).await
    }

    /// Those of these instance types that the region has.
    pub async fn instance_types(
        &self,
        region: &Region,
        names: &[String],
    ) -> Result<Arc<BTreeMap<String, InstanceType>>> {
        let fetch = async {
            let types: Vec<InstanceType> =
                self.filtered(region, "DescribeInstanceTypes", "instance-type", names).await?;
            Ok(types.into_iter().map(|found| (found.instance_type.clone(), found)).collect())
        };
        self.instance_types.get((region.clone(), names.to_vec()), Fresh::ANY, fetch).await
    }

    /// The one thing that a parameter names, if it exists.
    pub async fn named<T: DeserializeOwned>(
        &self,
        region: &Region,
        action: &str,
        name: (&str, &str),
    ) -> Result<Option<T>> {
        Ok(Error::optional(self.describe(region, action, &[name]).await)?.and_then(|mut found| found.pop()))
    }

    pub async fn image(&self, region: &Region, id: &str) -> Result<Arc<Image>> {
        let fetch = async {
            let found = self.named(region, "DescribeImages", ("ImageId.1", id)).await?;
            found.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no AMI {id} in {region}")))
        };
        self.images.get((region.clone(), id.into()), Fresh::ANY, fetch).await
    }

    pub async fn placement_group(&self, region: &Region, name: &str) -> Result<Option<PlacementGroup>> {
        self.named(region, "DescribePlacementGroups", ("GroupName.1", name)).await
    }

    pub async fn reservation(&self, region: &Region, id: &str) -> Result<Option<ReservedCapacity>> {
        self.named(region, "DescribeCapacityReservations", ("CapacityReservationId.1", id)).await
    }

    /// `key` is `LaunchTemplateId` or `LaunchTemplateName`. An alias keeps its meaning for the run, so that Diff and Update agree.
    pub async fn template(&self, region: &Region, key: &str, template: &str, version: &str) -> Result<Arc<Template>> {
        let fetch = async {
            let fields = [(key, template), ("LaunchTemplateVersion.1", version)];
            let found = self.describe(region, "DescribeLaunchTemplateVersions", &fields).await?.pop();
            found.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{template} has no version {version}")))
        };
        self.templates.get((region.clone(), template.into(), version.into()), Fresh::ANY, fetch).await
    }
}
