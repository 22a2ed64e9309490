//! The user's own launch templates: their version aliases, and what a new version means for a group.

use std::sync::Arc;

use nodegroup_group::{Error, Faults, ForcedReplacement, PathSet, Result, Spec};

use crate::{Eks, aws::Region, block::EksLaunchTemplate, image::Hardware, template_data::Template};

const PATH: &str = "eks.launchTemplate";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TemplateVersion {
    Number(u64),
    Alias(&'static str),
}

/// `None` if the version is neither a number nor an alias.
pub fn version(template: &EksLaunchTemplate) -> Option<TemplateVersion> {
    let text = template.version.as_deref().unwrap_or("$Default");
    let is_meant = |alias: &&str| alias[1..].eq_ignore_ascii_case(text.trim_start_matches('$'));
    let alias = ["$Latest", "$Default"].into_iter().find(is_meant).map(TemplateVersion::Alias);
    alias.or_else(|| text.parse().ok().filter(|number| *number > 0).map(TemplateVersion::Number))
}

fn has_number(template: &EksLaunchTemplate) -> bool {
    matches!(version(template), Some(TemplateVersion::Number(_)))
}

/// EKS answers with both id and name, whichever it was given.
pub fn is_same(desired: &EksLaunchTemplate, observed: &EksLaunchTemplate) -> bool {
    if desired.id.is_some() {
        desired.id == observed.id
    } else {
        desired.name.is_some() && desired.name == observed.name
    }
}

impl Template {
    pub fn reference(&self) -> EksLaunchTemplate {
        EksLaunchTemplate {
            id: Some(self.launch_template_id.clone()),
            name: Some(self.launch_template_name.clone()),
            version: Some(self.version_number.to_string()),
        }
    }

    pub fn names_image(&self) -> bool {
        !self.launch_template_data.image_id.is_empty()
    }

    pub fn instance_type(&self) -> Option<String> {
        Some(self.launch_template_data.instance_type.clone()).filter(|name| !name.is_empty())
    }

    /// Refuses what EKS insists on setting itself.
    pub fn check(&self, spec: &Spec<Eks>, faults: &mut Faults) {
        let data = &self.launch_template_data;
        let forbidden = [
            (data.iam_instance_profile.is_some(), "an instance profile; set eks.nodeRoleArn instead"),
            (data.instance_market_options.market_type == "spot", "a spot request; set capacityType instead"),
            (
                data.network_interface_set.item.iter().any(|interface| !interface.subnet_id.is_empty()),
                "a subnet; set eks.subnetIds instead",
            ),
            (data.hibernation_options.configured, "hibernation; remove it"),
            (!data.instance_initiated_shutdown_behavior.is_empty(), "a shutdown behaviour; remove it"),
        ];
        // A version never changes, but this run may move an alias to a better one.
        let is_pinned = spec.block.launch_template.as_ref().is_some_and(has_number) && !spec.block.follows_alias;
        for (_, what) in forbidden.into_iter().filter(|(is_there, _)| *is_there) {
            let reason = format!("EKS refuses a launch template with {what}");
            if is_pinned {
                faults.refuse(PATH, reason);
            } else {
                faults.refuse_for_now(PATH, reason);
            }
        }
        if self.instance_type().is_some() && !spec.instance_types.is_empty() {
            faults.refuse_for_now(
                "instanceTypes",
                "cannot be set when the launch template names an instance type too; keep one",
            );
        }
    }
}

impl Eks {
    pub(crate) async fn find_template(&self, region: &Region, template: &EksLaunchTemplate) -> Result<Arc<Template>> {
        let version = match version(template) {
            Some(TemplateVersion::Number(number)) => number.to_string(),
            Some(TemplateVersion::Alias(alias)) => alias.into(),
            None => return Err(Error::refused("eks.launchTemplate.version is not a version")),
        };
        match (&template.id, &template.name) {
            (Some(id), _) => self.ec2.template(region, "LaunchTemplateId", id, &version).await,
            (None, name) => {
                self.ec2.template(region, "LaunchTemplateName", name.as_deref().unwrap_or_default(), &version).await
            }
        }
    }

    /// The launch template of a spec, checked. `None` if it has none, or none that exists or is known yet.
    pub(crate) async fn checked_template(
        &self,
        region: &Region,
        spec: &Spec<Self>,
        faults: &mut Faults,
    ) -> Result<Option<Arc<Template>>> {
        let Some(template) = spec.block.launch_template.as_ref().filter(|_| faults.knows(PATH)) else {
            return Ok(None);
        };
        let found = Error::optional(self.find_template(region, template).await)?;
        match &found {
            Some(found) => found.check(spec, faults),
            None => faults
                .refuse_for_now(PATH, format!("there is no such launch template, or no such version, in {region}")),
        }
        Ok(found)
    }

    /// Puts a number in place of an alias, and says if the version cannot be rolled to.
    pub(crate) async fn follow_template(
        &self,
        desired: &mut Spec<Self>,
        observed: &Spec<Self>,
        unknowns: &PathSet,
    ) -> Result<Option<ForcedReplacement>> {
        let has_own_image = desired.block.ami_type.is_some();
        let (Some(template), Some(current)) = (&mut desired.block.launch_template, &observed.block.launch_template)
        else {
            return Ok(None);
        };
        let is_unchanged = has_number(template) && version(template) == version(current);
        if is_unchanged || !is_same(template, current) || unknowns.touches(&PATH.into()) {
            return Ok(None);
        }
        let region = self.place(&observed.block).await?.region;
        let Some(found) = Error::optional(self.find_template(&region, template).await)? else { return Ok(None) };
        desired.block.follows_alias = !has_number(template);
        template.version = found.reference().version;

        let reason = match (found.names_image(), observed.block.has_custom_image(), found.instance_type()) {
            (true, false, _) => "this version names an AMI, and the group's does not".into(),
            (false, true, _) => "this version names no AMI, and the group's does".into(),
            (false, false, Some(name)) if !has_own_image && template.version != current.version => {
                let needed = self
                    .ec2
                    .instance_types(&region, std::slice::from_ref(&name))
                    .await?
                    .get(&name)
                    .map(|found| found.hardware());
                match needed.zip(observed.block.ami_type().and_then(Hardware::of_image)) {
                    Some((needed, image)) if needed != image => format!("{name} needs another AMI type"),
                    _ => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(ForcedReplacement { path: "eks.launchTemplate.version".into(), reason }))
    }
}
