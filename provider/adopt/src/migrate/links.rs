//! Who uses whom in the cloud, told from the values in the state, since recorded dependencies miss literal names.

use std::collections::HashMap;

use super::{
    kinds::{Link, Thing},
    state::{Resource, Standing},
};

/// A thing, and a name of it or the address of its resource.
pub type Name<'a> = (Thing, &'a str);

/// The links of one resource.
#[derive(Default)]
pub struct Links<'a> {
    pub is: Vec<Name<'a>>,
    pub uses: Vec<Name<'a>>,
    pub adds_to: Vec<Name<'a>>,
    /// The attributes that name what it uses, and are secret.
    pub hidden: Vec<(Thing, &'static str)>,
}

impl<'a> Links<'a> {
    pub fn of(resource: &'a Resource) -> Self {
        let mut links = Self::default();
        let kind = resource.kind.filter(|_| resource.standing == Standing::Owned);
        for link in kind.map_or(&[][..], |kind| kind.links) {
            let (names, thing, path) = match *link {
                Link::Is(thing, path) => (&mut links.is, thing, path),
                Link::Uses(thing, path) => (&mut links.uses, thing, path),
                Link::AddsTo(thing, path) => (&mut links.adds_to, thing, path),
            };
            let found = resource.find(path);
            if resource.has_full_ids() {
                names.extend(found.texts.iter().chain(&found.in_lower_case).map(|id| (thing, id.as_str())));
            } else {
                let texts = found.texts.iter().flat_map(|text| entries(text));
                names.extend(texts.map(|text| (thing, shortened(thing, text))));
            }
            // Behind a secret, the recorded dependencies are the only evidence.
            match link {
                Link::Is(..) => names.push((thing, &resource.address)),
                _ if found.hidden => names.extend(resource.dependencies.iter().map(|urn| (thing, urn.as_str()))),
                _ => {}
            }
            if found.hidden && matches!(link, Link::Uses(..)) {
                links.hidden.push((thing, path));
            }
        }
        links
    }
}

/// The resources by each name in one of their lists.
pub fn index<'a>(lists: impl Iterator<Item = &'a Vec<Name<'a>>>) -> HashMap<Name<'a>, Vec<usize>> {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for (resource, names) in lists.enumerate() {
        names.iter().for_each(|name| index.entry(*name).or_default().push(resource));
    }
    index
}

/// A value or, if it is a policy in JSON, the texts in it.
fn entries(text: &str) -> Vec<&str> {
    if text.starts_with('{') { text.split('"').collect() } else { vec![text] }
}

/// One thing goes by an ARN, a path, a prefixed id or a bare name, and all of them end alike.
fn shortened(thing: Thing, text: &str) -> &str {
    // These are always written in full, and a vendor's may end as a customer's does.
    if matches!(thing, Thing::Policy | Thing::CustomRole) { text } else { last_part(text) }
}

pub fn last_part(text: &str) -> &str {
    text.rsplit(['/', ':']).next().unwrap_or(text)
}
