//! The routes, and the calls that span a workspace.

use serde_json::{Value, json};

use super::{
    Habits,
    error::{Error, Result},
    record::Record,
    spec::{self, Spec},
    workspace::Workspace,
};
use crate::{
    cloud::Call,
    engine::Engine,
    wire::{Reply, Request},
};

const DEFAULT_PAGE_SIZE: usize = 10;

pub enum Route {
    Create,
    List,
    Get(String),
    Update(String),
    Patch(String),
    Deprovision(String),
    Delete(String),
    ResourceGroup(String),
    Cluster(String),
    KubernetesAccess(String),
}

impl Route {
    /// The workspace and the route of a request. The server ignores letter case in paths.
    pub fn of(request: &Request) -> Option<(String, Self)> {
        let segments: Vec<_> = request.segments().iter().map(|segment| segment.to_lowercase()).collect();
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let ["v1", "aiservicedesk", "user", "data", "workspaces", workspace, ref rest @ ..] = segments[..] else {
            return None;
        };
        let route = match (request.method.as_str(), rest) {
            (method, ["environment", "awseksnodegroups", rest @ ..]) => match (method, rest) {
                ("POST", []) => Self::Create,
                ("GET", []) => Self::List,
                ("GET", &[id]) => Self::Get(id.into()),
                ("PUT", &[id]) => Self::Update(id.into()),
                ("PATCH", &[id]) => Self::Patch(id.into()),
                ("DELETE", &[id]) => Self::Delete(id.into()),
                ("POST", &[id, "deprovision"]) => Self::Deprovision(id.into()),
                _ => return None,
            },
            ("GET", &["environment", "resource-groups", id]) => Self::ResourceGroup(id.into()),
            ("GET", &["environment", "clusters", id]) => Self::Cluster(id.into()),
            ("POST", &["scopes", id, "k8s", "jitaccess"]) => Self::KubernetesAccess(id.into()),
            _ => return None,
        };
        Some((workspace.to_owned(), route))
    }

    pub fn call(&self) -> Call {
        let (operation, write) = match self {
            Self::Create => ("CreateRecord", true),
            Self::List => ("ListRecords", false),
            Self::Get(_) => ("GetRecord", false),
            Self::Update(_) => ("PutRecord", true),
            Self::Patch(_) => ("PatchRecord", true),
            Self::Deprovision(_) => ("DeprovisionRecord", true),
            Self::Delete(_) => ("DeleteRecord", true),
            Self::ResourceGroup(_) => ("GetResourceGroup", false),
            Self::Cluster(_) => ("GetClusterRecord", false),
            Self::KubernetesAccess(_) => ("JitAccess", false),
        };
        Call { operation: operation.to_owned(), write }
    }
}

pub fn handle(
    route: Route,
    request: &Request,
    workspace_id: &str,
    workspace: &mut Workspace,
    habits: Habits,
    engine: &mut Engine,
) -> Result<Reply> {
    let status = if matches!(route, Route::Create) { 201 } else { 200 };
    let data = match route {
        Route::Create => create(body(request)?, workspace_id, workspace, habits, engine)?,
        Route::List => list(request, workspace, habits)?,
        Route::Get(id) => workspace.record(&id)?.get(),
        Route::Update(id) => workspace.record(&id)?.put(body(request)?, habits, engine)?,
        Route::Patch(id) => workspace.record(&id)?.patch(body(request)?, habits, engine)?,
        Route::Deprovision(id) => {
            body(request)?;
            workspace.record(&id)?.deprovision(habits, engine)?;
            return Ok(Reply::empty(202));
        }
        Route::Delete(id) => {
            workspace.record(&id)?.delete(engine)?;
            workspace.records.retain(|record| record.id() != id);
            true.into()
        }
        Route::ResourceGroup(id) => workspace.resource_group(&id)?,
        Route::Cluster(id) => workspace.cluster(&id)?,
        Route::KubernetesAccess(scope) => workspace.kubernetes_access(&scope)?,
    };
    Ok(Reply::json(status, &json!({"success": true, "data": data})))
}

fn body(request: &Request) -> Result<Value> {
    if !request.header("content-type").is_some_and(|value| value.starts_with("application/json")) {
        return Err(Error::invalid("The content type must be application/json"));
    }
    let body = serde_json::from_slice(&request.body).ok().filter(Value::is_object);
    body.ok_or_else(|| Error::Validation("$".into(), "The body must be a JSON object".into()))
}

fn create(
    mut body: Value,
    workspace_id: &str,
    workspace: &mut Workspace,
    habits: Habits,
    engine: &mut Engine,
) -> Result<Value> {
    spec::refuse_unknown_fields(&body, &Value::Null)?;
    let name = spec::name(&body)?;
    let asked = Spec::read(&body["spec"], habits.taint_effects)?;
    let group = workspace.resource_groups.get(&asked.resource_group_id);
    let group = group.filter(|group| group.environment == asked.environment_id);
    let group = group.ok_or_else(|| Error::invalid("The environment has no such resource group"))?;
    let cluster = group.cluster.as_ref().ok_or_else(|| Error::invalid("The resource group has no cluster"))?;
    if let Some(scope) = asked.scope_ids.iter().find(|scope| !workspace.cloud_scopes.contains(scope)) {
        return Err(Error::invalid(format!("Scope '{scope}' is not in the workspace")));
    }
    if asked.ami_type.starts_with("AL2_") && cluster.minor_version > 32 {
        return Err(Error::invalid(format!("{} is not available after Kubernetes 1.32", asked.ami_type)));
    }
    if workspace.records.iter().any(|record| record.name() == name) {
        return Err(Error::name_taken(&name));
    }
    body["name"] = name.into();
    let record = Record::create(body, workspace_id, cluster.minor_version, habits, engine)?;
    let answer = record.view();
    workspace.records.push(record);
    Ok(answer)
}

fn list(request: &Request, workspace: &mut Workspace, habits: Habits) -> Result<Value> {
    let number = |name: &str, default: usize, least: usize| {
        let number = request.query_value(name).map_or(Some(default), |text| text.parse().ok());
        number.filter(|number| *number >= least).ok_or_else(|| Error::Validation(name.into(), "Out of range".into()))
    };
    let page = number("Page", habits.first_page, habits.first_page)?;
    let size = number("PageSize", DEFAULT_PAGE_SIZE, 1)?.min(habits.largest_page);
    let part_of_name = request.query_value("filters[name]").unwrap_or_default().to_lowercase();

    let found: Vec<_> = workspace.records.iter_mut().filter(|record| record.name().contains(&part_of_name)).collect();
    let (total, skipped) = (found.len(), (page - habits.first_page).saturating_mul(size));
    let items: Vec<_> = found.into_iter().rev().skip(skipped).take(size).map(Record::listed).collect();
    Ok(json!({
        "hasNextPage": skipped.saturating_add(size) < total,
        "hasPreviousPage": skipped > 0,
        "items": items,
        "page": page,
        "pageSize": size,
        "totalCount": total,
        "totalPages": total.div_ceil(size),
    }))
}
