//! Which subnets a group gets.

use std::collections::BTreeSet;

use nodegroup_group::{Faults, Path};

use crate::{
    block::{EksSubnetSelection, EksSubnetType},
    ec2::{Association, Route, Subnet, Vpc},
};

impl Subnet {
    fn tag(&self, key: &str) -> Option<&str> {
        self.tag_set.item.iter().find(|tag| tag.key == key).map(|tag| tag.value.as_str())
    }
}

impl Vpc {
    /// A subnet without a route table of its own uses the main one.
    fn routes(&self, subnet: &Subnet) -> &[Route] {
        let table = |fits: &dyn Fn(&Association) -> bool| {
            self.route_tables.iter().find(|table| table.association_set.item.iter().any(fits))
        };
        let own = table(&|association| association.subnet_id == subnet.subnet_id);
        own.or_else(|| table(&|association| association.main)).map_or(&[], |table| &table.route_set.item)
    }

    fn has_internet_gateway(&self, subnet: &Subnet) -> bool {
        self.routes(subnet).iter().any(|route| route.gateway_id.starts_with("igw-"))
    }

    /// CDK's tag decides where there is one, so that a selection means what it meant there.
    fn kind(&self, subnet: &Subnet) -> EksSubnetType {
        let leads_out = |route: &Route| route.destination_cidr_block == "0.0.0.0/0" && route.state != "blackhole";
        match subnet.tag("aws-cdk:subnet-type") {
            Some("Public") => EksSubnetType::Public,
            Some("Private") => EksSubnetType::Private,
            Some("Isolated") => EksSubnetType::Isolated,
            _ if subnet.map_public_ip_on_launch || self.has_internet_gateway(subnet) => EksSubnetType::Public,
            _ if self.routes(subnet).iter().any(leads_out) => EksSubnetType::Private,
            _ => EksSubnetType::Isolated,
        }
    }

    fn sorted(&self, keep: impl Fn(&Subnet) -> bool) -> Vec<&Subnet> {
        let mut subnets = self.subnets.iter().filter(|subnet| keep(subnet)).collect::<Vec<_>>();
        subnets.sort_by_key(|subnet| (&subnet.availability_zone, &subnet.subnet_id));
        subnets
    }

    pub fn has_all(&self, ids: &[String]) -> bool {
        ids.iter().all(|id| self.subnets.iter().any(|subnet| subnet.subnet_id == *id))
    }

    /// The cluster's own private subnets, or else the VPC's.
    pub fn default_subnets(&self, of_cluster: &[String], faults: &mut Faults) -> Vec<String> {
        let private = self.sorted(|subnet| self.kind(subnet) == EksSubnetType::Private);
        let (own, others): (Vec<_>, Vec<_>) = ids(private).into_iter().partition(|id| of_cluster.contains(id));
        if own.is_empty() && others.is_empty() {
            let reason = "the cluster's VPC has no private subnet, and public or isolated ones are never chosen \
                unasked; set eks.subnetIds or eks.subnetSelection";
            faults.refuse("eks.subnetIds", reason);
        }
        if own.is_empty() { others } else { own }
    }

    pub fn select(&self, selection: &EksSubnetSelection, faults: &mut Faults) -> Vec<String> {
        let zones = &selection.availability_zones;
        let mut subnets = self.sorted(|subnet| {
            let kind = self.kind(subnet);
            let is_wanted = match &selection.group_name {
                Some(name) => subnet.tag("aws-cdk:subnet-name").map_or(format!("{kind:?}") == *name, |tag| tag == name),
                None => kind == selection.kind.unwrap_or(EksSubnetType::Private),
            };
            is_wanted && (zones.is_empty() || zones.contains(&subnet.availability_zone))
        });
        if selection.one_per_az == Some(true) {
            subnets.dedup_by_key(|subnet| &subnet.availability_zone);
        }
        let covered = subnets.iter().map(|subnet| &subnet.availability_zone).collect::<BTreeSet<_>>();
        if let Some(zone) = zones.iter().find(|zone| !covered.contains(zone)) {
            faults.refuse(
                "eks.subnetSelection",
                format!("matches no subnet of the cluster's VPC in {zone}; check availabilityZones"),
            );
        } else if subnets.is_empty() {
            faults.refuse(
                "eks.subnetSelection",
                "matches no subnet of the cluster's VPC; change it, or set eks.subnetIds",
            );
        }
        ids(subnets)
    }

    /// Refuses subnets in which nodes could not come up.
    pub fn check(&self, ids: &[String], faults: &mut Faults) {
        for (index, id) in ids.iter().enumerate() {
            let path = Path::from("eks.subnetIds").index(index);
            let Some(subnet) = self.subnets.iter().find(|subnet| subnet.subnet_id == *id) else {
                faults.refuse(path, format!("{id} is not in the cluster's VPC"));
                continue;
            };
            let is_way_out =
                |route: &Route| route.destination_cidr_block == "0.0.0.0/0" && route.gateway_id.starts_with("igw-");
            if self.routes(subnet).iter().any(is_way_out) && !subnet.map_public_ip_on_launch {
                faults.refuse_for_now(
                    path,
                    format!("{id} is public but gives no public addresses; turn on its MapPublicIpOnLaunch"),
                );
            }
        }
    }
}

fn ids(subnets: Vec<&Subnet>) -> Vec<String> {
    subnets.into_iter().map(|subnet| subnet.subnet_id.clone()).collect()
}
