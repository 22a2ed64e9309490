//! The launch template that is generated for a group: made before it, read with it, and versioned on a change.
//!
//! Its name holds a digest of the group's region, cluster and name, so it is known as ours also after an import, and
//! never for another group that a program gives it to.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use nodegroup_group::{Error, ErrorKind, Fresh, Group, Result, Run, Shared, Spec, Step};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{PATHS, observed};
use crate::{
    Eks,
    block::EksLaunchTemplate,
    ec2::{Items, Tag},
    groups::Place,
    names,
    rules::MOST_TAGS,
};

/// What messages call it.
pub const TEMPLATE: &str = "launch template";
/// The tag on a template that names its group.
pub const OWNER: &str = "pulumi-nodegroup/group";
/// How long a new template or version may take to be seen, by EKS or by EC2 itself.
const PROPAGATION: Duration = Duration::from_secs(60);

/// The launch template that was generated for the group's node settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksGeneratedLaunchTemplate {
    /// Its id.
    pub id: Option<String>,
    /// Its name.
    pub name: String,
    /// The cluster's security group, which `attachClusterSecurityGroup` stands for.
    pub cluster_security_group_id: Option<String>,
}

/// The name of a group, and that of its template unless it cannot be read.
type User = (String, Result<Option<String>>);

/// What this run knows of generated templates.
#[derive(Default)]
pub struct Templates {
    /// By name and the digest of its data: the number of a version that it has made.
    versions: Shared<(String, String), u64>,
    /// By name: when it last wrote to a template.
    written: Mutex<HashMap<String, Instant>>,
    /// The groups of each cluster.
    pub(super) users: Shared<Place, Vec<User>>,
}

impl Templates {
    fn note_write(&self, name: &str) {
        self.written.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), Instant::now());
    }

    pub(super) fn note_deletion(&self, name: &str) {
        self.written.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
    }

    pub(super) fn is_new(&self, name: &str) -> bool {
        let written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        written.get(name).is_some_and(|time| time.elapsed() < PROPAGATION)
    }

    /// Makes EKS's refusal of a group worth another try, if it has not found a template that was just written.
    pub fn excuse(&self, spec: &Spec<Eks>, error: Error) -> Error {
        let message = error.message.to_lowercase().replace(' ', "");
        let is_unseen = message.contains("launchtemplate")
            && ["doesnotexist", "notfound", "notfind", "notbefound"].iter().any(|words| message.contains(words));
        match &spec.block.generated_launch_template {
            Some(template) if is_unseen && self.is_new(&template.name) => {
                Error::new(ErrorKind::Busy, format!("the new launch template has not propagated to EKS yet: {error}"))
            }
            _ => error,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub launch_template_id: String,
    #[serde(default)]
    pub tag_set: Items<Tag>,
}

pub fn owner(spec: &Spec<Eks>) -> String {
    format!("{}/{}", spec.block.cluster, spec.name())
}

fn token() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Eks {
    /// Puts the settings in place of the template's reference, in a group whose template was generated for it.
    pub(crate) async fn read_settings(&self, place: &Place, group: &mut Group<Self>) -> Result<()> {
        let spec = &mut group.spec;
        let stem = names::stem(spec);
        let is_generated = |template: &mut EksLaunchTemplate| {
            template.name.as_ref().is_some_and(|name| name.starts_with(&stem) && names::is_generated(name))
        };
        let Some(reference) = spec.block.launch_template.take_if(is_generated) else { return Ok(()) };
        let name = reference.name.clone().unwrap_or_default();
        let (cluster, found) =
            tokio::join!(self.cluster(place, Fresh::ANY), self.find_template(&place.region, &reference));
        let cluster_group = cluster?.resources_vpc_config.cluster_security_group_id.clone();
        match Error::optional(found)? {
            Some(found) => observed::read_into(spec, &found, cluster_group.as_ref()),
            None if self.templates.is_new(&name) => {
                return Err(Error::new(ErrorKind::Busy, format!("EC2 does not show the launch template {name} yet")));
            }
            None => group.problems.push(format!("the launch template {name}, or the group's version of it, is gone")),
        }
        let template = EksGeneratedLaunchTemplate { id: reference.id, name, cluster_security_group_id: cluster_group };
        spec.block.generated_launch_template = Some(template.clone());
        group.details.generated_launch_template = Some(template);
        Ok(())
    }

    /// Creates the template of a prepared spec, if it has one, and returns what EKS is told of it.
    pub(crate) async fn ensure_template(
        &self,
        run: &Run<'_>,
        place: &Place,
        spec: &Spec<Self>,
    ) -> Result<Option<EksLaunchTemplate>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            launch_template: Summary,
        }
        let Some(EksGeneratedLaunchTemplate { name, .. }) = &spec.block.generated_launch_template else {
            return Ok(None);
        };
        let mut tags = vec![json!({"Key": OWNER, "Value": owner(spec)})];
        // A policy may demand the group's tags of whatever is created.
        tags.extend(spec.tags.iter().take(MOST_TAGS - 1).map(|(key, value)| json!({"Key": key, "Value": value})));
        let request = json!({
            "LaunchTemplateName": name,
            "ClientToken": token(),
            "VersionDescription": spec.block.node.version_description(),
            "LaunchTemplateData": self.template_data(place, spec).await?,
            "TagSpecification": [{"ResourceType": "launch-template", "Tag": tags}],
        });
        run.context.put_on_record(format!("creating the launch template {name}")).await;
        let template = match self.ec2.call::<Answer>(&place.region, "CreateLaunchTemplate", &request).await {
            Ok(answer) => {
                self.templates.note_write(name);
                answer.launch_template
            }
            // The name is random, so an earlier try of this create has made it.
            Err(error) if error.kind == ErrorKind::NameTaken => {
                self.summary(place, name).await?.ok_or_else(|| Error::new(ErrorKind::Busy, error.message))?
            }
            Err(error) => return Err(error.during("generating a launch template for the node settings")),
        };
        Ok(Some(EksLaunchTemplate { id: Some(template.launch_template_id), name: None, version: Some("1".into()) }))
    }

    /// The version of its generated template that a roll takes a group to. A change of settings makes a new one.
    pub(crate) async fn version_for_roll(
        &self,
        place: &Place,
        step: &Step<'_, Self>,
    ) -> Result<Option<EksLaunchTemplate>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            launch_template_version: Version,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            version_number: u64,
        }
        let Some(EksGeneratedLaunchTemplate { id, name, .. }) = &step.live.spec.block.generated_launch_template else {
            return Ok(None);
        };
        let mut version = step.live.record["launchTemplate"]["version"].as_str().map(String::from);
        if PATHS.iter().any(|path| step.changes.has(path)) {
            let data = self.template_data(place, &step.target).await?;
            let create = async {
                // With no `SourceVersion`, a setting that was removed is not inherited.
                let request = json!({
                    "LaunchTemplateId": id,
                    "ClientToken": token(),
                    "VersionDescription": step.target.block.node.version_description(),
                    "LaunchTemplateData": data,
                });
                let answer: Answer = self.ec2.call(&place.region, "CreateLaunchTemplateVersion", &request).await?;
                self.templates.note_write(name);
                Ok(answer.launch_template_version.version_number)
            };
            let key = (name.clone(), hex::encode(names::digest(&data.to_string())));
            version = Some(self.templates.versions.get(key, Fresh::ANY, create).await?.to_string());
        }
        Ok(Some(EksLaunchTemplate { id: id.clone(), name: None, version }))
    }

    pub(super) async fn summary(&self, place: &Place, name: &str) -> Result<Option<Summary>> {
        self.ec2.named(&place.region, "DescribeLaunchTemplates", ("LaunchTemplateName.1", name)).await
    }
}
