//! The actions under `/_sandbox/duplo/`.

use serde::Deserialize;
use serde_json::Value;

use super::{CLOUD, Duplo, record::Record, spec::Spelling, workspace::ResourceGroup};
use crate::{
    cloud::ControlResult,
    control::{parse_action, set},
    engine::Engine,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    PutToken {
        token: String,
        expired: bool,
    },
    PutScope {
        workspace: String,
        id: String,
    },
    PutResourceGroup(ResourceGroupEdit),
    DeleteResourceGroup {
        workspace: String,
        id: String,
    },
    SetHabits {
        largest_page: Option<std::num::NonZeroUsize>,
        first_page: Option<usize>,
        taint_effects: Option<Spelling>,
        keeps_deprovisioned: Option<bool>,
        deprovisions_blocked: Option<bool>,
        empty_404: Option<bool>,
    },
    SetFields {
        id: String,
        fields: serde_json::Map<String, Value>,
    },
    Resume {
        id: String,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ResourceGroupEdit {
    workspace: String,
    id: String,
    environment: Option<String>,
    has_cluster: bool,
    minor_version: Option<u32>,
    endpoint: Option<String>,
    certificate_authority: Option<String>,
    kubernetes_token: Option<String>,
    access_has_authority: Option<bool>,
}

pub fn run(duplo: &mut Duplo, action: &str, arguments: Value, engine: &mut Engine) -> ControlResult {
    match parse_action(action, arguments)? {
        Action::PutToken { token, expired } => drop(duplo.tokens.insert(token, expired)),
        Action::PutScope { workspace, id } => duplo.workspaces.entry(workspace).or_default().cloud_scopes.push(id),
        Action::PutResourceGroup(edit) => put_resource_group(duplo, edit),
        Action::DeleteResourceGroup { workspace, id } => {
            let workspace =
                duplo.workspaces.get_mut(&workspace).ok_or(format!("no workspace has the id {workspace}"))?;
            workspace.resource_groups.remove(&id).ok_or(format!("no resource group has the id {id}"))?;
            for record in workspace.records.extract_if(.., |record| record.stored["spec"]["resourceGroupId"] == id) {
                engine.forget(CLOUD, &record.key);
            }
        }
        Action::SetHabits {
            largest_page,
            first_page,
            taint_effects,
            keeps_deprovisioned,
            deprovisions_blocked,
            empty_404,
        } => {
            let habits = &mut duplo.habits;
            set(&mut habits.largest_page, largest_page.map(usize::from));
            set(&mut habits.first_page, first_page);
            set(&mut habits.taint_effects, taint_effects);
            set(&mut habits.keeps_deprovisioned, keeps_deprovisioned);
            set(&mut habits.deprovisions_blocked, deprovisions_blocked);
            set(&mut habits.empty_404, empty_404);
        }
        Action::SetFields { id, fields } => record(duplo, &id)?.set(fields.into()),
        Action::Resume { id } => record(duplo, &id)?.resume(engine)?,
    }
    Ok(Value::Null)
}

fn record<'a>(duplo: &'a mut Duplo, id: &str) -> ControlResult<&'a mut Record> {
    duplo.record_mut(id).ok_or(format!("no group has the id {id}"))
}

fn put_resource_group(duplo: &mut Duplo, edit: ResourceGroupEdit) {
    let groups = &mut duplo.workspaces.entry(edit.workspace).or_default().resource_groups;
    let group = groups.entry(edit.id).or_insert_with(|| ResourceGroup::new(&duplo.control_plane));
    set(&mut group.environment, edit.environment);
    group.cluster =
        group.cluster.take().or(ResourceGroup::new(&duplo.control_plane).cluster).filter(|_| edit.has_cluster);
    let Some(cluster) = &mut group.cluster else { return };
    set(&mut cluster.minor_version, edit.minor_version);
    set(&mut cluster.endpoint, edit.endpoint);
    set(&mut cluster.certificate_authority, edit.certificate_authority);
    set(&mut cluster.token, edit.kubernetes_token);
    set(&mut cluster.access_has_authority, edit.access_has_authority);
}
