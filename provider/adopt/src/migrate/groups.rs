//! The node groups in a state, with the ids and names under which they are imported.

use std::collections::HashSet;

use super::{
    kinds::{LeftOut, Part},
    state::{Resource, Standing, State},
};
use crate::{import_file::ImportFile, names::Names};

pub struct Import {
    pub resource: usize,
    pub name: String,
    id: String,
}

#[derive(Default)]
pub struct Groups {
    /// The resources that the old tool gives up.
    pub moving: Vec<usize>,
    /// One for each of their groups that the stack does not hold yet.
    pub imports: Vec<Import>,
    pub notes: Vec<String>,
}

impl Groups {
    pub fn of(state: &State) -> Self {
        let (mut groups, mut names) = (Self::default(), Names::default());
        let (mut ids, mut in_lower_case) = (HashSet::new(), HashSet::new());
        let owned = || state.resources.iter().enumerate().filter(|(_, each)| each.standing == Standing::Owned);
        for (_, ours) in owned().filter(|(_, each)| each.is_ours()) {
            names.claim(&ours.label);
            ids.extend(ours.text("id").map(String::from));
            in_lower_case.extend(ours.text("id").map(str::to_lowercase));
        }
        for (index, resource) in owned().filter(|(_, each)| is_group(each)) {
            let address = &resource.address;
            match id(resource) {
                Err(cause) => groups.notes.push(format!("{address} is left out, so keep its code: {cause}.")),
                Ok(id) => {
                    groups.moving.push(index);
                    let is_new = match resource.has_full_ids() {
                        true => in_lower_case.insert(id.to_lowercase()),
                        false => ids.insert(id.clone()),
                    };
                    if is_new {
                        groups.imports.push(Import { resource: index, name: names.claim(&resource.label), id });
                    }
                    if resource.tainted {
                        groups.notes.push(format!("{address} is tainted or did not come up. Check that it works."));
                    }
                }
            }
        }
        groups.notes.extend(out_of_reach(state));
        groups
    }

    pub fn import_file(&self) -> ImportFile {
        let mut file = ImportFile::default();
        self.imports.iter().for_each(|import| file.add(import.name.clone(), import.id.clone()));
        file
    }
}

pub fn is_group(resource: &Resource) -> bool {
    resource.kind.is_some_and(|kind| kind.part == Part::Group)
}

/// Whether [`Groups::of`] looks at the resource.
pub fn is_of_interest(resource: &Resource) -> bool {
    is_group(resource) || resource.is_ours() || resource.kind.is_some_and(|kind| kind.left_out.is_some())
}

fn id(group: &Resource) -> Result<String, String> {
    let mut parts = group.vendor.iter().flat_map(|vendor| vendor.id_parts);
    if let Some(part) = parts.find(|part| group.is_secret(part)) {
        return Err(format!(
            "its {part} is secret, and would show in the import file. Take that mark off, or import it by hand"
        ));
    }
    // Unlike `cluster:name`, an ARN tells the region and the account.
    let arn = group.text("arn").filter(|_| !group.is_secret("arn"));
    let id = arn.or(group.text("id")).ok_or("the state has no id for it")?;
    Ok(match group.text("project") {
        Some(project) if id.split('/').count() == 3 => format!("{project}/{id}"),
        _ => id.into(),
    })
}

/// Says why nodes that the state knows of cannot be moved.
fn out_of_reach(state: &State) -> Vec<String> {
    let owned = || state.resources.iter().filter(|each| each.standing == Standing::Owned);
    let groups = owned().filter(|each| is_group(each) || each.is_ours());
    let pools: HashSet<_> = groups.filter_map(|pool| pool.text("name")).collect();
    let note = |resource: &Resource| {
        if resource.standing == Standing::Leftover {
            let cause = "it is what an unfinished replacement has left";
            return is_group(resource).then(|| format!("The old copy of {} is left out: {cause}.", resource.address));
        }
        let LeftOut { pools: path, cause } = resource.kind?.left_out?;
        let has_own_pools = |path| {
            resource.standing == Standing::Owned
                && resource.find(path).texts.iter().any(|pool| !pools.contains(pool.as_str()))
        };
        path.is_none_or(has_own_pools).then(|| format!("{} is left out: {cause}.", resource.address))
    };
    state.resources.iter().filter_map(note).collect()
}
