//! The machines of all groups: which exist, which are going, and which the quota keeps from being launched.

use std::collections::BTreeMap;

use crate::engine::{Engine, EventKind, now};

const NAME_DIGITS: u32 = 6;

/// A machine that has been told to go, and still runs.
struct Termination {
    cloud: &'static str,
    group: String,
    node: String,
    due_at: f64,
}

pub struct Fleet {
    /// By group: its node ids, oldest first.
    nodes: BTreeMap<String, Vec<String>>,
    /// By group: its cloud, and how many more machines it wants than the quota has let it have.
    lacking: BTreeMap<String, (&'static str, u32)>,
    terminations: Vec<Termination>,
    launched: u64,
    /// The most machines that may exist at once, over all groups.
    pub quota: Option<u32>,
    /// How many seconds a machine that is removed by name runs on.
    pub termination_time: f64,
    /// By node id. A machine is given its zone before the next call is answered.
    pub zones: BTreeMap<String, String>,
    /// By group, where its cloud sizes each zone by itself: how many machines each zone is to have.
    pub zone_sizes: BTreeMap<String, BTreeMap<String, u32>>,
    /// By group, where its cloud names a machine by a prefix and six digits in base 36.
    pub name_prefixes: BTreeMap<String, String>,
}

impl Default for Fleet {
    fn default() -> Self {
        let (nodes, lacking, terminations, launched, quota, zones, zone_sizes, name_prefixes) = Default::default();
        Self { nodes, lacking, terminations, launched, quota, termination_time: 0.2, zones, zone_sizes, name_prefixes }
    }
}

impl Engine {
    /// A group's node ids, oldest first, without those that are going. They are legal Kubernetes node names, and are
    /// never reused.
    pub fn nodes(&self, group: &str) -> &[String] {
        self.fleet.nodes.get(group).map_or(&[], Vec::as_slice)
    }

    /// The nodes of a group that were removed by name, and still run.
    pub fn terminating(&self, group: &str) -> impl Iterator<Item = &String> {
        self.fleet.terminations.iter().filter(move |it| it.group == group).map(|it| &it.node)
    }

    pub fn zone(&self, node: &str) -> &str {
        self.fleet.zones.get(node).map_or("", String::as_str)
    }

    /// How many more machines the quota allows.
    pub fn room(&self) -> u32 {
        let Fleet { nodes, terminations, quota, .. } = &self.fleet;
        let existing = nodes.values().map(Vec::len).sum::<usize>() + terminations.len();
        quota.map_or(u32::MAX, |quota| quota.saturating_sub(existing as u32))
    }

    /// How many of a group's machines the quota keeps from being launched. They come as soon as there is room.
    pub fn lacking(&self, group: &str) -> u32 {
        self.fleet.lacking.get(group).map_or(0, |(_, machines)| *machines)
    }

    /// Launches nodes as far as the quota allows, or terminates the newest, until the group has `size`.
    pub fn resize(&mut self, cloud: &'static str, group: &str, size: u32) {
        let launches = size.saturating_sub(self.nodes(group).len() as u32).min(self.room());
        let mut nodes = self.fleet.nodes.remove(group).unwrap_or_default();
        for node in nodes.split_off(nodes.len().min(size as usize)) {
            self.record(EventKind::NodeRemoved, cloud, group, &node);
        }
        nodes.extend((0..launches).map(|_| self.launch(cloud, group)));
        match size - nodes.len() as u32 {
            0 => self.fleet.lacking.remove(group),
            lacking => self.fleet.lacking.insert(group.to_owned(), (cloud, lacking)),
        };
        if !nodes.is_empty() {
            self.fleet.nodes.insert(group.to_owned(), nodes);
        }
    }

    /// Resizes each zone of a group by itself. A zone that has too many loses its newest nodes.
    pub fn resize_zones(&mut self, cloud: &'static str, group: &str, sizes: BTreeMap<String, u32>) {
        let (mut left, mut kept) = (sizes.clone(), Vec::new());
        for node in self.fleet.nodes.remove(group).unwrap_or_default() {
            match self.fleet.zones.get(&node).map(|zone| left.entry(zone.clone()).or_default()) {
                Some(0) => self.record(EventKind::NodeRemoved, cloud, group, &node),
                places => {
                    places.into_iter().for_each(|places| *places -= 1);
                    kept.push(node);
                }
            }
        }
        self.fleet.nodes.insert(group.to_owned(), kept);
        self.resize(cloud, group, sizes.values().sum());
        self.fleet.zone_sizes.insert(group.to_owned(), sizes);
    }

    /// Begins to remove one machine, which no other replaces. Returns whether the group had it.
    pub fn terminate(&mut self, cloud: &'static str, group: &str, node: &str) -> bool {
        let Some(nodes) = self.fleet.nodes.get_mut(group) else { return false };
        let Some(position) = nodes.iter().position(|other| other == node) else { return false };
        let (node, due_at) = (nodes.remove(position), now() + self.fleet.termination_time);
        self.fleet.terminations.push(Termination { cloud, group: group.to_owned(), node, due_at });
        true
    }

    /// Lets a machine that is going begin to shut down at this time.
    pub fn hold_termination(&mut self, node: &str, until: f64) {
        if let Some(termination) = self.fleet.terminations.iter_mut().find(|it| it.node == node) {
            termination.due_at = until + self.fleet.termination_time;
        }
    }

    /// Gives each of a group's nodes a successor with a new id.
    pub fn roll(&mut self, cloud: &'static str, group: &str) {
        let Some(mut nodes) = self.fleet.nodes.remove(group) else { return };
        for node in &mut nodes {
            let predecessor = std::mem::replace(node, self.launch(cloud, group));
            self.record(EventKind::NodeRemoved, cloud, group, &predecessor);
        }
        self.fleet.nodes.insert(group.to_owned(), nodes);
    }

    /// Whether a machine has been launched that has no zone yet.
    pub fn has_unplaced_machine(&self) -> bool {
        self.fleet.nodes.values().filter_map(|nodes| nodes.last()).any(|newest| !self.fleet.zones.contains_key(newest))
    }

    /// Ends the terminations that are due, and launches what there is room for now.
    pub fn run_machines(&mut self) {
        let now = now();
        for gone in self.fleet.terminations.extract_if(.., |it| it.due_at <= now).collect::<Vec<_>>() {
            self.record(EventKind::NodeRemoved, gone.cloud, &gone.group, &gone.node);
        }
        for (group, (cloud, lacking)) in self.fleet.lacking.clone() {
            self.resize(cloud, &group, self.nodes(&group).len() as u32 + lacking);
        }
    }

    fn launch(&mut self, cloud: &'static str, group: &str) -> String {
        self.fleet.launched += 1;
        let node = match self.fleet.name_prefixes.get(group) {
            Some(prefix) => numbered_name(prefix, self.fleet.launched - 1),
            None => format!("{cloud}-node-{}", self.fleet.launched),
        };
        self.record(EventKind::NodeAdded, cloud, group, &node);
        node
    }
}

fn numbered_name(prefix: &str, number: u64) -> String {
    let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
    prefix.chars().chain((0..NAME_DIGITS).rev().filter_map(digit)).collect()
}

/// The number of a machine whose group has a name prefix.
pub fn number_in_name(node: &str) -> u64 {
    u64::from_str_radix(&node[node.len().saturating_sub(NAME_DIGITS as usize)..], 36).unwrap_or_default()
}
