//! The `aws` object of the provider's settings.

use nodegroup_group::mark;
use schemars::JsonSchema;
use serde::Deserialize;

/// How to reach AWS. Whatever is left out comes from the variables and files that the AWS CLI reads.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AwsSettings {
    /// The region of a group that gives neither a cluster ARN nor `eks.region`.
    pub region: Option<String>,
    /// The profile in the shared config and credentials files. It beats keys in the environment.
    pub profile: Option<String>,
    /// An access key id. Settings are kept in state, so prefer the environment for credentials.
    #[schemars(transform = mark::secret)]
    pub access_key: Option<String>,
    /// The secret key that belongs to `accessKey`.
    #[schemars(transform = mark::secret)]
    pub secret_key: Option<String>,
    /// The session token of temporary keys.
    #[schemars(transform = mark::secret)]
    pub token: Option<String>,
    /// A role to assume with the credentials found.
    pub assume_role: Option<AwsAssumeRole>,
    /// One URL for all AWS services, as `AWS_ENDPOINT_URL` gives.
    pub endpoint: Option<String>,
}

/// An IAM role that the provider assumes. Its session is renewed during long waits.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwsAssumeRole {
    /// The role's ARN.
    #[schemars(transform = mark::id)]
    pub role_arn: String,
    /// The name of the session. Defaults to `pulumi-nodegroup`.
    pub session_name: Option<String>,
    /// The external id that the role's trust policy asks for.
    pub external_id: Option<String>,
}
