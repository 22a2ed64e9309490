//! The ledger's choices, over a cluster that is played by hand.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::{
    Selector,
    cluster::State,
    objects::{Kind, Object},
    view::Table,
};

fn put<K: Kind>(table: &mut Table<K>, json: serde_json::Value) {
    let object: Object<K> = serde_json::from_value(json).unwrap();
    table.objects.insert(object.title(), Arc::new(object));
}

/// One old node, which is cordoned, and one new node with room for so many pods.
fn two_nodes(room: usize) -> View {
    let mut view = View::default();
    for name in ["old", "new"] {
        let ready = [json!({"type": "Ready", "status": "True"})];
        let status = json!({"conditions": ready, "allocatable": {"pods": room.to_string()}});
        let metadata = json!({"name": name, "labels": {"group": name}});
        put(&mut view.nodes, json!({"metadata": metadata, "spec": {"unschedulable": name == "old"}, "status": status}));
    }
    view
}

fn put_pod(view: &mut View, owner: &str, name: &str, node: &str, is_ready: bool) {
    let owners =
        [json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner, "controller": true})];
    let metadata =
        json!({"name": name, "namespace": "shop", "uid": name, "labels": {"app": owner}, "ownerReferences": owners});
    let conditions = [json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }})];
    let status = json!({"phase": "Running", "conditions": conditions});
    put(&mut view.pods, json!({"metadata": metadata, "spec": {"nodeName": node}, "status": status}));
}

fn put_replicas(view: &mut View, owner: &str, count: usize) {
    (0..count).for_each(|index| put_pod(view, owner, &format!("{owner}-{index}"), "old", true));
}

fn put_budget(view: &mut View, version: &str, allowed: i32) {
    let metadata = json!({"name": "web", "namespace": "shop", "uid": "budget", "resourceVersion": version});
    let status = json!({"disruptionsAllowed": allowed, "expectedPods": 4, "desiredHealthy": 2});
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}});
    put(&mut view.budgets, json!({"metadata": metadata, "spec": spec, "status": status}));
}

fn pass(ledger: &mut Ledger, view: &View, now: Instant) -> Vec<Arc<Pod>> {
    let scene = Scene::new(view, &Selector { key: "group", value: "old".into() }, &State::default(), 0);
    let (promised, _) = ledger.review(&scene, now);
    ledger.choose(&scene, Rooms::new(&scene, &[]), &scene.running(), &promised, now).evict
}

#[test]
fn a_budget_lets_one_pod_go_for_each_version_of_it_that_allows_any() {
    let (mut view, mut ledger, now) = (two_nodes(10), Ledger::default(), Instant::now());
    put_replicas(&mut view, "web", 4);

    for (version, allowed, evicted) in [("1", 2, 1), ("1", 2, 0), ("2", 1, 1), ("3", 0, 0)] {
        put_budget(&mut view, version, allowed);
        assert_eq!(pass(&mut ledger, &view, now).len(), evicted, "version {version}");
    }
}

#[test]
fn a_refused_eviction_is_tried_again_after_a_pause() {
    let (mut view, mut ledger, now) = (two_nodes(10), Ledger::default(), Instant::now());
    put_replicas(&mut view, "web", 1);
    let pod = pass(&mut ledger, &view, now).remove(0);

    ledger.refused(&pod, "a webhook is down".into(), false, now);

    assert_eq!(pass(&mut ledger, &view, now + RETRY / 2).len(), 0);
    assert_eq!(pass(&mut ledger, &view, now + RETRY).len(), 1);
}

#[test]
fn the_room_of_a_pod_that_is_on_its_way_goes_to_no_other() {
    let (mut view, mut ledger, now) = (two_nodes(2), Ledger::default(), Instant::now());
    ["a", "b", "c"].iter().for_each(|owner| put_replicas(&mut view, owner, 1));

    assert_eq!(pass(&mut ledger, &view, now).len(), 2);
    assert_eq!(pass(&mut ledger, &view, now).len(), 0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn without_a_budget_an_owner_never_lacks_two_pods_and_all_move(
        replicas in prop::collection::vec(1..5_usize, 1..4),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 36),
    ) {
        let (mut view, mut ledger, mut now) = (two_nodes(20), Ledger::default(), Instant::now());
        let owners = ["a", "b", "c"].into_iter().zip(replicas).collect::<Vec<_>>();
        owners.iter().for_each(|(owner, count)| put_replicas(&mut view, owner, *count));
        // Each evicted pod goes, its replacement appears, and that becomes Ready: three steps, in any order with the others'.
        let mut moving: Vec<(Arc<Pod>, u8)> = Vec::new();

        for pick in picks {
            moving.extend(pass(&mut ledger, &view, now).into_iter().map(|pod| (pod, 0)));
            for (owner, _) in &owners {
                prop_assert!(moving.iter().filter(|(pod, _)| owner_uid(pod) == *owner).count() <= 1);
            }
            if moving.is_empty() {
                break;
            }
            let index = pick.index(moving.len());
            let (pod, step) = &mut moving[index];
            *step += 1;
            match *step {
                1 => drop(view.pods.objects.remove(&pod.title())),
                step => put_pod(&mut view, owner_uid(pod), &format!("{}-new", pod.name()), "new", step == 3),
            }
            moving.retain(|(_, step)| *step < 3);
            now += Duration::from_millis(100);
        }

        prop_assert!(view.pods.all().all(|pod| pod.spec.node_name == "new" && pod.is_ready()));
    }
}
