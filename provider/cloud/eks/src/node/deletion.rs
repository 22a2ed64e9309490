//! Deleting a generated template, which takes evidence that it is ours and that no group has it.

use futures::future::try_join_all;
use nodegroup_group::{Error, ErrorKind, Fresh, Json, Result, Run, Spec};
use serde_json::json;

use super::lifecycle::{OWNER, owner};
use crate::{Eks, ec2::Present, groups::Place};

impl Eks {
    /// Why the template has to stay, unless EKS shows that no group of the cluster has it.
    async fn use_of(&self, place: &Place, template: &str) -> Result<Option<String>> {
        let template_of = |group: String| async move {
            let name = |record: Json| record["launchTemplate"]["name"].as_str().map(String::from);
            match self.record(place, &group).await {
                Err(error) if error.kind != ErrorKind::Refused => Err(error),
                record => Ok((group, record.map(|record| record.and_then(name)))),
            }
        };
        let list = async {
            let groups = Error::optional(self.group_names(place).await)?.unwrap_or_default();
            try_join_all(groups.into_iter().map(template_of)).await
        };
        let users = self.templates.users.get(place.clone(), Fresh::now(), list).await?;
        Ok(users.iter().find_map(|(group, used)| match used {
            Ok(name) => (name.as_deref() == Some(template)).then(|| format!("the node group {group} uses it")),
            Err(_) => Some(format!("the node group {group} cannot be read, and may use it")),
        }))
    }

    /// Deletes the template of a group that is gone or was never made, if its tag says so and no other group has it.
    pub(crate) async fn delete_template(
        &self,
        run: &Run<'_>,
        place: &Place,
        spec: &Spec<Self>,
        name: &str,
    ) -> Result<()> {
        let Some(template) = self.summary(place, name).await? else {
            if self.templates.is_new(name) {
                return Err(Error::new(ErrorKind::Busy, format!("EC2 does not show the launch template {name} yet")));
            }
            return Ok(());
        };
        let is_ours = template.tag_set.item.iter().any(|tag| tag.key == OWNER && tag.value == owner(spec));
        let reason_to_keep = match is_ours {
            true => self.use_of(place, name).await?,
            false => Some(format!("its tag {OWNER} does not name this group")),
        };
        if let Some(reason) = reason_to_keep {
            run.context.warn(format!(
                "the generated launch template {name} is kept, because {reason}. Delete it when nothing needs it"
            ));
            return Ok(());
        }
        let request = json!({"LaunchTemplateId": template.launch_template_id});
        Error::optional(self.ec2.call::<Present>(&place.region, "DeleteLaunchTemplate", &request).await)?;
        self.templates.note_deletion(name);
        Ok(())
    }
}
