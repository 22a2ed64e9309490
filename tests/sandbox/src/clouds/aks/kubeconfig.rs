//! The answer to `listClusterUserCredential`.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    cluster::{Cluster, Place},
    entra::KUBERNETES_AUDIENCE,
};
use crate::{cloud::ControlPlane, tls::Identity};

impl Cluster {
    /// `identity` stands in for the user's certificate and key. It is the token that an API server takes.
    pub fn user_credentials(&self, identity: Option<&Identity>) -> Value {
        let Place { name, resource_group, .. } = &self.place;
        let ControlPlane { endpoint, certificate_authority } = &self.control_plane;
        let user = format!("clusterUser_{resource_group}_{name}");
        let mut credentials = Vec::new();
        if self.entra {
            credentials.extend([
                "exec:".to_owned(),
                "  apiVersion: client.authentication.k8s.io/v1beta1".to_owned(),
                format!("  args: [get-token, --server-id, {KUBERNETES_AUDIENCE}, --login, devicecode]"),
                "  command: kubelogin".to_owned(),
                "  env: null".to_owned(),
            ]);
        } else {
            if let Some(Identity { certificate, key }) = identity {
                credentials.push(format!("client-certificate-data: {}", BASE64_STANDARD.encode(certificate)));
                credentials.push(format!("client-key-data: {}", BASE64_STANDARD.encode(key)));
            }
            credentials.push(format!("token: \"{}\"", self.token));
        }
        let credentials = credentials.join("\n    ");
        let kubeconfig = format!(
            "apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: {certificate_authority}
    server: {endpoint}
  name: {name}
contexts:
- context:
    cluster: {name}
    user: {user}
  name: {name}
current-context: {name}
kind: Config
preferences: {{}}
users:
- name: {user}
  user:
    {credentials}
"
        );
        json!({"kubeconfigs": [{"name": "clusterUser", "value": BASE64_STANDARD.encode(kubeconfig)}]})
    }
}
