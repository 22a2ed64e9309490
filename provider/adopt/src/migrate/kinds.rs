//! How a vendor's types of resource are described: what a group's nodes can depend on, and how they name each other.

use self::Link::*;

/// The resources that Terraform's and Pulumi's providers have for one cloud.
pub struct Vendor {
    /// The first words of their types.
    pub packages: &'static [&'static str],
    /// The attributes whose values show in a group's id.
    pub id_parts: &'static [&'static str],
    /// Whether ids are always written whole, though in any letter case.
    pub has_full_ids: bool,
    /// The first that fits a type counts.
    pub kinds: &'static [Kind],
}

/// What an attribute names. Names of different things never match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Thing {
    AddressRange,
    AutoScalingGroup,
    Cluster,
    CustomRole,
    EncryptionKey,
    Image,
    InstanceProfile,
    KeyPair,
    LaunchTemplate,
    Network,
    NetworkInterface,
    Placement,
    Policy,
    Record,
    Reservation,
    Role,
    SecurityGroup,
    ServiceAccount,
    SoleTenancy,
}

/// An attribute's path, under Terraform's names, and what it says of its resource.
#[derive(Clone, Copy)]
pub enum Link {
    /// Others name the resource by this attribute.
    Is(Thing, &'static str),
    /// The resource needs the thing.
    Uses(Thing, &'static str),
    /// The resource adds to the thing, so whoever uses the thing needs the resource too.
    AddsTo(Thing, &'static str),
}

/// What a resource is to the groups.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// It is one.
    Group,
    /// It may exist for the groups alone.
    Support,
    /// It serves more than the groups, whatever the state shows.
    Foundation,
}

/// Nodes that a resource has, and that cannot be moved.
#[derive(Clone, Copy)]
pub struct LeftOut {
    /// The attribute that names a cluster's pools. With it, only those that are no resources of their own count.
    pub pools: Option<&'static str>,
    /// What the user is told.
    pub cause: &'static str,
}

/// One type of resource, under the name that each tool has for it.
pub struct Kind {
    tokens: &'static [&'static str],
    pub(super) part: Part,
    pub(super) links: &'static [Link],
    pub(super) left_out: Option<LeftOut>,
}

/// `tokens` are Terraform's and Pulumi's types, in lower case. `*` stands for any text.
pub const fn kind(part: Part, tokens: &'static [&'static str], links: &'static [Link]) -> Kind {
    Kind { tokens, part, links, left_out: None }
}

impl Kind {
    /// The same kind, with nodes that cannot be moved.
    pub const fn with_left_out(self, left_out: LeftOut) -> Self {
        Self { left_out: Some(left_out), ..self }
    }

    /// The attributes that it is described by.
    pub(super) fn paths(&self) -> impl Iterator<Item = &'static str> {
        let linked = self.links.iter().map(|(Is(_, path) | Uses(_, path) | AddsTo(_, path))| *path);
        linked.chain(self.left_out.and_then(|left_out| left_out.pools))
    }
}

impl Vendor {
    pub(super) fn of<'a>(token: &str, vendors: &'a [Self]) -> Option<&'a Self> {
        let package = token.split(['_', ':']).next()?;
        vendors.iter().find(|vendor| vendor.packages.contains(&package))
    }

    pub(super) fn kind(&self, token: &str) -> Option<&'static Kind> {
        let matches = |pattern: &&str| match pattern.split_once('*') {
            Some((start, end)) => token.starts_with(start) && token.ends_with(end),
            None => token == *pattern,
        };
        self.kinds.iter().find(|kind| kind.tokens.iter().any(matches))
    }
}
