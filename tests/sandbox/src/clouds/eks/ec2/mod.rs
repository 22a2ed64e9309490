//! EC2 in one region: the network, launch templates and the catalogue of instance types.

pub mod instance_types;
mod launch_targets;
pub mod launch_templates;
pub mod network;
pub mod template_data;

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use self::{launch_templates::LaunchTemplates, network::Network};
use super::{
    error::{Error, Result},
    paging::Paging,
    query::Parameters,
};

#[derive(Default)]
pub struct Ec2 {
    pub network: Network,
    pub launch_templates: LaunchTemplates,
}

impl Ec2 {
    pub fn handle(&mut self, action: &str, parameters: &Parameters, paging: Paging) -> Result<Value> {
        let listing = Listing { parameters, paging };
        match action {
            "DescribeSubnets" => self.network.describe_subnets(&listing),
            "DescribeRouteTables" => self.network.describe_route_tables(&listing),
            "DescribeInstanceTypes" => instance_types::describe(&listing),
            "DescribeLaunchTemplates" => self.launch_templates.describe(&listing),
            "DescribeLaunchTemplateVersions" => self.launch_templates.describe_versions(&listing),
            "CreateLaunchTemplate" => self.launch_templates.handle_create(parameters),
            "CreateLaunchTemplateVersion" => self.launch_templates.handle_create_version(parameters),
            "DeleteLaunchTemplate" => self.launch_templates.handle_delete(parameters),
            "DescribeImages" => launch_targets::describe_images(&listing),
            "DescribePlacementGroups" => launch_targets::describe_placement_groups(&listing),
            "DescribeCapacityReservations" => launch_targets::describe_reservations(&listing),
            _ => Err(Error::invalid_action(action)),
        }
    }
}

/// Reads the values that a filter is compared with.
type Field<T> = fn(&T) -> Vec<String>;

/// What the Describe calls share: ids, filters and pages.
struct Listing<'a> {
    parameters: &'a Parameters,
    paging: Paging,
}

impl Listing<'_> {
    /// The items that the list `parameter` names, or all. One unknown id fails the whole call.
    fn by_id<'a, T>(
        &self,
        parameter: &str,
        items: impl IntoIterator<Item = &'a T>,
        id_of: fn(&T) -> &str,
        missing: fn(&str) -> Error,
    ) -> Result<Vec<&'a T>> {
        let ids = self.parameters.list(parameter);
        if !ids.is_empty() && self.parameters.get("MaxResults").is_some() {
            let message = format!("The parameter {parameter} cannot be used with the parameter MaxResults");
            return Err(Error::new(400, "InvalidParameterCombination", message));
        }
        let found: Vec<_> = items.into_iter().filter(|item| ids.is_empty() || ids.contains(&id_of(item))).collect();
        let unknown: Vec<_> = ids.into_iter().filter(|id| !found.iter().any(|item| id_of(item) == *id)).collect();
        if unknown.is_empty() { Ok(found) } else { Err(missing(&unknown.join(", "))) }
    }

    /// The items that pass every filter. A filter's value may end in `*`.
    fn filtered<'a, T>(&self, mut items: Vec<&'a T>, fields: &[(&str, Field<T>)]) -> Result<Vec<&'a T>> {
        for (filter, name) in self.parameters.structures("Filter", "Name") {
            let invalid = invalid_value(format!("The filter '{name}' is invalid"));
            let (_, field) = fields.iter().find(|(known, _)| *known == name).ok_or(invalid)?;
            let patterns = self.parameters.list(&format!("{filter}.Value"));
            let wanted = |value: &String| {
                patterns.iter().any(|p| p.strip_suffix('*').map_or(value == p, |prefix| value.starts_with(prefix)))
            };
            items.retain(|item| field(item).iter().any(wanted));
        }
        Ok(items)
    }

    fn page(&self, name: &str, records: impl Iterator<Item = Value>, sizes: RangeInclusive<usize>) -> Result<Value> {
        let (size, token) = (self.parameters.get("MaxResults"), self.parameters.get("NextToken"));
        let (records, next) = self.paging.page(records.collect(), size, sizes, token).map_err(invalid_value)?;
        Ok(json!({name: records, "nextToken": next}))
    }
}

fn invalid_value(message: String) -> Error {
    Error::new(400, "InvalidParameterValue", message)
}
