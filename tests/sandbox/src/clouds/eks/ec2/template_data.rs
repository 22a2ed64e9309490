//! The data of a launch template's version. As in EC2, only its form is checked: faults show when an instance is launched.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::clouds::eks::{
    error::{Error, Result},
    query::Parameters,
};

const MOST_USER_DATA_BYTES: usize = 16_384;

/// The lists, by their names in a request and in an answer.
const LISTS: [(&str, &str); 5] = [
    ("BlockDeviceMapping", "blockDeviceMappingSet"),
    ("NetworkInterface", "networkInterfaceSet"),
    ("SecurityGroupId", "securityGroupIdSet"),
    ("TagSpecification", "tagSpecificationSet"),
    ("Tag", "tagSet"),
];

/// Parts of a template that EKS sets itself, and so refuses to find there.
const RESERVED_FOR_EKS: [&str; 5] = [
    "IamInstanceProfile.Name",
    "InstanceMarketOptions.MarketType",
    "HibernationOptions.Configured",
    "InstanceInitiatedShutdownBehavior",
    "NetworkInterface.1.SubnetId",
];

/// The request's fields below `LaunchTemplateData`.
#[derive(Clone, Default, PartialEq)]
pub struct TemplateData(BTreeMap<String, String>);

impl TemplateData {
    pub fn new(instance_type: Option<String>, image_id: Option<String>) -> Self {
        let fields = [("InstanceType", instance_type), ("ImageId", image_id)];
        Self(fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    /// What the request gives takes the place of the whole setting.
    pub fn overlaid_with(mut self, parameters: &Parameters) -> Result<Self> {
        let given = parameters.below("LaunchTemplateData");
        let setting = |name: &str| name.split('.').next().map(str::to_owned);
        self.0.retain(|name, _| !given.keys().any(|other| setting(other) == setting(name)));
        self.0.extend(given);
        let malformed = |message| Error::new(400, "InvalidUserData.Malformed", message);
        match self.0.get("UserData").map(|text| BASE64_STANDARD.decode(text)) {
            Some(Err(_)) => Err(malformed("Invalid BASE64 encoding of user data.")),
            Some(Ok(bytes)) if bytes.len() > MOST_USER_DATA_BYTES => {
                Err(malformed("User data is limited to 16384 bytes."))
            }
            _ => Ok(self),
        }
    }

    /// Why EKS takes no group with this data.
    pub fn refusal(&self) -> Option<String> {
        let is_reserved = |name: &&str| self.0.get(*name).is_some_and(|it| it != "false" && it != "capacity-block");
        if let Some(setting) = RESERVED_FOR_EKS.into_iter().find(is_reserved) {
            return Some(format!("You cannot specify {setting} in the launch template"));
        }
        (self.0.contains_key("SecurityGroupId.1") && self.0.contains_key("NetworkInterface.1.SecurityGroupId.1")).then(
            || "Network interfaces and an instance-level security groups may not be specified together".to_owned(),
        )
    }

    pub fn record(&self) -> Value {
        let mut record = json!({});
        for (name, value) in &self.0 {
            let mut place = &mut record;
            for (depth, step) in name.split('.').enumerate() {
                place = match step.parse::<usize>() {
                    Ok(number) => entry(place, number),
                    // The groups of an interface are `groupId` elements, and not `item` ones.
                    Err(_) if step == "SecurityGroupId" && depth > 0 => &mut place["groupSet"]["groupId*"],
                    Err(_) => &mut place[answer_name(step)],
                };
            }
            *place = json!(value);
        }
        record
    }
}

fn answer_name(name: &str) -> String {
    let listed = LISTS.iter().find(|(in_request, _)| *in_request == name).map(|(_, in_answer)| in_answer.to_string());
    listed.unwrap_or_else(|| name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect())
}

/// The entry of a list that has this number, counted from 1.
fn entry(list: &mut Value, number: usize) -> &mut Value {
    let number = number.clamp(1, 1000);
    let mut entries = if let Value::Array(entries) = list.take() { entries } else { Vec::new() };
    entries.resize(entries.len().max(number), Value::Null);
    *list = entries.into();
    &mut list[number - 1]
}
