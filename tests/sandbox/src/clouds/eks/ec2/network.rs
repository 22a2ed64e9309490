//! Subnets and route tables.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Field, Listing};
use crate::{
    cloud::StringMap,
    clouds::eks::error::{Error, Result},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subnet {
    pub id: String,
    pub vpc: String,
    pub zone: String,
    pub map_public_ip: bool,
    #[serde(default)]
    pub tags: StringMap,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteTable {
    pub id: String,
    pub vpc: String,
    pub main: bool,
    pub subnets: Vec<String>,
    /// The gateway that 0.0.0.0/0 leads to.
    pub default_route: Option<String>,
}

#[derive(Default)]
pub struct Network {
    pub subnets: BTreeMap<String, Subnet>,
    route_tables: Vec<RouteTable>,
}

impl Network {
    pub fn put_subnet(&mut self, subnet: Subnet) {
        self.subnets.insert(subnet.id.clone(), subnet);
    }

    /// The table takes its subnets, and the role of main table, from whichever had them.
    pub fn put_route_table(&mut self, table: RouteTable) {
        self.route_tables.retain(|other| other.id != table.id);
        for other in &mut self.route_tables {
            other.subnets.retain(|subnet| !table.subnets.contains(subnet));
            other.main &= !(table.main && other.vpc == table.vpc);
        }
        self.route_tables.push(table);
    }

    pub fn routes_to_internet_gateway(&self, subnet: &Subnet) -> bool {
        let own = self.route_tables.iter().find(|table| table.subnets.contains(&subnet.id));
        let table = own.or_else(|| self.route_tables.iter().find(|table| table.main && table.vpc == subnet.vpc));
        table.and_then(|table| table.default_route.as_ref()).is_some_and(|target| target.starts_with("igw-"))
    }

    pub(super) fn describe_subnets(&self, listing: &Listing) -> Result<Value> {
        let missing =
            |id: &str| Error::new(400, "InvalidSubnetID.NotFound", format!("The subnet ID '{id}' does not exist"));
        let fields: [(&str, Field<Subnet>); 4] = [
            ("vpc-id", |subnet| vec![subnet.vpc.clone()]),
            ("subnet-id", |subnet| vec![subnet.id.clone()]),
            ("availability-zone", |subnet| vec![subnet.zone.clone()]),
            ("state", |_| vec!["available".to_owned()]),
        ];
        let subnets = listing.by_id("SubnetId", self.subnets.values(), |subnet| &subnet.id, missing)?;
        let subnets = listing.filtered(subnets, &fields)?;
        // EC2 promises no order, so this one is not the sorted one.
        listing.page("subnetSet", subnets.into_iter().rev().map(|subnet| self.subnet_record(subnet)), 5..=1000)
    }

    pub(super) fn describe_route_tables(&self, listing: &Listing) -> Result<Value> {
        let missing = |id: &str| {
            Error::new(400, "InvalidRouteTableID.NotFound", format!("The routeTable ID '{id}' does not exist"))
        };
        let fields: [(&str, Field<RouteTable>); 4] = [
            ("vpc-id", |table| vec![table.vpc.clone()]),
            ("route-table-id", |table| vec![table.id.clone()]),
            ("association.subnet-id", |table| table.subnets.clone()),
            ("association.main", |table| vec![table.main.to_string()]),
        ];
        let tables = listing.by_id("RouteTableId", &self.route_tables, |table| &table.id, missing)?;
        listing.page("routeTableSet", listing.filtered(tables, &fields)?.into_iter().map(RouteTable::record), 5..=100)
    }

    fn subnet_record(&self, subnet: &Subnet) -> Value {
        let index = self.subnets.keys().take_while(|id| **id != subnet.id).count();
        let tags: Vec<_> = subnet.tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        json!({
            "subnetId": subnet.id,
            "vpcId": subnet.vpc,
            "state": "available",
            "availabilityZone": subnet.zone,
            "cidrBlock": format!("10.0.{index}.0/24"),
            "availableIpAddressCount": 251,
            "defaultForAz": false,
            "mapPublicIpOnLaunch": subnet.map_public_ip,
            "tagSet": (!tags.is_empty()).then_some(tags),
        })
    }
}

impl RouteTable {
    fn record(&self) -> Value {
        let route = |destination: &str, target: &str, origin: &str| {
            let field = match target.split('-').next() {
                Some("nat") => "natGatewayId",
                Some("tgw") => "transitGatewayId",
                _ => "gatewayId",
            };
            json!({"destinationCidrBlock": destination, field: target, "origin": origin, "state": "active"})
        };
        let mut routes = vec![route("10.0.0.0/16", "local", "CreateRouteTable")];
        routes.extend(self.default_route.iter().map(|target| route("0.0.0.0/0", target, "CreateRoute")));

        let association = |subnet: Option<&String>| {
            json!({
                "routeTableAssociationId": format!("rtbassoc-{}", subnet.unwrap_or(&self.id)),
                "routeTableId": self.id,
                "subnetId": subnet,
                "main": subnet.is_none(),
                "associationState": {"state": "associated"},
            })
        };
        let associations: Vec<_> =
            self.subnets.iter().map(Some).chain(self.main.then_some(None)).map(association).collect();
        json!({"routeTableId": self.id, "vpcId": self.vpc, "routeSet": routes, "associationSet": associations})
    }
}
