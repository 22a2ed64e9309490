//! Create, read, update and delete, written once for every cloud.

mod adjust;
mod backend;
mod check;
mod create;
mod delete;
mod diff;
mod draft;
mod handover;
mod kin;
mod kubernetes;
pub mod memory;
mod predecessor;
mod read;
mod reinstate;
mod removal;
mod retire;
mod sent;
mod state;
mod update;
mod wait;

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use nodegroup_drain::Cluster;
use nodegroup_plugin::{
    ChangeRequest, CheckRequest, Checked, Context, Diff, Failure, Props, Resource, State, Stored, Value,
};
use parking_lot::Mutex;

pub use self::backend::Backend;
use self::memory::Memory;
use crate::{Cloud, Json, Path, Result, Run, Shared, Spec, catalog::Shapes, model::faults::fail_on};

const WRITE_LIMIT: Duration = Duration::from_secs(60 * 60);
const READ_LIMIT: Duration = Duration::from_secs(5 * 60);

/// The node groups of one cloud, for one run of the engine.
pub struct Lifecycle<C: Cloud> {
    cloud: Arc<C>,
    shapes: Arc<Shapes>,
    memory: Arc<Memory>,
    /// The groups that each cluster had when this run first looked.
    census: Shared<String, Vec<kin::Listed>>,
    /// The Kubernetes side of each cluster.
    clusters: Mutex<HashMap<String, Arc<Cluster>>>,
}

/// Inputs, both typed and with their secrets and unknowns.
struct Inputs<C: Cloud> {
    props: Props,
    spec: Spec<C>,
}

impl<C: Cloud> Inputs<C> {
    fn knows(&self, paths: &[&str]) -> bool {
        !paths.iter().any(|path| self.props.unknowns.touches(&(*path).into()))
    }
}

impl<C: Cloud> Lifecycle<C> {
    pub fn new(cloud: C, shapes: Arc<Shapes>, memory: Arc<Memory>) -> Self {
        Self { cloud: Arc::new(cloud), shapes, memory, census: Shared::default(), clusters: Mutex::default() }
    }

    fn run<'a>(&self, context: &'a Context, limit: Duration) -> Run<'a> {
        Run::new(context, limit, C::LONGEST_PAUSE)
    }

    fn inputs(&self, value: Value) -> Result<Inputs<C>> {
        let conformed = self.shapes.inputs.conform(value);
        fail_on(&conformed.faults)?;
        let props = Props::split(conformed.value, Some(&self.shapes.inputs));
        Ok(Inputs { spec: Spec::from_json(&props.json)?, props })
    }

    /// The inputs of the last run. There are none in an import, and anything at all in a `.get()`.
    fn old_inputs(&self, value: Value) -> Option<Inputs<C>> {
        self.inputs(value).ok()
    }

    /// Ends a create or an update. A predecessor on another cloud has only this note to go by.
    fn conclude(&self, context: &Context, outcome: Result<State, Failure>) -> Result<State, Failure> {
        self.memory.note(&context.urn, |notes| {
            notes.is_unready = outcome.as_ref().is_err_and(|failure| failure.partial.is_some())
        });
        outcome.inspect(|_| context.conclude())
    }

    fn are_neighbours(one: &Spec<C>, other: &Spec<C>) -> bool {
        Self::location(&one.to_json()) == Self::location(&other.to_json())
    }

    /// Where a group is, as text that is equal for groups of one cluster.
    fn location(json: &Json) -> String {
        C::LOCATION.iter().map(|path| Path::from(*path).get(json).cloned()).collect::<Json>().to_string()
    }
}

#[async_trait]
impl<C: Cloud> Resource for Lifecycle<C> {
    async fn check(&self, context: &Context, request: CheckRequest) -> Checked {
        self.check_inputs(context, request)
    }

    async fn diff(&self, context: &Context, request: ChangeRequest) -> Result<Diff, Failure> {
        Ok(self.diff_group(context, request).await?)
    }

    async fn create(&self, context: &Context, inputs: Value) -> Result<State, Failure> {
        self.conclude(context, self.create_group(context, inputs).await)
    }

    async fn read(&self, context: &Context, stored: Stored) -> Result<Option<State>, Failure> {
        self.read_group(context, stored).await
    }

    async fn update(&self, context: &Context, request: ChangeRequest) -> Result<State, Failure> {
        self.conclude(context, self.update_group(context, request).await)
    }

    async fn delete(&self, context: &Context, stored: Stored) -> Result<(), Failure> {
        let id = stored.id.clone();
        self.delete_group(context, stored).await.map_err(|error| error.during(format!("deleting {id}")))?;
        context.conclude();
        Ok(())
    }
}
