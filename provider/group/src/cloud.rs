//! What a cloud must say for itself: how to translate, whom to call, and what an answer means.

use std::{fmt::Debug, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Access, Changes, Faults, Fresh, Group, Machine, Naming, Path, PathSet, Result, Run, Selector, Spec, Spread, Table,
};

/// One cloud's node groups.
///
/// Waiting, retrying, sizes, names, diffs and replacement are not a cloud's business. A method that
/// fails as busy or throttled is called again, so each must be safe to repeat.
pub trait Cloud: Send + Sync + Sized + 'static {
    /// The name of the input block, such as `eks`.
    const KEY: &'static str;
    /// The name that people know the service by.
    const TITLE: &'static str;
    /// The name of its object among the provider's settings.
    const SETTINGS_KEY: &'static str;
    /// The accepted forms of an id, the canonical one first.
    const ID_FORMS: &'static [&'static str];
    /// The form of a cluster's id.
    const CLUSTER_FORM: &'static str;
    /// The inputs that say which cluster a group is in, the most exact first.
    const LOCATION: &'static [&'static str];
    /// The outputs, beyond the portable ones, that an update may change as a side effect.
    const VOLATILE: &'static [&'static str];
    /// The names that it accepts.
    const NAMING: Naming;
    /// The lowest `maxSize` that it accepts.
    const LEAST_MAX_SIZE: u32 = 0;
    /// Whether [`Group::size`] follows the nodes, rather than being the last number written.
    const TELLS_LIVE_SIZE: bool = true;
    /// Whether a read shows a change as soon as it is asked for, so that only [`crate::Status::Active`] confirms it.
    const ECHOES_WRITES: bool = false;
    /// Whether a read shows the values of a roll that failed, so that only state can tell that it must be repeated.
    const SHOWS_FAILED_ROLLS: bool = false;
    /// Outputs that repeat an input, each with that input. They are secret if any of it is.
    const REPEATS: &'static [(&'static str, &'static str)] = &[];
    /// Whether it takes a new size while it is still at work on the last, which may never end for want of machines.
    const RESIZES_WHILE_BUSY: bool = false;
    /// The inputs that [`Cloud::spread`] reads.
    const SPREAD_BY: &'static [&'static str] = &[];
    /// The input that makes its own delete wait for disruption budgets, if it has one.
    const BUDGET_FLAG: Option<&'static str> = None;
    /// The pause between polls of a long wait. It trades requests against the delay in seeing the end.
    const LONGEST_PAUSE: Duration = Duration::from_secs(2);

    /// Its provider settings.
    type Settings: DeserializeOwned + JsonSchema + Default;
    /// Its input block.
    type Block: Serialize + DeserializeOwned + JsonSchema + Clone + Default + Send + Sync;
    /// What it adds to that block in the outputs.
    type Details: Serialize + JsonSchema + Clone + Default + Send + Sync;
    /// What it needs to remember of a read in order to write.
    type Record: Clone + Default + Send + Sync;
    /// Its kinds of update call, in the order in which they are to be made.
    type Call: Copy + Ord + Debug + Send + Sync;

    /// Must be instant: clients and credentials are made on first use.
    fn new(settings: Self::Settings) -> Self;

    /// What a change of each input does.
    fn table() -> &'static Table<Self::Call>;

    /// Whether the id has the shape of one of its own.
    fn recognises(id: &str) -> bool;

    /// A block with nothing but the cluster that has this id, if the id has the shape of one of its own.
    fn in_cluster(id: &str) -> Option<Self::Block>;

    /// Its own rules for inputs, off the network.
    fn check(spec: &Spec<Self>, faults: &mut Faults);

    /// Restates `wanted` in the terms of `held`: where two spellings mean the same, where a default depends on other
    /// inputs, and where [`Cloud::spread`] needs the zones. `id` is empty in Check, which is not told it.
    fn align(wanted: &mut Spec<Self>, held: &Spec<Self>, id: &str);

    /// Removes from an imported group what the server or this provider would fill in anyway.
    fn trim_import(spec: &mut Spec<Self>, id: &str);

    /// The label by which Kubernetes knows the group's nodes.
    fn nodes(group: &Group<Self>) -> Selector;

    /// How sizes relate to zones, for a spec whose zones have been resolved.
    fn spread(_spec: &Spec<Self>) -> Spread {
        Spread::FLAT
    }

    /// How long a wait may see a failed status before it counts.
    fn failure_grace(_spec: &Spec<Self>) -> Duration {
        Duration::ZERO
    }

    /// Whether a deletion has left a record of the group, which takes another [`Cloud::delete`].
    fn awaits_second_delete(_group: &Group<Self>) -> bool {
        false
    }

    /// What [`Cloud::clean_up`] would delete, for telling the user when it is not called.
    fn belongings(_spec: &Spec<Self>) -> Option<String> {
        None
    }

    /// Resolves inputs that point at something that moves, such as a version alias, before they are compared.
    fn look_ahead(
        &self,
        _wanted: &mut Spec<Self>,
        _held: &Spec<Self>,
        _unknowns: &PathSet,
    ) -> impl Future<Output = Result<Option<ForcedReplacement>>> + Send {
        async { Ok(None) }
    }

    /// Finds the cluster of a new group, writes its location into `spec` as a read would, and describes the place.
    /// A cluster that does not exist is [`crate::ErrorKind::NotFound`].
    fn locate(&self, spec: &mut Spec<Self>) -> impl Future<Output = Result<String>> + Send;

    /// Fills in what a located spec leaves open, and makes the checks that need the cloud. Writes nothing.
    fn prepare(
        &self,
        spec: &mut Spec<Self>,
        predecessor: Option<&Spec<Self>>,
        faults: &mut Faults,
    ) -> impl Future<Output = Result<()>> + Send;

    /// Asks for a group. `spec` is prepared, and has its name and all its sizes.
    fn create(&self, run: &Run<'_>, spec: &Spec<Self>) -> impl Future<Output = Result<Accepted>> + Send;

    /// The group with this id, in any accepted form. `None` only if the cloud says that this group is gone.
    /// `declared` is for stating what is read in the user's terms.
    fn read(
        &self,
        id: &str,
        declared: Option<&Spec<Self>>,
        fresh: Fresh,
    ) -> impl Future<Output = Result<Option<Group<Self>>>> + Send;

    /// The groups in the cluster of a located spec: all of them, or the one with exactly this name.
    fn list(
        &self,
        spec: &Spec<Self>,
        name: Option<&str>,
        fresh: Fresh,
    ) -> impl Future<Output = Result<Vec<Group<Self>>>> + Send;

    /// The checks of an update that need the cloud. Writes nothing.
    fn vet(&self, update: &Step<'_, Self>, faults: &mut Faults) -> impl Future<Output = Result<()>> + Send;

    /// Makes one kind of call, and returns the operation to poll if it starts one.
    fn apply(&self, call: Self::Call, step: &Step<'_, Self>) -> impl Future<Output = Result<Option<String>>> + Send;

    /// How an operation stands. A cloud that starts none leaves this out.
    fn poll(&self, _id: &str, _operation: &str, _fresh: Fresh) -> impl Future<Output = Result<Progress>> + Send {
        async { Ok(Progress::Done) }
    }

    /// Starts, or joins, the deletion of a group, and returns the operation that ends with its being gone, if any.
    fn delete(&self, group: &Group<Self>) -> impl Future<Output = Result<Option<String>>> + Send;

    /// New credentials for the Kubernetes API of the cluster of a located spec.
    fn access(&self, spec: &Spec<Self>) -> impl Future<Output = Result<Access>> + Send;

    /// The machine type of a prepared spec, or its first. A cloud that describes none leaves this out.
    fn machine(&self, _spec: &Spec<Self>) -> impl Future<Output = Result<Option<Machine>>> + Send {
        async { Ok(None) }
    }

    /// Deletes what [`Cloud::create`] made beside the group, once that is gone or was never made.
    fn clean_up(&self, _run: &Run<'_>, _spec: &Spec<Self>) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}

/// A create that the cloud has taken on.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// The canonical id.
    pub id: String,
    /// The operation to poll, if the cloud has such.
    pub operation: Option<String>,
}

/// How an operation stands.
#[derive(Clone, Debug)]
pub enum Progress {
    /// Under way, with a few words on how far, if the cloud tells.
    Running(Option<String>),
    /// Ended well.
    Done,
    /// Ended badly, for this reason.
    Failed(String),
}

/// A change that the table takes lightly, but that this group can only get by replacement.
#[derive(Clone, Debug)]
pub struct ForcedReplacement {
    /// The input.
    pub path: Path,
    /// Why.
    pub reason: String,
}

/// An update, or one call of it.
pub struct Step<'a, C: Cloud> {
    /// The group as it is now.
    pub live: &'a Group<C>,
    /// The group as it should become: `live` with the update's changes, and nothing else, laid over it.
    pub target: Spec<C>,
    /// The user's inputs, aligned.
    pub wanted: &'a Spec<C>,
    /// The changes to make now. A size goes on the wire only if `desiredSize` is among them.
    pub changes: Changes<C::Call>,
}
