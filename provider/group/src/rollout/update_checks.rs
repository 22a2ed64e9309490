//! Says what an update will do to the pods, and refuses one that cannot keep them, before anything is changed.

use nodegroup_drain::{
    Destination, Session, Snapshot, Supply, Timestamp, count, forecast_drain, forecast_roll, stranded_workloads,
};

use super::{goal::Goal, in_place::Disruption, machines, observe, shrink};
use crate::{
    Cloud, Error, ErrorKind, Faults, Fresh, Group, Result, Run, Step,
    client::{Client, count_nodes},
    model::{drain::DrainRules, marker},
};

const LEAVE_TO_CLOUD: &str = "To leave the pods to the cloud, which keeps to no budget, set drain.mode to CLOUD";

/// Returns what the update has to drain first. That is nothing if the pods are left to the cloud.
pub async fn check_update<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    update: &Step<'_, C>,
    faults: &mut Faults,
) -> Result<Option<Disruption>> {
    let Step { live, desired, changes, .. } = update;
    if !faults.knows("drain") {
        return Ok(None);
    }
    let rules = DrainRules::new(desired.drain.as_ref())?;
    // Where the cloud does not tell its size, any new size may be a shrink until Kubernetes says otherwise.
    let worst_case = Disruption::of(update, live.live_size().unwrap_or(u32::MAX));
    let relabels =
        changes.under("labels").any(|change| change.from.is_some() && change.path != marker::draining_path());
    let may_strand = relabels || changes.has("taints");
    let checks_budgets = changes.rolls() && desired.upgrade().force != Some(true) && faults.knows("upgrade.force");
    if !rules.evicts {
        warn_of_clouds_own_evictions::<C>(run, &Disruption::of(update, live.size), live.size);
        return Ok(None);
    }
    if !live.may_serve() || worst_case.is_none() && !checks_budgets && !may_strand {
        return Ok(None);
    }

    let session = match client.connect(run, &live.spec, &rules).await {
        Ok(session) => session,
        Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
        Err(error) if worst_case.is_none() => {
            let checked = if checks_budgets {
                "disruption budgets are not checked before the roll"
            } else {
                "the pods are not checked against the change"
            };
            run.context.info(format!("{checked}, because the Kubernetes API is unreachable: {error}"));
            return Ok(None);
        }
        Err(error) => {
            let reason = format!(
                "this change moves pods, and the Kubernetes API is unreachable or refuses us: {error}. Restore access, \
                 or give drain.kubeconfig. {LEAVE_TO_CLOUD}"
            );
            faults.refuse_in_run("drain", reason);
            return Ok(None);
        }
    };
    let disruption = Disruption::of(update, count_nodes(live, Some(&session)));
    if checks_budgets {
        check_roll(&session, live, faults);
    }
    if may_strand || !disruption.is_none() {
        let listing = client.listing(run, &live.spec, Fresh::lately()).await?;
        let machine = client.machine(live).await;
        let supply = observe::supply(&listing, live.node_template(machine.clone()), &mut Vec::new());
        if may_strand {
            let changed = Group { spec: update.target.clone(), ..(*live).clone() }.node_template(machine);
            check_stranded::<C>(&session, &supply, &changed, checks_budgets, faults);
        }
        if !disruption.taints.is_empty() {
            announce_drain(run, &session, &supply, &Goal::Taint(disruption.taints.clone()), &rules);
        }
        if let Some(size) = disruption.shrinks_to {
            Box::pin(check_shrink(client, run, &session, (live, &supply), size, &rules, faults)).await?;
        }
    }
    Ok(Some(disruption).filter(|disruption| !disruption.is_none()))
}

fn warn_of_clouds_own_evictions<C: Cloud>(run: &Run<'_>, disruption: &Disruption, nodes: u32) {
    if let Some(size) = disruption.shrinks_to {
        let (size, cloud) = (count(size as usize, "node"), C::TITLE);
        run.context.warn(format!(
            "shrinks the group from {nodes} to {size}; {cloud} chooses which nodes go, and evicts their pods"
        ));
    }
    for taint in &disruption.taints {
        run.context
            .warn(format!("the NoExecute taint {} evicts at once every pod that does not tolerate it", taint.key));
    }
}

/// Refuses a roll against a budget that can never be met: the cloud would break it at its own time limit, or fail.
fn check_roll<C: Cloud>(session: &Session, group: &Group<C>, faults: &mut Faults) {
    let (cache, selector) = (session.cache(), C::nodes(group));
    let obstacles = forecast_roll(&Snapshot::new(&cache, Timestamp::now(), |node| node.is_in(&selector), |_| None));
    if !obstacles.is_empty() {
        let (path, way) = way_past_checks::<C>();
        faults
            .refuse(path, format!("the roll cannot keep to the budgets: {obstacles}. Loosen them, or set this {way}"));
    }
}

/// The input that lets a change go ahead whose roll is refused, and what to set it for.
fn way_past_checks<C: Cloud>() -> (&'static str, &'static str) {
    if C::table().refuses("upgrade.force") {
        ("upgrade.strategy", "to REPLACE, under a generated name. With drain.mode CLOUD the cloud is left to try")
    } else {
        ("upgrade.force", "to roll anyway")
    }
}

/// Running pods stay where they are under new labels and taints, so only a roll makes this an outage at once.
fn check_stranded<C: Cloud>(
    session: &Session,
    supply: &Supply,
    changed: &nodegroup_drain::NodeTemplate,
    rolls: bool,
    faults: &mut Faults,
) {
    let (cache, selector) = (session.cache(), &supply.drained.selector);
    let snapshot = Snapshot::new(&cache, Timestamp::now(), |node| node.is_in(selector), |_| None);
    let stranded = stranded_workloads(&snapshot, supply, changed);
    let path = if changed.taints == supply.drained.taints { "labels" } else { "taints" };
    if stranded.is_empty() {
        return;
    }
    if rolls {
        let (input, way) = way_past_checks::<C>();
        let advice = format!("Change the workloads first, or set {input} {way}");
        faults
            .refuse_in_run(path, format!("the roll would leave these workloads no node:{}\n{advice}", stranded.list()));
    } else {
        faults.warn(
            path,
            format!("once a pod of these workloads stops, no node takes its replacement:{}", stranded.list()),
        );
    }
}

async fn check_shrink<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    session: &Session,
    (group, supply): (&Group<C>, &Supply),
    size: u32,
    rules: &DrainRules,
    faults: &mut Faults,
) -> Result<()> {
    let (nodes, new_size) = (count_nodes(group, Some(session)), count(size as usize, "node"));
    if !C::REMOVES_MACHINES {
        let reason =
            format!("{} cannot remove chosen machines, so it would drop pods from {nodes} to {new_size}", C::TITLE);
        match rules.force {
            true => faults.warn("drain.force", reason),
            false => faults
                .refuse_in_run("drain", format!("{reason}. Run again, which replaces the group. {LEAVE_TO_CLOUD}")),
        }
        return Ok(());
    }
    let fleet = match machines::check_access(client, run, group).await {
        Ok(fleet) => fleet,
        Err(Error { kind: ErrorKind::Refused, message, .. }) => {
            faults.refuse_in_run(
                "drain",
                format!("a shrink removes the machines that it has drained: {message}. {LEAVE_TO_CLOUD}"),
            );
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    run.context.info(format!("shrinks the group from {nodes} to {new_size}"));
    let surplus = fleet.size().saturating_sub(size);
    match shrink::choose(session, &C::nodes(group), &fleet, surplus, Destination::AnyNode, rules.policy()) {
        Ok(choice) => announce_drain(run, session, supply, &Goal::Shrink(choice.nodes), rules),
        Err(error) => faults.refuse_in_run("drain", format!("{error}. {LEAVE_TO_CLOUD}")),
    }
    Ok(())
}

/// The drain itself refuses what stands in its way, once it has waited for the nodes that the same run adds.
fn announce_drain(run: &Run<'_>, session: &Session, supply: &Supply, goal: &Goal, rules: &DrainRules) {
    let cache = session.cache();
    let snapshot = goal.snapshot(&cache, Timestamp::now(), &supply.drained.selector, |_| None);
    let mut forecast = forecast_drain(&snapshot, supply, None, rules.policy());
    if forecast.pods > 0 {
        let pods = count(forecast.pods, "pod");
        run.context.info(match goal {
            Goal::Taint(_) => format!("moves {pods} off the group before a NoExecute taint would evict them"),
            _ => format!("moves {pods} off the nodes that go"),
        });
    }
    forecast.misfits.append(forecast.obstacles);
    if !forecast.misfits.is_empty() && run.context.preview {
        let outcome = if rules.force { "drain.force gives them up" } else { "the update fails" };
        let pods = forecast.misfits.list();
        run.context.warn(format!("some pods cannot move, and unless this run changes that {outcome}:{pods}"));
    }
    forecast.warnings.into_iter().for_each(|warning| run.context.warn(warning));
}
