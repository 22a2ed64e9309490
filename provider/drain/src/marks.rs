//! What a drain does to nodes. Each change carries an annotation of ours, so that only our own are undone.

use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use kube::{
    Api,
    api::{ListParams, Patch},
};
use serde_json::{Value, json};

use crate::{
    Result, Selector,
    access::Connection,
    objects::{Kind, Node, Object},
};

const PREFIX: &str = "pulumi-nodegroup/";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const EXCLUDED_FROM_BALANCERS: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// How many seconds apart the deletes of one destroy may start, and clocks may differ.
const SAME_RUN: i64 = 120;
const PARALLEL_REQUESTS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    /// Tells other drains that the node is going.
    Leaving,
    Cordoned,
    /// Keeps the cluster autoscaler from removing the node.
    Held,
    /// Takes the node out of external load balancers, which a cordon does not.
    Excluded,
}

pub fn is_relevant(annotation: &str) -> bool {
    annotation.starts_with(PREFIX) || annotation == SCALE_DOWN_DISABLED
}

pub fn now() -> i64 {
    Timestamp::now().as_second()
}

/// A mark from before `since` is a killed run's, and says nothing of this one.
pub fn is_leaving(node: &Node, since: i64) -> bool {
    let marked = node.annotation(&Mark::Leaving.annotation()).and_then(|time| time.parse::<Timestamp>().ok());
    marked.is_some_and(|time| time.as_second() >= since - SAME_RUN)
}

impl Mark {
    pub const ALL: [Self; 4] = [Self::Leaving, Self::Cordoned, Self::Held, Self::Excluded];

    fn annotation(self) -> String {
        format!("{PREFIX}{self:?}").to_lowercase()
    }

    /// Whether the node has this effect, from us or from anybody.
    pub fn holds_on(self, node: &Node, since: i64) -> bool {
        match self {
            Self::Leaving => is_leaving(node, since + SAME_RUN),
            Self::Cordoned => node.spec.unschedulable,
            Self::Held => node.annotation(SCALE_DOWN_DISABLED).is_some(),
            Self::Excluded => node.labels().contains_key(EXCLUDED_FROM_BALANCERS),
        }
    }

    fn write(self, patch: &mut Value, on: bool) {
        let value = |value: Value| if on { value } else { Value::Null };
        patch["metadata"]["annotations"][self.annotation()] = value(Timestamp::now().to_string().into());
        match self {
            Self::Leaving => {}
            Self::Cordoned => patch["spec"]["unschedulable"] = value(true.into()),
            Self::Held => patch["metadata"]["annotations"][SCALE_DOWN_DISABLED] = value("true".into()),
            Self::Excluded => patch["metadata"]["labels"][EXCLUDED_FROM_BALANCERS] = value("true".into()),
        }
    }
}

/// Runs requests a few at a time, all to their end, and gives the first error.
pub async fn all<T, F: Future<Output = Result<T>>>(requests: Vec<F>) -> Result<Vec<T>> {
    stream::iter(requests).buffer_unordered(PARALLEL_REQUESTS).collect::<Vec<_>>().await.into_iter().collect()
}

impl Connection {
    /// A list straight from the API server, for when a watch's word is not enough.
    pub async fn list<K: Kind>(&self, fields: Option<String>) -> Result<Vec<Object<K>>> {
        let mut parameters = ListParams { field_selector: fields, limit: Some(500), ..Default::default() };
        let mut found = Vec::new();
        loop {
            let asked = &parameters;
            let page = self.request(|client| async move { Api::<Object<K>>::all(client).list(asked).await }).await?;
            found.extend(page.items);
            parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                return Ok(found);
            }
        }
    }

    /// Sets or removes marks, with one patch for each node. A node that is gone needs none.
    pub async fn mark(&self, nodes: Vec<(String, Vec<Mark>)>, on: bool) -> Result<()> {
        let patch = |(name, marks): (String, Vec<Mark>)| async move {
            let mut patch = json!({});
            marks.iter().for_each(|mark| mark.write(&mut patch, on));
            let (name, patch) = (&name, &Patch::Merge(patch));
            match self
                .request(|client| async move { Api::<Node>::all(client).patch(name, &Default::default(), patch).await })
                .await
            {
                Err(refusal) if refusal.code != Some(404) => Err(format!("node {name}: {}", refusal.message)),
                _ => Ok(()),
            }
        };
        all(nodes.into_iter().filter(|(_, marks)| !marks.is_empty()).map(patch).collect()).await.map(drop)
    }

    /// Removes these marks, where they are ours, from a group's nodes. That includes those of a run that was killed.
    pub async fn unmark(&self, group: &Selector, marks: &[Mark]) -> Result<()> {
        let ours =
            |node: &Node| marks.iter().copied().filter(|mark| node.annotation(&mark.annotation()).is_some()).collect();
        let nodes: Vec<Node> = self.list(None).await?;
        self.mark(
            nodes.iter().filter(|node| node.is_in(group)).map(|node| (node.name().into(), ours(node))).collect(),
            false,
        )
        .await
    }
}
