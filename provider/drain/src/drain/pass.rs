//! What one look at the cluster calls for.

use std::collections::{HashMap, HashSet};

use tokio::time::Instant;

use super::{Drain, Ending, Moves, Outlook, Successor, TICK, Work};
use crate::{
    Prospect,
    fit::Misfit,
    marks::{self, Mark},
    objects::Node,
    resources::GPU,
    rooms::{self, Rooms},
    scene::Scene,
    some_of,
};

/// How long Ready nodes get to show their devices and to lose the taints that they start with.
const WARM_UP_SECONDS: i64 = 300;

impl Successor {
    /// Whether its nodes may come to fit a pod by themselves, once their agents and device plugins run.
    fn may_outgrow(&self, misfit: &Misfit) -> bool {
        let has_gpus = self.machine.as_ref().map(|machine| machine.has_gpus);
        match misfit {
            Misfit::Taint(key) => {
                !self.taint_keys.contains(key) || ["not-ready", "startup"].iter().any(|word| key.contains(word))
            }
            Misfit::Lacks(resource) if resource == GPU => has_gpus != Some(false),
            Misfit::Lacks(resource) => resource.contains('/'),
            Misfit::Selector => has_gpus == Some(true),
            _ => false,
        }
    }
}

impl Drain<'_> {
    /// Nothing tells a delete that it is part of a destroy, except that no node would be left, and none could come.
    fn is_last(&self, scene: &Scene<'_>) -> bool {
        let is_awaiting = self.cluster.state().arriving().next().is_some();
        !is_awaiting && rooms::is_nowhere_left(scene, &self.prospects())
    }

    /// Whether another provider process is draining in this cluster.
    fn has_company(&self, scene: &Scene<'_>) -> bool {
        let state = self.cluster.state();
        scene.view.nodes.all().any(|node| scene.leaving.contains(node.name()) && !state.knows(node))
    }

    /// The marks that tell such a process at once that these nodes are no room for it.
    pub(super) fn farewells(&mut self, scene: &Scene<'_>) -> Vec<(String, Vec<Mark>)> {
        let marks: &[Mark] = if self.has_company(scene) { &[Mark::Leaving] } else { &[] };
        self.missing_marks(&scene.own, |_| marks)
    }

    fn prospects(&self) -> Vec<Prospect> {
        let state = self.cluster.state();
        self.order.prospects.iter().filter(|prospect| !state.is_leaving(&prospect.group)).cloned().collect()
    }

    pub(super) fn successor_nodes<'s>(&self, scene: &Scene<'s>) -> Vec<&'s Node> {
        let is_successor =
            |node: &&Node| self.order.successor.as_ref().is_some_and(|successor| node.is_in(&successor.group));
        scene.staying.iter().copied().filter(is_successor).collect()
    }

    pub(super) fn outlook(&self, scene: &Scene<'_>) -> Outlook {
        let (is_last, pods) = (self.is_last(scene), scene.running());
        // Otherwise another drain may still evict, and its pods would land on nodes that are left open.
        if is_last && self.prospects().is_empty() && !self.has_company(scene) {
            return Outlook::Clear(Work::Nothing { has_pods: !scene.pods.is_empty() });
        }
        if is_last || pods.is_empty() {
            return Outlook::Clear(Work::Cordon);
        }
        let ready = self.successor_nodes(scene).iter().filter(|node| node.takes_pods()).count();
        if let Some(Successor { group: successor, nodes: needed, .. }) = &self.order.successor
            && ready < *needed as usize
            && !self.cluster.state().is_leaving(successor)
        {
            return Outlook::Waiting(format!(
                "{ready} of the {needed} nodes of its successor {} are Ready",
                successor.value
            ));
        }
        let mut rooms = Rooms::new(scene, &self.prospects());
        let mut may_pass = marks::now() < self.since + WARM_UP_SECONDS;
        let blocker = |pod| {
            let (misfit, blocker) = (rooms.place(pod).err(), scene.blocker(pod));
            let is_warming_up =
                |misfit: &Misfit| self.order.successor.as_ref().is_some_and(|successor| successor.may_outgrow(misfit));
            may_pass &= blocker.is_none() && misfit.as_ref().is_none_or(is_warming_up);
            blocker.or_else(|| Some(format!("pod {}: {}", pod.title(), misfit?)))
        };
        let blockers = pods.iter().map(|pod| pod.as_ref()).filter_map(blocker).collect::<Vec<_>>();
        let state = self.cluster.state();
        let late =
            state.arriving().find(|group| !scene.staying.iter().any(|node| node.is_in(group) && node.takes_pods()));
        match late {
            _ if blockers.is_empty() => Outlook::Clear(Work::Evict),
            Some(group) => Outlook::Waiting(format!("no node of the new group {} is Ready", group.value)),
            None if may_pass => {
                Outlook::Waiting(format!("the new nodes may still be starting: {}", some_of(blockers, "; ")))
            }
            None => Outlook::Hopeless(some_of(blockers, "; ")),
        }
    }

    /// The marks that these nodes should have and lack, which count as sent from now.
    pub(super) fn missing_marks(
        &mut self,
        nodes: &[&Node],
        wanted: impl Fn(&Node) -> &'static [Mark],
    ) -> Vec<(String, Vec<Mark>)> {
        let now = Instant::now();
        let mut missing = |node: &&Node| {
            let mut is_due = |mark: &Mark| {
                let key = (node.name().to_owned(), *mark);
                let is_due =
                    !mark.holds_on(node, self.since) && self.marked.get(&key).is_none_or(|sent| now > *sent + TICK * 2);
                self.marked.extend(is_due.then_some((key, now)));
                is_due
            };
            (node.name().to_owned(), wanted(node).iter().copied().filter(&mut is_due).collect())
        };
        nodes.iter().map(&mut missing).collect()
    }

    pub(super) fn moves(&mut self, scene: &Scene<'_>, is_patient: bool) -> Moves {
        if self.is_last(scene) {
            let ending = if scene.pods.is_empty() { Ending::Emptied } else { Ending::LastNodes { has_pods: true } };
            return Moves { ending: Some(ending), ..self.cordons(scene) };
        }
        let nodes = scene.own.iter().map(|node| (node.name(), *node)).collect::<HashMap<_, _>>();
        let counts = |pod: &crate::objects::Pod| self.excuse(pod, nodes[pod.spec.node_name.as_str()]).is_none();
        let left = scene.pods.iter().filter(|pod| counts(pod)).collect::<Vec<_>>();
        let running = scene.running().into_iter().filter(|pod| counts(pod)).collect::<Vec<_>>();
        let mut moves = Moves { left: left.len(), ..self.cordons(scene) };
        // Every node is closed before a pod moves, so that none moves twice.
        if scene.own.iter().any(|node| !node.spec.unschedulable) {
            moves.waiting.push("the nodes are being cordoned".into());
            return moves;
        }
        if is_patient && !running.is_empty() {
            let state = self.cluster.state();
            if let Some(other) = scene.view.nodes.all().find_map(|node| state.about_to_close(node)) {
                moves.waiting.push(format!("the nodes of {}, which is going too, are not cordoned yet", other.value));
                return moves;
            }
        }
        // A node leaves its load balancers only after its pods, which may serve through it until then.
        let occupied = left.iter().map(|pod| pod.spec.node_name.as_str()).collect::<HashSet<_>>();
        moves.marks.extend(
            self.missing_marks(&scene.own, |node| if occupied.contains(node.name()) { &[] } else { &[Mark::Excluded] }),
        );

        let (now, prospects) = (Instant::now(), self.prospects());
        let ledger = &mut self.cluster.state().ledger;
        let (promised, awaited) = ledger.review(scene, now);
        let pass = ledger.choose(scene, Rooms::new(scene, &prospects), &running, &promised, now);
        self.owners.extend(pass.evict.iter().filter_map(|pod| pod.owner()).map(|owner| owner.uid.clone()));
        moves.evictions = pass.evict;
        moves.waiting = pass.waiting;
        moves
            .waiting
            .extend(awaited.into_iter().filter(|(owner, _)| self.owners.contains(owner)).map(|(_, reason)| reason));
        moves.waiting.extend(
            left.iter().filter(|pod| pod.is_terminating()).map(|pod| format!("pod {} is terminating", pod.title())),
        );
        moves.ending = (moves.left == 0 && moves.waiting.is_empty()).then_some(Ending::Emptied);
        moves
    }

    /// Closes the group's nodes, those that joined just now too, and keeps the autoscaler off both sides.
    fn cordons(&mut self, scene: &Scene<'_>) -> Moves {
        let mut marks = self.missing_marks(&scene.own, |_| &[Mark::Leaving, Mark::Cordoned, Mark::Held]);
        marks.extend(self.missing_marks(&self.successor_nodes(scene), |_| &[Mark::Held]));
        Moves { marks, ..Moves::default() }
    }
}
