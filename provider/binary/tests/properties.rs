//! Invariants of Check and Diff, over inputs generated from the resource's own shape, and over junk.

use std::{collections::BTreeMap, sync::Arc};

use nodegroup_plugin::{ChangeRequest, CheckRequest, Checked, Context, Package, Provider, Shape, Stored, Value};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};
use pulumi_resource_nodegroup::NodeGroups;
use serde_json::json;

/// For each cloud: its block, the least valid inputs, and an id.
fn clouds() -> Vec<(&'static str, Value, &'static str)> {
    vec![
        ("eks", json!({"eks": {"cluster": "demo"}}).into(), "demo:workers"),
        (
            "scaleway",
            json!({"scaleway": {"clusterId": "11111111-1111-4111-8111-111111111111"}, "instanceTypes": ["PRO2-XXS"]})
                .into(),
            "fr-par/22222222-2222-4222-8222-222222222222",
        ),
        (
            "aks",
            json!({
                "aks": {"cluster": "/subscriptions/1/resourceGroups/a/providers/Microsoft.ContainerService/managedClusters/b"},
                "instanceTypes": ["Standard_D2s_v5"],
            })
            .into(),
            "/subscriptions/1/resourceGroups/a/providers/Microsoft.ContainerService/managedClusters/b/agentPools/workers",
        ),
        ("gke", json!({"gke": {"cluster": "demo"}}).into(), "us-central1/demo/workers"),
        (
            "duplo",
            json!({
                "duplo": {
                    "workspaceId": "aaaaaaaaaaaaaaaaaaaaaaa0",
                    "scopeIds": ["aaaaaaaaaaaaaaaaaaaaaaa1"],
                    "resourceGroupId": "aaaaaaaaaaaaaaaaaaaaaaa2",
                    "environmentId": "aaaaaaaaaaaaaaaaaaaaaaa3",
                },
                "instanceTypes": ["m5.large"],
            })
            .into(),
            "aaaaaaaaaaaaaaaaaaaaaaa0/bbbbbbbbbbbbbbbbbbbbbbb1",
        ),
    ]
}

const WORDS: [&str; 14] = [
    "web",
    " web ",
    "3",
    "0",
    "true",
    "1.33",
    "v1.33",
    "m5.large",
    "subnet-1/",
    "$Latest",
    "us-east-1",
    "",
    "é/..?%",
    "[\"a\"]",
];

fn junk() -> BoxedStrategy<Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<f64>().prop_map(Value::Number),
        ".{0,20}".prop_map(Value::String),
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::Array),
            prop::collection::btree_map(".{0,5}", inner, 0..3).prop_map(Value::Object),
        ]
    })
    .boxed()
}

/// Mostly values that fit the shape, as people type them. `wild` adds unknowns and junk.
fn value(shape: &Shape, wild: bool) -> BoxedStrategy<Value> {
    let word = || select(&WORDS[..]).prop_map(String::from);
    let fitting = match shape {
        Shape::Bool => any::<bool>().prop_map(Value::Bool).boxed(),
        Shape::Integer { .. } | Shape::Number => (0..6u8).prop_map(|number| Value::Number(number.into())).boxed(),
        Shape::Text(_) => word().prop_map(Value::String).boxed(),
        Shape::Enum(words) => {
            select(words.values.clone()).prop_map(|(word, _)| Value::String(word.to_lowercase())).boxed()
        }
        Shape::List(item) => prop::collection::vec(value(item, wild), 0..3).prop_map(Value::Array).boxed(),
        Shape::Map(item) => {
            prop::collection::btree_map(word(), value(item, wild), 0..3).prop_map(Value::Object).boxed()
        }
        Shape::Object(_) => fields(shape, wild, |_| true).prop_map(Value::Object).boxed(),
    };
    let secret = fitting.clone().prop_map(Value::secret);
    match wild {
        true => prop_oneof![8 => fitting, 1 => secret, 1 => Just(Value::Unknown), 1 => junk()].boxed(),
        false => prop_oneof![8 => fitting, 1 => secret].boxed(),
    }
}

fn fields(shape: &Shape, wild: bool, keep: impl Fn(&str) -> bool) -> BoxedStrategy<BTreeMap<String, Value>> {
    let field = |(key, property): (&String, &nodegroup_plugin::Property)| {
        let chance = if property.required { 0.99 } else { 0.1 };
        prop::option::weighted(chance, (Just(key.clone()), value(&property.shape, wild)))
    };
    let fields = shape.properties().filter(|(key, _)| keep(key)).map(field).collect::<Vec<_>>();
    fields.prop_map(|fields| fields.into_iter().flatten().collect()).boxed()
}

/// `base` with the fields of `extra` that it lacks.
fn merged(base: Value, extra: Value) -> Value {
    match (base, extra) {
        (Value::Object(base), Value::Object(mut all)) => {
            for (key, value) in base {
                let extra = all.remove(&key).unwrap_or(Value::Null);
                all.insert(key, merged(value, extra));
            }
            Value::Object(all)
        }
        (base, _) => base,
    }
}

struct Subject {
    resource: Arc<dyn Provider>,
    runtime: tokio::runtime::Runtime,
}

impl Subject {
    fn check(&self, news: &Value, olds: &Value) -> Checked {
        let request = CheckRequest {
            news: news.clone(),
            olds: olds.clone(),
            old_outputs: Value::empty(),
            seed: vec![7; 32],
            autonaming: Default::default(),
        };
        self.runtime.block_on(self.resource.check(&Context::default(), request)).unwrap()
    }
}

/// Runs `property` on the inputs that pass Check, on each cloud, and makes sure that many did.
fn for_checked_inputs(wild: bool, property: impl Fn(&Subject, Value, &str)) {
    let package = NodeGroups::default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let subject = Subject { resource: package.configure(&json!({}), true).unwrap(), runtime };
    for (block, least, id) in clouds() {
        let inputs =
            fields(package.0.inputs(), wild, |key| key == block || clouds().iter().all(|cloud| cloud.0 != key));
        let config =
            ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() };
        let passed = std::cell::Cell::new(0);
        let outcome = TestRunner::new(config).run(&inputs, |inputs| {
            let inputs = Value::Object(inputs);
            subject.check(&inputs, &inputs);
            let checked = subject.check(&merged(least.clone(), inputs), &Value::empty());
            if checked.faults.is_empty() {
                passed.set(passed.get() + 1);
                property(&subject, checked.inputs, id);
            }
            Ok(())
        });
        outcome.unwrap();
        assert!(passed.get() > 50, "only {} of the {block} inputs were valid", passed.get());
    }
}

#[test]
fn check_never_panics_and_is_idempotent() {
    for_checked_inputs(true, |subject, inputs, _| {
        for olds in [Value::empty(), inputs.clone()] {
            let again = subject.check(&inputs, &olds);
            assert_eq!((again.inputs, again.faults), (inputs.clone(), Vec::new()));
        }
    });
}

#[test]
fn checked_inputs_do_not_differ_from_themselves() {
    for_checked_inputs(false, |subject, inputs, id| {
        // An alias is the one input whose Diff asks the cloud.
        let Value::Object(fields) = &inputs else { panic!("Check returned no object") };
        if fields.values().any(|block| format!("{block:?}").contains("launchTemplate")) {
            return;
        }
        let stored = Stored { id: id.into(), inputs: inputs.clone(), outputs: inputs.clone() };
        let request = ChangeRequest { stored, news: inputs, ignored: Vec::new() };
        let diff = subject.runtime.block_on(subject.resource.diff(&Context::default(), request)).unwrap();
        assert!(diff.entries.is_empty(), "{:?}", diff.entries);
    });
}
