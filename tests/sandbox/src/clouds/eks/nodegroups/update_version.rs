//! UpdateNodegroupVersion: a new Kubernetes version, AMI release or launch template version.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Change, Surroundings,
    machines::{Machines, Template, TemplateReference},
    view::update_params,
};
use crate::{
    clouds::eks::{
        cluster::Cluster,
        error::{Result, require},
        images::Version,
    },
    engine::Engine,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct VersionRequest {
    version: Option<Version>,
    release_version: Option<String>,
    launch_template: Option<TemplateReference>,
    /// Only decides what happens to pods, of which this API knows nothing.
    #[serde(rename = "force")]
    _force: Option<bool>,
}

/// Returns the update's record.
pub fn start(
    request: VersionRequest,
    cluster: &mut Cluster,
    name: &str,
    around: &Surroundings,
    engine: &mut Engine,
) -> Result<Value> {
    let group = cluster.nodegroup(name)?;
    group.require_active()?;
    let current = group.machines.clone();
    let target = request.target(&current, cluster, around)?;

    let template = target.template.as_ref();
    let params = update_params([
        ("Version", json!(target.version)),
        ("ReleaseVersion", json!(target.release)),
        ("LaunchTemplateName", json!(template.map(|template| &template.name))),
        ("LaunchTemplateVersion", json!(template.map(|template| template.version))),
    ]);
    Ok(cluster.nodegroup(name)?.start_update(Change::Machines(target), params, engine))
}

impl VersionRequest {
    /// What the request leaves out moves forward: the version to the cluster's, the release to the newest.
    fn target(&self, current: &Machines, cluster: &Cluster, around: &Surroundings) -> Result<Machines> {
        let is_custom = current.custom_image().is_some();
        let version = if is_custom { current.version } else { self.version.unwrap_or(cluster.version) };
        if version != current.version {
            require!(
                version == cluster.version && version > current.version,
                "Requested Nodegroup Kubernetes version {version} is invalid. Allowed versions are the cluster's, {}, \
                 and the node group's, {}",
                cluster.version,
                current.version
            );
            cluster.require_active()?;
        }

        let target = Machines { version, template: self.template(current, around)?, ..current.clone() };
        require!(
            target.custom_image().is_some() == is_custom,
            "A node group cannot change between a custom AMI and an EKS optimized AMI"
        );
        let target = target.settle(self.version, self.release_version.as_deref(), around)?;

        let releases = around.settings.releases.list(&current.ami_type, version);
        let age_rank = |machines: &Machines| releases.iter().position(|release| *release == machines.release);
        require!(
            age_rank(&target) >= age_rank(current),
            "Requested release version {} is older than the node group's, {}",
            target.release,
            current.release
        );
        Ok(target)
    }

    fn template(&self, current: &Machines, around: &Surroundings) -> Result<Option<Template>> {
        let Some(reference) = &self.launch_template else {
            require!(
                current.custom_image().is_none(),
                "Launch template details can't be null for Custom ami type node group"
            );
            return Ok(current.template.clone());
        };
        let template = reference.resolve(around)?;
        require!(
            current.template.as_ref().is_some_and(|own| reference.id.as_ref() == Some(&own.id)),
            "The launch template must be the one that the node group was created with, given by its ID"
        );
        Ok(Some(template))
    }
}
