//! Invariants of an update's calls, over every small change of bounds, on each cloud's own table and without I/O.

use nodegroup_aks::Aks;
use nodegroup_group::{Changes, Cloud, Comparison, Group, Json, Path, PathSet, Plan, Spec, decode, lean};
use serde_json::json;

/// Autoscaled within these bounds, with a label and a taint that have this value.
fn spec<C: Cloud>((min, max): (u32, u32), value: &str) -> Spec<C> {
    let taints = [json!({"key": "tier", "value": value, "effect": "NoSchedule"})];
    let inputs = json!({"minSize": min, "maxSize": max, "labels": {"tier": value}, "taints": taints});
    let mut located = json!({"duplo": {"scopeIds": ["demo"]}});
    C::LOCATION.iter().for_each(|path| Path::from(*path).set(&mut located, Some("demo".into())));
    Spec { portable: decode(&inputs).unwrap(), block: decode(&located[C::KEY]).unwrap() }
}

fn compare<C: Cloud>(live: &Group<C>, desired: &Spec<C>) -> Changes<C::Call> {
    let comparison = Comparison {
        desired,
        observed: &live.spec,
        last_applied: &live.spec,
        current_size: Some(live.size),
        unknowns: &PathSet::default(),
        ignored: &[],
        adopting: false,
    };
    comparison.changes()
}

/// Makes the plan's calls as a cloud would, and returns them, and whether one carried a size.
fn carry_out<C: Cloud>(live: &mut Group<C>, desired: &Spec<C>) -> (Vec<C::Call>, bool) {
    let (mut plan, mut calls, mut has_sent_size) = (Plan::new(desired, &compare(live, desired)), Vec::new(), false);
    while let Some((call, step)) = plan.next(live).unwrap() {
        assert!(calls.last() < Some(&call), "{call:?} comes after {calls:?}");
        let (changes, mut inputs) = (step.changes, lean(&live.spec.portable));
        changes.iter().for_each(|change| change.path.set(&mut inputs, change.to.clone()));
        if let Json::Number(size) = inputs["desiredSize"].take() {
            (live.size, has_sent_size) = (size.as_u64().unwrap() as u32, true);
        }
        live.spec.portable = decode(&inputs).unwrap();
        calls.push(call);
        plan.record(changes);
    }
    assert_eq!(plan.unconfirmed(live).iter().count(), 0);
    (calls, has_sent_size)
}

fn sends_a_size_only_when_a_bound_demands_it<C: Cloud>() {
    let all_bounds = (0..4).flat_map(|min| (min + 1..6).map(move |max| (min, max))).collect::<Vec<_>>();
    for (&old, &new) in all_bounds.iter().flat_map(|old| all_bounds.iter().map(move |new| (old, new))) {
        for (size, value) in (old.0..=old.1).flat_map(|size| [(size, "web"), (size, "batch")]) {
            let (mut live, desired) =
                (Group { size, ..Group::new("id".into(), spec::<C>(old, "web")) }, spec(new, value));

            let (calls, has_sent_size) = carry_out(&mut live, &desired);

            let case = format!("{size} nodes, from {old:?} to {new:?}, {value}: {calls:?}");
            assert_eq!(live.size, size.clamp(new.0, new.1), "{case}");
            assert_eq!(has_sent_size, live.size != size, "{case}");
            assert_eq!(calls.is_empty(), old == new && value == "web", "{case}");
            assert_eq!(lean(&live.spec.portable), lean(&desired.portable), "{case}");
        }
    }
}

#[test]
fn an_update_reaches_the_program_in_order_and_leaves_the_size_to_the_autoscaler() {
    sends_a_size_only_when_a_bound_demands_it::<nodegroup_eks::Eks>();
    sends_a_size_only_when_a_bound_demands_it::<nodegroup_gke::Gke>();
    sends_a_size_only_when_a_bound_demands_it::<nodegroup_scaleway::Scaleway>();
    sends_a_size_only_when_a_bound_demands_it::<nodegroup_duplo::Duplo>();
}

/// Makes the plan's calls as a cloud would that ignores a size while its autoscaler is on, and has no bounds without it.
/// Stops after `most` calls.
fn carry_out_with_switch(
    live: &mut Group<Aks>,
    desired: &Spec<Aks>,
    changes: &Changes<<Aks as Cloud>::Call>,
    most: usize,
) {
    let mut plan = Plan::new(desired, changes);
    for _ in 0..most {
        let Some((_, step)) = plan.next(live).unwrap() else { return };
        let (mut spec, sizes, changes) = (step.target.clone(), step.target.sizes(), step.changes);
        if !sizes.autoscaling {
            (live.size, spec.min_size, spec.max_size) = (sizes.size, None, None);
        }
        live.spec = spec;
        plan.record(changes);
    }
}

#[test]
fn a_size_is_set_with_the_autoscaler_off_and_any_later_run_switches_it_on_again() {
    for (bounds, calls_before_kill) in [(4, 6), (0, 2), (1, 5)].into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let (old, desired) = (spec::<Aks>((1, 4), "web"), spec::<Aks>(bounds, "batch"));
        let mut live = Group { size: 3, ..Group::new("id".into(), old.clone()) };
        let changes = compare(&live, &desired);

        carry_out_with_switch(&mut live, &desired, &changes, calls_before_kill);
        carry_out_with_switch(&mut live, &desired, &changes, 2);

        let sizes = live.spec.sizes();
        assert_eq!((sizes.min, live.size, sizes.max), (bounds.0, 3.clamp(bounds.0, bounds.1), bounds.1));
        assert!(sizes.autoscaling && live.spec.labels["tier"] == "batch", "{bounds:?} {calls_before_kill}");
    }
}
