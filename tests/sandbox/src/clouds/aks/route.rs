//! Which call a request is. Resource Manager reads paths without regard to case.

use crate::wire::Request;

const AKS: &str = "microsoft.containerservice";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SignIn {
    GetEndpoints,
    GetOpenIdConfiguration,
    AzureToken,
    ManagedIdentityToken,
    GitHubToken,
}

impl SignIn {
    pub fn of(request: &Request) -> Option<Self> {
        let segments = request.segments();
        match (request.method.as_str(), &segments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
            ("GET", ["metadata", "endpoints"]) => Some(Self::GetEndpoints),
            ("GET", [_, "v2.0", ".well-known", "openid-configuration"]) => Some(Self::GetOpenIdConfiguration),
            ("POST", [_, "oauth2", "v2.0", "token"]) => Some(Self::AzureToken),
            ("GET", ["msi", "token"]) => Some(Self::ManagedIdentityToken),
            ("GET", ["github", "token"]) => Some(Self::GitHubToken),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    ListManagedClusters,
    GetManagedCluster,
    ListClusterUserCredentials,
    GetAvailableVersions,
    ListAgentPools,
    GetAgentPool,
    /// The log calls it `CreateAgentPool` or `UpdateAgentPool`.
    PutAgentPool,
    DeleteAgentPool,
    GetUpgradeProfile,
    UpgradeNodeImageVersion,
    AbortAgentPool,
    ListMachines,
    GetMachine,
    DeleteMachines,
    GetOperationStatus,
    GetOperationResult,
    ListPermissions,
    ListVmSizes,
}

/// The calls that change a pool, with their names in the log.
pub const WRITES: [(&str, Action); 6] = [
    ("CreateAgentPool", Action::PutAgentPool),
    ("UpdateAgentPool", Action::PutAgentPool),
    ("DeleteAgentPool", Action::DeleteAgentPool),
    ("UpgradeNodeImageVersion", Action::UpgradeNodeImageVersion),
    ("AbortAgentPool", Action::AbortAgentPool),
    ("DeleteMachines", Action::DeleteMachines),
];

impl Action {
    pub fn is_write(self) -> bool {
        WRITES.iter().any(|(_, action)| *action == self)
    }

    /// What a role must allow.
    pub fn permission(self) -> String {
        let permission = match self {
            Self::ListManagedClusters | Self::GetManagedCluster => "managedClusters/read",
            Self::ListClusterUserCredentials => "managedClusters/listClusterUserCredential/action",
            Self::GetAvailableVersions => "managedClusters/availableAgentPoolVersions/read",
            Self::ListAgentPools | Self::GetAgentPool => "managedClusters/agentPools/read",
            Self::PutAgentPool => "managedClusters/agentPools/write",
            Self::DeleteAgentPool => "managedClusters/agentPools/delete",
            Self::GetUpgradeProfile => "managedClusters/agentPools/upgradeProfiles/read",
            Self::UpgradeNodeImageVersion => "managedClusters/agentPools/upgradeNodeImageVersion/action",
            Self::AbortAgentPool => "managedClusters/agentPools/abort/action",
            Self::ListMachines | Self::GetMachine => "managedClusters/agentPools/machines/read",
            Self::DeleteMachines => "managedClusters/agentPools/deleteMachines/action",
            Self::GetOperationStatus => "locations/operations/read",
            Self::GetOperationResult => "locations/operationresults/read",
            Self::ListVmSizes => return "Microsoft.Compute/locations/vmSizes/read".to_owned(),
            Self::ListPermissions => return "Microsoft.Authorization/permissions/read".to_owned(),
        };
        format!("Microsoft.ContainerService/{permission}")
    }
}

/// A call to Resource Manager. The names that its path lacks are empty, and the others are as the client wrote them.
pub struct Route {
    pub action: Action,
    pub subscription: String,
    pub resource_group: String,
    pub cluster: String,
    pub pool: String,
    /// The last part of the path, which may name an operation or a machine.
    pub last: String,
}

impl Route {
    pub fn of(request: &Request) -> Option<Self> {
        let segments = request.segments();
        let lower_case: Vec<_> = segments.iter().map(|segment| segment.to_lowercase()).collect();
        let (has_group, rest) = match &lower_case.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["subscriptions", _, "providers", rest @ ..] => (false, rest.to_vec()),
            ["subscriptions", _, "resourcegroups", _, "providers", rest @ ..] => (true, rest.to_vec()),
            _ => return None,
        };
        let action = match (request.method.as_str(), has_group, &rest[..]) {
            ("GET", _, [AKS, "managedclusters"]) => Action::ListManagedClusters,
            ("GET", false, [AKS, "locations", _, "operations", _]) => Action::GetOperationStatus,
            ("GET", false, [AKS, "locations", _, "operationresults", _]) => Action::GetOperationResult,
            ("GET", false, ["microsoft.compute", "locations", _, "vmsizes"]) => Action::ListVmSizes,
            (method, true, [AKS, "managedclusters", _, rest @ ..]) => in_cluster(method, rest)?,
            _ => return None,
        };
        let name = |index| segments.get(index).filter(|_| has_group).cloned().unwrap_or_default();
        Some(Self {
            action,
            subscription: segments[1].clone(),
            resource_group: name(3),
            cluster: name(7),
            pool: name(9),
            last: segments.last()?.clone(),
        })
    }
}

fn in_cluster(method: &str, path: &[&str]) -> Option<Action> {
    Some(match (method, path) {
        ("GET", []) => Action::GetManagedCluster,
        ("POST", ["listclusterusercredential"]) => Action::ListClusterUserCredentials,
        ("GET", ["availableagentpoolversions"]) => Action::GetAvailableVersions,
        ("GET", ["agentpools"]) => Action::ListAgentPools,
        ("GET", ["agentpools", _]) => Action::GetAgentPool,
        ("PUT", ["agentpools", _]) => Action::PutAgentPool,
        ("DELETE", ["agentpools", _]) => Action::DeleteAgentPool,
        ("GET", ["agentpools", _, "upgradeprofiles", "default"]) => Action::GetUpgradeProfile,
        ("POST", ["agentpools", _, "upgradenodeimageversion"]) => Action::UpgradeNodeImageVersion,
        ("POST", ["agentpools", _, "abort"]) => Action::AbortAgentPool,
        ("GET", ["agentpools", _, "machines"]) => Action::ListMachines,
        ("GET", ["agentpools", _, "machines", _]) => Action::GetMachine,
        ("POST", ["agentpools", _, "deletemachines"]) => Action::DeleteMachines,
        ("GET", ["agentpools", _, "providers", "microsoft.authorization", "permissions"]) => Action::ListPermissions,
        _ => return None,
    })
}
