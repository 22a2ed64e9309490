//! Keeps, of all the resources in a state, only those that have to do with its groups.

use std::collections::{BTreeMap, HashSet, btree_map::Entry};

use super::{
    file::Document,
    groups,
    kinds::{Part, Thing, Vendor},
    links::{Links, Name},
    mentions,
    state::{Resource, Standing, State},
};

/// What the resources that are kept so far lead to.
#[derive(Default)]
struct Wanted {
    names: HashSet<(Thing, String)>,
    parents: HashSet<String>,
}

impl Wanted {
    fn add(&mut self, resource: &Resource) {
        let links = Links::of(resource);
        self.names.extend(links.is.iter().chain(&links.uses).map(|(thing, text)| (*thing, text.to_string())));
        self.parents.extend(resource.parent.clone());
    }

    fn has_any<'a>(&self, mut names: impl Iterator<Item = &'a Name<'a>>) -> bool {
        names.any(|(thing, text)| self.names.contains(&(*thing, text.to_string())))
    }

    fn needs(&self, resource: &Resource) -> bool {
        let links = Links::of(resource);
        groups::is_of_interest(resource)
            || self.has_any(links.is.iter().chain(&links.adds_to))
            || resource.standing == Standing::Component && self.parents.contains(&resource.address)
    }
}

/// The groups, what they need, the components around those, and whatever uses or mentions any of them.
pub fn sift(document: &Document<'_>, vendors: &'static [Vendor]) -> Result<State, String> {
    let (mut kept, mut wanted) = (BTreeMap::new(), Wanted::default());
    // A resource may come before the one that needs it, so the state is read until nothing is added.
    loop {
        let (before, mut position) = (kept.len(), 0);
        document.read(&mut |mut resource, properties| {
            position += 1;
            if let Entry::Vacant(place) = kept.entry(position) {
                resource.read_attributes(vendors, properties);
                if wanted.needs(&resource) {
                    wanted.add(&resource);
                    place.insert(resource);
                }
            }
        })?;
        if kept.len() == before {
            break;
        }
    }

    let movable = || kept.values().filter(|each| may_leave(each));
    let (blocks, names): (HashSet<_>, HashSet<_>) =
        (movable().map(|each| &each.block).collect(), movable().flat_map(mentions::names_of).collect());
    let (mut resources, mut position) = (Vec::new(), 0);
    let tool = document.read(&mut |mut resource, properties| {
        position += 1;
        resource.read_attributes(vendors, properties);
        resource.mentions = mentions::find(properties, &names);
        if kept.contains_key(&position)
            || !resource.mentions.is_empty()
            || resource.dependencies.iter().any(|block| blocks.contains(block))
            || resource.standing == Standing::Leftover && blocks.contains(&resource.block)
            || wanted.has_any(Links::of(&resource).uses.iter())
        {
            resources.push(resource);
        }
    })?;
    Ok(State { tool, resources })
}

fn may_leave(resource: &Resource) -> bool {
    match resource.kind {
        Some(kind) => kind.part != Part::Foundation,
        None => resource.is_component(),
    }
}
