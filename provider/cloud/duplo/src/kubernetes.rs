//! The way into a resource group's cluster: a token that DuploCloud issues for a few minutes.

use nodegroup_group::{Access, Error, Json, Result, Spec};
use nodegroup_http::Method;
use serde::Deserialize;

use crate::{Duplo, api::Absence, id::Id};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cluster {
    scope_id: String,
    #[serde(default)]
    result: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grant {
    api_server: String,
    token: String,
    certificate_authority_data_base64: Option<String>,
}

impl Duplo {
    pub(crate) async fn cluster_access(&self, spec: &Spec<Self>) -> Result<Access> {
        let (workspace, group) = (Id::parse(&spec.block.workspace_id)?, self.resource_group(&spec.block).await?);
        let id = group.cluster_id().ok_or_else(|| Error::refused("the resource group names no cluster"))?;
        let request = self.api.request(Method::GET, &workspace, &["environment", "Clusters", id], &[])?;
        let cluster: Cluster = self.api.data(request, Absence::Unproven).await?;
        let request =
            self.api.request(Method::POST, &workspace, &["scopes", &cluster.scope_id, "k8s", "jitAccess"], &[])?;
        let grant: Grant = self.api.data(request.repeatable(), Absence::Unproven).await?;
        // For clusters on AWS the grant's authority has been seen to be empty.
        let authority = grant.certificate_authority_data_base64.filter(|authority| !authority.is_empty());
        let authority = authority.or_else(|| cluster.result["certificateAuthority"].as_str().map(Into::into));
        Ok(Access { endpoint: grant.api_server, authority, token: grant.token })
    }
}
