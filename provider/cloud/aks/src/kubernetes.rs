//! The way into a cluster's Kubernetes API.

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Access, Error, Result, Spec};

use crate::{Aks, id::ClusterId, wire::Credentials};

impl Aks {
    /// With Entra ID the kubeconfig runs `kubelogin`. We get the token that it would get, and run nothing.
    pub(crate) async fn cluster_access(&self, spec: &Spec<Self>) -> Result<Access> {
        let credentials: Credentials = self.api.user_credentials(&ClusterId::parse(&spec.block.cluster)?).await?;
        let text = credentials.kubeconfigs.first().and_then(|file| BASE64_STANDARD.decode(&file.value).ok());
        let text = text.and_then(|text| String::from_utf8(text).ok());
        let text = text.ok_or_else(|| Error::refused("AKS's answer holds no kubeconfig that can be read"))?;
        let token = match Access::token_in(&text)? {
            Some(token) => token,
            None if self.cluster_of(spec).await?.has_entra_id => self.api.azure.kubernetes_token().await?.secret,
            None => return Err(Error::refused("the cluster has no Entra ID, and its kubeconfig has no token")),
        };
        Ok(Access::from_kubeconfig(&text, token)?)
    }
}
