//! What Pulumi's and Terraform's states have in common.

use std::collections::{BTreeSet, HashMap};

use nodegroup_group::Catalog;

use super::{
    json::Node,
    kinds::{Kind, Vendor},
    mentions::Mention,
};

/// The attributes that are read of every resource that has a [`Kind`], besides those of its links.
const NAMING_ATTRIBUTES: [&str; 5] = ["arn", "id", "name", "node_group_name", "project"];

/// Takes a resource that has no attributes yet, and the place to read them from.
pub type Visit<'v, 'a> = &'v mut dyn FnMut(Resource, Properties<'a>);

/// The part of a state that has to do with its groups.
pub struct State {
    pub tool: Tool,
    /// Under Pulumi, each comes after those that it depends on.
    pub resources: Vec<Resource>,
}

pub enum Tool {
    Pulumi,
    Terraform { program: String },
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Standing {
    #[default]
    Owned,
    /// A data source, or the result of `.get()`.
    LookedUp,
    /// What an unfinished replacement has left.
    Leftover,
    Component,
}

#[derive(Default)]
pub struct Resource {
    /// A URN, or a Terraform address.
    pub address: String,
    /// How dependencies name it: Terraform leaves the instance keys out.
    pub block: String,
    /// What its author called it, in any characters.
    pub label: String,
    /// Its type, in lower case.
    pub token: String,
    pub vendor: Option<&'static Vendor>,
    pub kind: Option<&'static Kind>,
    pub standing: Standing,
    pub protected: bool,
    pub tainted: bool,
    /// By path.
    pub attributes: HashMap<&'static str, Found>,
    /// The settings that it has, if it is a launch template.
    pub node_settings: Vec<&'static str>,
    /// The names in its values of what may be handed over.
    pub mentions: BTreeSet<Mention>,
    /// The top-level attributes that are secret or sensitive.
    pub secrets: Vec<String>,
    /// Under Pulumi, the parent is among them.
    pub dependencies: Vec<String>,
    pub parent: Option<String>,
}

/// A resource's values, where they lie in the file.
#[derive(Clone, Copy, Default)]
pub struct Properties<'a> {
    /// Pulumi keeps it beside the others.
    pub id: Option<Node<'a>>,
    pub outputs: Node<'a>,
    /// A create that failed half way may have left few outputs.
    pub inputs: Node<'a>,
}

/// The texts of an attribute.
#[derive(Default)]
pub struct Found {
    pub texts: Vec<String>,
    /// The same again, where letter case does not count.
    pub in_lower_case: Vec<String>,
    /// Whether a Pulumi secret hides some.
    pub hidden: bool,
}

impl Found {
    fn in_value(value: Node<'_>, path: &str) -> Self {
        let mut found = Self::default();
        collect(value, path, &mut found);
        found
    }
}

impl Resource {
    /// Reads the attributes that tell what it is and what it uses.
    pub fn read_attributes(&mut self, vendors: &'static [Vendor], properties: Properties<'_>) {
        self.vendor = Vendor::of(&self.token, vendors);
        self.kind = self.vendor.and_then(|vendor| vendor.kind(&self.token));
        if self.kind.is_none() && !self.is_ours() {
            return;
        }
        self.node_settings = super::node_settings::given(&self.token, properties);
        let paths: Vec<_> = self.kind.into_iter().flat_map(Kind::paths).chain(NAMING_ATTRIBUTES).collect();
        // Outputs come last, and so replace inputs.
        for (key, value) in properties.inputs.members().chain(properties.outputs.members()) {
            for &path in &paths {
                let (first, rest) = path.split_once('.').unwrap_or((path, ""));
                if is_same_attribute(&key, first) {
                    self.attributes.insert(path, Found::in_value(value, rest));
                }
            }
        }
        if let Some(id) = properties.id {
            self.attributes.insert("id", Found::in_value(id, ""));
        }
        if self.has_full_ids() {
            for found in self.attributes.values_mut() {
                found.in_lower_case = found.texts.iter().map(|text| text.to_lowercase()).collect();
            }
        }
    }

    pub fn has_full_ids(&self) -> bool {
        self.vendor.is_some_and(|vendor| vendor.has_full_ids)
    }

    /// An attribute that has been read, by its dotted path of Terraform's names.
    pub fn find(&self, path: &str) -> &Found {
        static NOTHING: Found = Found { texts: Vec::new(), in_lower_case: Vec::new(), hidden: false };
        self.attributes.get(path).unwrap_or(&NOTHING)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.find(path).texts.first().map(String::as_str)
    }

    /// Whether it is a group of this provider.
    pub fn is_ours(&self) -> bool {
        self.token.eq_ignore_ascii_case(Catalog::RESOURCE)
    }

    /// Whether it is a component, other than the stack itself.
    pub fn is_component(&self) -> bool {
        self.standing == Standing::Component && self.token != "pulumi:pulumi:stack"
    }

    pub fn is_secret(&self, attribute: &str) -> bool {
        self.secrets.iter().any(|secret| is_same_attribute(secret, attribute))
    }
}

/// Follows a dotted path, through any lists on the way.
fn collect(value: Node<'_>, path: &str, found: &mut Found) {
    if is_pulumi_secret(value) {
        found.hidden = true;
    } else if value.is_list() {
        value.items().for_each(|item| collect(item, path, found));
    } else if path.is_empty() {
        found.texts.extend(value.text().filter(|text| !text.is_empty()).map(String::from));
    } else {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        let named = value.members().filter(|(key, _)| is_same_attribute(key, first));
        named.for_each(|(_, member)| collect(member, rest, found));
    }
}

/// Pulumi's providers write Terraform's names in camel case, and those of lists in the plural.
pub fn is_same_attribute(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.trim_end_matches('s').bytes().filter(|c| *c != b'_').map(|c| c.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}

pub fn is_pulumi_secret(value: Node<'_>) -> bool {
    value.get("4dabf18193072939515e22adb298388d").text().is_some_and(|kind| kind == "1b47061264138c4ac30d75fd1eb44270")
}

/// The text of the member `key`, without which an entry of the state cannot be understood.
pub fn required(member: Node<'_>, key: &str) -> Result<String, String> {
    let text = member.text().filter(|text| !text.is_empty() && !text.contains('\0'));
    text.map(String::from).ok_or_else(|| format!("is damaged: a resource has no {key:?}"))
}

/// The texts in a list.
pub fn texts(list: Node<'_>) -> impl Iterator<Item = String> {
    list.items().filter_map(Node::text).map(String::from)
}
