//! What a group's nodes are launched from. Any change here rolls them.

use serde::Deserialize;

use super::Surroundings;
use crate::clouds::eks::{
    error::{Error, Result, require},
    images::{self, CUSTOM, Version},
};

pub const DEFAULT_INSTANCE_TYPE: &str = "t3.medium";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TemplateReference {
    pub id: Option<String>,
    pub name: Option<String>,
    version: Option<String>,
}

/// One version of a launch template. An alias is resolved once, and not followed afterwards.
#[derive(Clone, PartialEq)]
pub struct Template {
    pub id: String,
    pub name: String,
    pub version: usize,
    pub image_id: Option<String>,
    instance_type: Option<String>,
}

impl TemplateReference {
    pub fn resolve(&self, surroundings: &Surroundings) -> Result<Template> {
        let reword = |error: Error| Error::invalid_parameter(error.message);
        let templates = &surroundings.ec2.launch_templates;
        let template = templates.find(self.id.as_deref(), self.name.as_deref()).map_err(reword)?;
        let (version, data) = template.resolve(self.version.as_deref().unwrap_or("$Default")).map_err(reword)?;
        if let Some(reason) = data.refusal() {
            return Err(Error::invalid_parameter(reason));
        }
        Ok(Template {
            id: template.id.clone(),
            name: template.name.clone(),
            version,
            image_id: data.get("ImageId"),
            instance_type: data.get("InstanceType"),
        })
    }
}

#[derive(Clone, PartialEq)]
pub struct Machines {
    pub version: Version,
    pub ami_type: String,
    pub release: String,
    pub requested_types: Vec<String>,
    pub template: Option<Template>,
}

impl Machines {
    pub fn custom_image(&self) -> Option<&String> {
        self.template.as_ref()?.image_id.as_ref()
    }

    pub fn instance_types(&self) -> Vec<String> {
        if !self.requested_types.is_empty() {
            return self.requested_types.clone();
        }
        let from_template = self.template.as_ref().and_then(|template| template.instance_type.as_deref());
        vec![from_template.unwrap_or(DEFAULT_INSTANCE_TYPE).to_owned()]
    }

    /// Checks the combination and picks its release, given the version and the release that the request named.
    pub fn settle(mut self, version: Option<Version>, release: Option<&str>, around: &Surroundings) -> Result<Self> {
        require!(self.requested_types.len() <= 20, "A node group can have at most 20 instance types");
        require!(
            self.requested_types.is_empty() || self.template.as_ref().is_none_or(|t| t.instance_type.is_none()),
            "Cannot specify instance types in launch template and API request"
        );
        images::check_fit(&self.ami_type, self.version, &self.instance_types())?;
        self.release = match self.custom_image() {
            Some(image) => {
                require!(version.is_none(), "You cannot specify the field kubernetesVersion when using custom AMIs.");
                require!(release.is_none(), "You cannot specify the field releaseVersion when using custom AMIs.");
                image.clone()
            }
            None => {
                require!(self.ami_type != CUSTOM, "The CUSTOM AMI type needs a launch template that specifies an AMI");
                around.settings.releases.choose(&self.ami_type, self.version, release)?
            }
        };
        Ok(self)
    }
}
