//! What a cloud must say for itself: how to translate, whom to call, and what an answer means.

use std::{fmt::Debug, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Access, Changes, Faults, Fleet, Fresh, Group, Groups, Machine, Naming, NodeExtras, Path, PathSet, Result, Run,
    Selector, Spec, Spread, Table, Unmodelled,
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
    /// The pause between polls of a long wait. It trades requests against the delay in seeing the end.
    const LONGEST_PAUSE: Duration = Duration::from_secs(2);
    /// What to tell a caller whom a cluster's endpoint answers with a 403, before Kubernetes has had its say.
    const FORBIDDEN_ADVICE: Option<&'static str> = None;

    /// Whether it can remove chosen machines of a group, and so has [`Cloud::fleet`] and the three methods after that.
    const REMOVES_MACHINES: bool = false;
    /// What its own roll does about disruption budgets, as the end of a sentence that begins with its title.
    const BUDGETS_IN_A_ROLL: &'static str = "decides how long a disruption budget holds it up";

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

    /// The names that it accepts for such a group, where that depends on the inputs.
    fn naming(_spec: &Spec<Self>) -> Naming {
        Self::NAMING
    }

    /// Its own rules for inputs, off the network.
    fn check(spec: &Spec<Self>, faults: &mut Faults);

    /// Restates `desired` in the terms of `observed`: where two spellings mean the same, where a default depends on other
    /// inputs, and where [`Cloud::spread`] needs the zones. `id` is empty in Check, which is not told it.
    fn align(desired: &mut Spec<Self>, observed: &Spec<Self>, id: &str);

    /// Removes from an imported group what the server or this provider would fill in anyway.
    fn trim_import(spec: &mut Spec<Self>, id: &str);

    /// The label by which Kubernetes knows the group's nodes.
    fn nodes(group: &Group<Self>) -> Selector;

    /// How sizes relate to zones, for a spec whose zones have been resolved.
    fn spread(_spec: &Spec<Self>) -> Spread {
        Spread::FLAT
    }

    /// The input, other than a size, whose live change would make the cloud take some nodes away by itself. The upgrade
    /// strategy decides about such a change as it does about a roll.
    fn input_that_removes_nodes(_desired: &Spec<Self>, _observed: &Spec<Self>) -> Option<Path> {
        None
    }

    /// How such a group gets more nodes.
    fn growth(_spec: &Spec<Self>) -> Growth {
        Growth::Resize
    }

    /// What becomes of a label under Kubernetes' own domains, which a kubelet may not give its node.
    fn reserved_label(_key: &str) -> ReservedLabel {
        ReservedLabel::Fails
    }

    /// How long a wait may see a failed status before it counts.
    fn failure_grace(_spec: &Spec<Self>) -> Duration {
        Duration::ZERO
    }

    /// The labels and taints that it gives the nodes of a prepared spec, beside the group's own.
    fn node_extras(_spec: &Spec<Self>, _machine: Option<&Machine>) -> NodeExtras {
        NodeExtras::default()
    }

    /// Makes its own delete of the group go ahead whatever disruption budgets say, if a setting has it wait for them.
    fn ignore_budgets_on_delete(_spec: &mut Spec<Self>) {}

    /// Makes this run's [`Cloud::delete`] of the group do the same, where the request decides that and no setting.
    fn give_up_pods(&self, _group: &Group<Self>) {}

    /// What [`Cloud::create`] makes beside such a group.
    fn belongings(_spec: &Spec<Self>) -> Vec<Belonging> {
        Vec::new()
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

    /// For the preview: what a group gets for each notable input, if its prepared spec still leaves that open.
    fn left_to_create(&self, _spec: &Spec<Self>) -> impl Future<Output = Result<Vec<(&'static str, String)>>> + Send {
        async { Ok(Vec::new()) }
    }

    /// The settings of a group that no input covers, whether they are today's or newer than this provider.
    fn unmodelled(&self, group: &Group<Self>) -> impl Future<Output = Result<Vec<Unmodelled>>> + Send;

    /// The input that decides one of those settings after all, if the program gives it or gave it to the old group.
    fn input_for(_setting: &Unmodelled) -> Option<Path> {
        None
    }

    /// Asks for a group. `spec` is prepared, and has its name and all its sizes. `carried` are its predecessor's
    /// [`Cloud::unmodelled`] settings that can be carried.
    fn create(
        &self,
        run: &Run<'_>,
        spec: &Spec<Self>,
        carried: &[Unmodelled],
    ) -> impl Future<Output = Result<Accepted>> + Send;

    /// The group with this id, in any accepted form. `None` only if the cloud says that this group is gone.
    /// `declared` is for stating what is read in the user's terms.
    fn read(
        &self,
        id: &str,
        declared: Option<&Spec<Self>>,
        fresh: Fresh,
    ) -> impl Future<Output = Result<Option<Group<Self>>>> + Send;

    /// The groups in the cluster of a located spec: all of them, or the one with exactly this name. A failure that
    /// may pass fails the whole listing, and makes no group unreadable.
    fn list(
        &self,
        spec: &Spec<Self>,
        name: Option<&str>,
        fresh: Fresh,
    ) -> impl Future<Output = Result<Groups<Self>>> + Send;

    /// The checks of an update that need the cloud. Writes nothing.
    fn check_update(&self, update: &Step<'_, Self>, faults: &mut Faults) -> impl Future<Output = Result<()>> + Send;

    /// Makes one kind of call, and returns the operation to poll if it starts one.
    fn apply(&self, call: Self::Call, step: &Step<'_, Self>) -> impl Future<Output = Result<Option<String>>> + Send;

    /// How an operation stands. A cloud that starts none leaves this out.
    fn poll(&self, _id: &str, _operation: &str, _fresh: Fresh) -> impl Future<Output = Result<Progress>> + Send {
        async { Ok(Progress::Done) }
    }

    /// Says so if the group is of a kind that its cluster must keep one of. Asked before any pod is moved.
    fn required_kind(&self, _group: &Group<Self>) -> impl Future<Output = Result<Option<RequiredKind>>> + Send {
        async { Ok(None) }
    }

    /// Starts, or joins, the deletion of a group, and returns the operation that ends with its being gone, if any.
    fn delete(&self, group: &Group<Self>) -> impl Future<Output = Result<Option<String>>> + Send;

    /// New credentials for the Kubernetes API of the cluster of a located spec.
    fn access(&self, spec: &Spec<Self>) -> impl Future<Output = Result<Access>> + Send;

    /// The machine type of a prepared spec, or its first. A cloud that describes none leaves this out.
    fn machine(&self, _spec: &Spec<Self>) -> impl Future<Output = Result<Option<Machine>>> + Send {
        async { Ok(None) }
    }

    /// Whether the cluster of a located spec has an autoscaler that adds nodes without needing a group.
    fn has_groupless_autoscaler(&self, _spec: &Spec<Self>) -> impl Future<Output = Result<bool>> + Send {
        async { Ok(false) }
    }

    /// The version that nodes get which follow the cluster of a located spec. `None` where groups have no version.
    fn cluster_version(&self, _spec: &Spec<Self>) -> impl Future<Output = Result<Option<String>>> + Send {
        async { Ok(None) }
    }

    /// A group's machines as they are now. `group` may be as it was asked for, and never read since.
    fn fleet(&self, _group: &Group<Self>) -> impl Future<Output = Result<Fleet>> + Send {
        async { Ok(Fleet::default()) }
    }

    /// Refuses, naming the permission, unless the credentials may list and remove the group's machines. Changes nothing.
    fn check_machine_access(&self, _group: &Group<Self>) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Starts removing those of these machines that the group still has, and lowers its size by as many. Their nodes
    /// are drained, and the group's minimum allows it.
    fn remove_machines(&self, _group: &Group<Self>, _machines: &[String]) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Lowers a group's size to the machines that it has launched, and takes none of those away. Where that needs the
    /// autoscaler off, it stays off.
    fn cancel_launches(&self, _group: &Group<Self>) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Raises a successor's size to `nodes`, and returns true, if the cloud has a better way to do that than an update.
    fn add_machines(&self, _group: &Group<Self>, _nodes: u32) -> impl Future<Output = Result<bool>> + Send {
        async { Ok(false) }
    }

    /// Keeps a prepared spec to these of its zones, as far as the user's inputs leave that open. A cloud that puts a
    /// node into every zone of a group leaves this out.
    fn narrow_zones(
        &self,
        _spec: &mut Spec<Self>,
        _declared: &Spec<Self>,
        _zones: &[String],
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Records what an autoscaler has to know of an empty group and cannot read from it. It is called after a create,
    /// and before an update with the group as state had it `before`.
    fn describe_to_autoscaler(
        &self,
        _run: &Run<'_>,
        _group: &Group<Self>,
        _declared: &Spec<Self>,
        _before: Option<&Spec<Self>>,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Deletes one of the [`Cloud::belongings`] of a group that is gone or was never made, unless others use it.
    fn clean_up(
        &self,
        _run: &Run<'_>,
        _spec: &Spec<Self>,
        _belonging: &Belonging,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}

/// Something that is made beside a group and deleted after it. Two groups share it if theirs are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Belonging {
    /// What it is, in words.
    pub kind: &'static str,
    /// Its name in the cloud.
    pub name: String,
    /// Whether a successor may take it over, and does not always get one of its own.
    pub is_inherited: bool,
}

impl std::fmt::Display for Belonging {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the generated {} {}", self.kind, self.name)
    }
}

/// How a group gets more nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Growth {
    /// Its size can be set.
    Resize,
    /// It starts empty, and only its autoscaler adds nodes, for pods that wait.
    Autoscaler,
    /// It starts empty, and gets nodes only for requests in a queue. A pod that waits is not enough.
    Queue,
}

/// What a cloud does with a label that a kubelet may not give its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReservedLabel {
    /// It refuses the label, or leaves it to the kubelet, which then does not start.
    Fails,
    /// It sets the label from outside the node.
    Works,
    /// It does not say.
    Undocumented,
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

/// A kind of group of which the cloud does not delete a cluster's last.
#[derive(Clone, Debug)]
pub struct RequiredKind {
    /// The cluster's other groups of that kind, as [`Cloud::nodes`] names them.
    pub others: Vec<Selector>,
    /// What to tell the user if none of those stays, with the fix.
    pub refusal: String,
}

/// An update, or one call of it.
pub struct Step<'a, C: Cloud> {
    /// The group as it is now.
    pub live: &'a Group<C>,
    /// The group as it should become: `live` with the update's changes, and nothing else, laid over it.
    pub target: Spec<C>,
    /// The user's inputs, aligned.
    pub desired: &'a Spec<C>,
    /// The changes to make now. A size goes on the wire only if `desiredSize` is among them.
    pub changes: Changes<C::Call>,
}
