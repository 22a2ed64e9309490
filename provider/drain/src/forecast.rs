//! What a replacement or a roll would do to the pods, told before anything is changed.

use crate::{
    NodeSource, Policy, Reasons, Snapshot, StayingGroup, Supply, count,
    evict::rules,
    kube::objects::Pod,
    schedule::{
        capacity::{Capacity, When},
        packing::batches,
        supply::{ARCHITECTURE, find_future_node},
    },
    workload::Workload,
};

const GIB: f64 = (1u64 << 30) as f64;
/// A node reports somewhat less memory than its machine type has, and machine types are quoted roughly.
const SAME_SIZE: f64 = 0.98;

/// What a drain will meet.
#[derive(Debug, Default)]
pub struct Forecast {
    /// What is bound to stop it.
    pub obstacles: Reasons,
    /// The pods that will have no node, unless the same run changes them.
    pub misfits: Reasons,
    /// What else the user should know.
    pub warnings: Vec<String>,
    /// How many pods will move.
    pub pods: usize,
}

/// Each kind of warning, with the workloads that it is about.
#[derive(Default)]
struct Findings {
    single_ready_pod: Reasons,
    degraded_without_budget: Reasons,
    awaiting_operator: Reasons,
    jobs: Reasons,
    do_not_evict: Reasons,
    tolerant: Reasons,
    scratch: Reasons,
    on_host: Reasons,
}

impl Findings {
    fn add<'a>(&mut self, capacity: &Capacity<'a>, workload: &Workload<'a>, pod: &'a Pod, can_release: bool) {
        let (snapshot, name) = (capacity.snapshot, || workload.to_string());
        let has_budget = !snapshot.budgets(pod).is_empty();
        if workload.to_move.iter().any(|pod| pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some())) {
            self.scratch.add(name);
        }
        if workload.to_move.iter().any(|pod| pod.spec.volumes.iter().any(|volume| volume.host_path.is_some())) {
            self.on_host.add(name);
        }
        if pod.ends_by_itself() {
            let fate = if rules::may_be_interrupted(workload, pod) {
                "is evicted after 5 minutes"
            } else {
                "is never evicted"
            };
            return self.jobs.add(|| format!("{workload} {fate}"));
        }
        let closed = workload.to_move.iter().find_map(|pod| rules::zero_disruption_budget(snapshot, workload, pod));
        if let Some(budget) = closed.filter(|budget| !can_release && rules::operator_may_relax_budget(budget, workload))
        {
            self.awaiting_operator.add(|| rules::describe_zero_disruption_budget(budget));
        } else if !can_release && workload.ready() == 1 && workload.to_move.iter().any(|pod| pod.is_ready()) {
            self.single_ready_pod.add(name);
        }
        if !can_release && !has_budget && workload.lacks_ready_pods() {
            self.degraded_without_budget.add(name);
        }
        if workload.to_move.iter().any(|pod| pod.asks_not_to_be_evicted()) {
            self.do_not_evict.add(name);
        }
        if pod.tolerates_cordon() {
            self.tolerant.add(name);
        }
    }

    fn into_warnings(self) -> Vec<String> {
        let all = [
            (self.single_ready_pod, "these workloads have one Ready pod, and are down while it restarts"),
            (
                self.degraded_without_budget,
                "these workloads have no budget and a pod that is not Ready, and move only once it is",
            ),
            (
                self.awaiting_operator,
                "these budgets allow no eviction, so the drain cordons the nodes and waits for an operator to act",
            ),
            (self.jobs, "the drain waits for this work to end, and fails at drain.timeout if it has not"),
            (self.do_not_evict, "these workloads ask not to be evicted, so they move last"),
            (
                self.tolerant,
                "these workloads tolerate the cordon. If their pods keep coming back, the old group goes only if they can spare them",
            ),
            (self.scratch, "these workloads lose the data in their emptyDir volumes"),
            (self.on_host, "these workloads lose the data in their hostPath volumes"),
        ];
        all.into_iter()
            .filter(|(found, _)| !found.is_empty())
            .map(|(found, what)| format!("{what}:{}", found.list()))
            .collect()
    }
}

/// What draining the snapshot's nodes would meet. `successor` is the group that is about to be created for their pods.
pub fn forecast_drain(
    snapshot: &Snapshot<'_>,
    supply: &Supply,
    successor: Option<&StayingGroup>,
    policy: Policy,
) -> Forecast {
    let imagined = successor.map(|successor| supply.imagine_successor(snapshot, successor)).unwrap_or_default();
    let (capacity, batches) = (Capacity::new(snapshot, When::Drained, &imagined), batches(snapshot));
    let (mut forecast, mut findings) = (Forecast::default(), Findings::default());
    for workload in snapshot.workloads.values() {
        let Some(first) = workload.to_move.first() else { continue };
        let can_release = rules::can_start_new_pod_first(snapshot, workload, first, policy)
            && !capacity.blocks_its_replacement(first);
        findings.add(&capacity, workload, first, can_release);
        forecast.pods += workload.to_move.len();
        if let Some((pod, reason)) =
            workload.to_move.iter().find_map(|pod| Some((pod, rules::obstacle(snapshot, workload, pod, can_release)?)))
        {
            forecast.obstacles.add(|| format!("pod {}: {reason}", pod.title()));
        }
        if let Some(reason) = workload.to_move.iter().find_map(|pod| rules::pinned(workload, pod)) {
            forecast.misfits.add(|| reason);
        }
    }

    let unplaced = capacity.best_order(&batches).1;
    if !unplaced.is_empty() {
        let mut future = supply.future_nodes(snapshot);
        if let Some(successor) = successor.filter(|successor| successor.can_grow) {
            future.extend(
                supply.imagine(snapshot, &successor.template).into_iter().map(|node| (NodeSource::Successor, node)),
            );
        }
        for unplaced in unplaced.iter().filter(|it| !batches[it.batch].is_in_flight) {
            let pod = batches[unplaced.batch].pods[0];
            if find_future_node(&capacity, &future, pod).is_none() {
                forecast.misfits.add(|| format!("pod {}: {}", pod.title(), unplaced.misfit));
            }
        }
    }
    forecast.warnings = findings.into_warnings();
    forecast.warnings.extend(successor.into_iter().flat_map(|successor| compare_machines(snapshot, successor)));
    forecast
}

fn compare_machines(snapshot: &Snapshot<'_>, successor: &StayingGroup) -> Vec<String> {
    let (Some(machine), mut warnings) = (&successor.template.machine, Vec::new()) else { return Vec::new() };
    let old_cpus = snapshot.drained.iter().map(|node| node.status.capacity.cpu()).sum::<f64>();
    let old_memory = snapshot.drained.iter().map(|node| node.status.capacity.memory()).sum::<f64>();
    let (cpus, memory) = (machine.cpus * f64::from(successor.size), machine.memory * f64::from(successor.size));
    if cpus < old_cpus * SAME_SIZE || memory < old_memory * SAME_SIZE {
        let (mut new, mut old) = (count(cpus.round() as usize, "CPU"), format!("{old_cpus:.0}"));
        if memory.is_finite() {
            new += &format!(" and {:.0} GiB of memory", memory / GIB);
            old += &format!(" and {:.0}", old_memory / GIB);
        }
        warnings.push(format!(
            "the group shrinks: the successor starts with {new}, where it has {old} now{}",
            if successor.can_grow { "" } else { ", and no autoscaler can add more" },
        ));
    }
    let mut architectures = snapshot.drained.iter().filter_map(|node| node.label(ARCHITECTURE[0]));
    if architectures.any(|old| (old == "arm64") != machine.is_arm) {
        warnings
            .push("the CPU architecture changes, so every image that runs on the group must be built for both".into());
    }
    warnings
}

/// The budgets that the cloud's own roll of the snapshot's nodes could never satisfy.
pub fn forecast_roll(snapshot: &Snapshot<'_>) -> Reasons {
    let mut obstacles = Reasons::default();
    for workload in snapshot.workloads.values() {
        let obstacle = |pod: &&Pod| Some((pod.title(), rules::budget_obstacle(snapshot, workload, pod, false)?));
        if let Some((pod, reason)) = workload.to_move.iter().find_map(obstacle) {
            obstacles.add(|| format!("pod {pod}: {reason}"));
        }
    }
    obstacles
}
