//! Create. Once the cloud has accepted the request, every way out returns the id or has deleted the group.

use nodegroup_plugin::{Context, Failure, State, Value};

use super::{Handler, Inputs, carry_over, prepare::Prepared};
use crate::{
    Accepted, Belonging, Cloud, DeletionPolicy, Error, ErrorKind, Group, Path, Result, Run, Spec, Status, Unmodelled,
    model::{drain::DrainRules, marker::Marker, sizes},
    rollout::{
        self, Reason,
        first_nodes::{FirstNodes, RoomWait, no_room},
        successor,
    },
    state::{
        hidden::{Awaited, Hidden},
        outputs::{self, VOLATILE},
    },
    update::{strategy, table::Absent},
};

/// How often a create is tried when it fails in a way that the cloud is known to get over.
const ATTEMPTS: u32 = 3;

impl<C: Cloud> Handler<C> {
    pub(super) async fn create_group(&self, context: &Context, inputs: Value) -> Result<State, Failure> {
        let turn = self.run_context().take_turn(&context.urn);
        let inputs = self.inputs(inputs)?;
        if !context.preview && (inputs.spec.name.is_none() || !inputs.props.unknowns.is_empty()) {
            return Err(
                Error::refused("the inputs have no name or an unknown value; they must go through Check").into()
            );
        }
        let run = self.client.writing(context);
        let mut belongings = Vec::new();
        let outcome = self.go_back_or_create(&run, &inputs, &mut belongings).await;
        if let Some(mut turn) = turn.filter(|_| outcome.is_ok()) {
            *turn = None;
        }
        // A predecessor that was deleted first has left its belongings, in case this group keeps them.
        let predecessor = self.run_context().notes(&context.urn).predecessor.filter(|it| it.left_belongings);
        if let Some(old) = predecessor.and_then(|predecessor| Spec::<C>::from_json(&predecessor.outputs).ok()) {
            let mut left = C::belongings(&old);
            left.retain(|belonging| belonging.is_inherited && !belongings.contains(belonging));
            self.client.clean_up_or_warn(&run, &old, &left).await;
        }
        outcome
    }

    /// `belongings` is set to those of the group that the resource stands for afterwards.
    async fn go_back_or_create(
        &self,
        run: &Run<'_>,
        inputs: &Inputs<C>,
        belongings: &mut Vec<Belonging>,
    ) -> Result<State, Failure> {
        let (context, adding_nodes) = (run.context, self.run_context().note_adding_nodes());
        if let Some(current) = self.run_context().notes(&context.urn).predecessor
            && let Some(state) = self.go_back(run, inputs, &current).await?
        {
            return Ok(state);
        }
        let mut prepared = match Box::pin(self.prepare(run, inputs)).await? {
            Some(prepared) if !context.preview => prepared,
            prepared => return Ok(self.preview_create(inputs, prepared)),
        };
        let doing = format!("creating {}", prepared.spec.name());
        let (mut hidden, predecessor) = self.lineage_of_successor(context, inputs, &prepared)?;
        let (mut group, mut outcome) =
            Box::pin(self.bring_up(run, inputs, &mut prepared, predecessor.as_deref(), &doing)).await?;
        drop(adding_nodes);
        self.client.cluster(&group.spec).leaving.lock().remove(&C::nodes(&group));

        hidden.due = prepared.first_nodes.filter(|first| first.count < first.due.size).map(|first| first.due);
        let mut has_failed = matches!(group.status, Status::CreateFailed | Status::Degraded)
            || outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Shortage);
        if let (Ok(()), Some(drained)) = (&outcome, &prepared.takes_pods_from) {
            let fill = async {
                let has_pods = drained.has_pods();
                if has_pods {
                    successor::wait_for_nodes(&self.client, run, &group, drained).await?;
                }
                if let Some(first) = prepared.first_nodes.filter(|_| hidden.due.is_some())
                    && first.grow(&self.client, run, &mut group, drained).await?
                {
                    hidden.due = None;
                    if has_pods {
                        successor::wait_for_nodes(&self.client, run, &group, drained).await?;
                    }
                }
                Ok(())
            };
            outcome = Box::pin(fill).await;
            has_failed = outcome.is_err();
        }
        if let Err(error) = &mut outcome
            && has_failed
            && error.kind != ErrorKind::Stopped
            && prepared.has_living_predecessor
        {
            match Box::pin(self.discard(context, inputs, &prepared, &group)).await {
                Ok(()) => {
                    return Err(error
                        .clone()
                        .during(doing)
                        .advise("The new group was deleted again, and the old one stays as it was")
                        .into());
                }
                Err(cause) => {
                    context.warn(format!("the new group {} could not be deleted again: {cause}", group.spec.name()));
                    self.client.last_look(&mut group, &inputs.spec).await;
                    // The next run has to replace a group that is on its way out, and not wait for it.
                    if group.status == Status::Deleting {
                        group.status = Status::CreateFailed;
                    }
                }
            }
        }

        if outcome.is_ok() {
            let describe = || self.client.cloud.describe_to_autoscaler(run, &group, &inputs.spec, None);
            outcome = run.persist(describe).await;
        }

        *belongings = C::belongings(&group.spec);
        let mut hidden = hidden.of_new_group();
        hidden.unfinished = outcome.is_err().then_some(Awaited::Ready);
        self.run_context().note_current(&context.urn, &group.id, &hidden);
        let outputs = self.shapes.outputs_for(&group, Some(&inputs.spec), &[&inputs.props], &hidden);
        let Err(error) = outcome else { return Ok(outputs::state(&group.id, outputs)) };
        let next = group.status.outlook("waits for it again");
        Err(outputs::partial(
            error.during(doing).advise(format!("The group is in the stack, and {next}")),
            &group.id,
            outputs,
        ))
    }

    /// What a new group records about those before it: in state, and as the id that its marker names.
    fn lineage_of_successor(
        &self,
        context: &Context,
        inputs: &Inputs<C>,
        prepared: &Prepared<C>,
    ) -> Result<(Hidden, Option<String>)> {
        let notes = self.run_context().notes(&context.urn);
        let Some(noted) = notes.predecessor.clone() else {
            let mut hidden = Hidden::default();
            hidden.upgrade_strategy = Some(strategy::infer(&inputs.spec, notes.has_fixed_name())?);
            return Ok((hidden, None));
        };
        // An abandoned group is nobody's, and may be imported elsewhere.
        let is_abandoned =
            [inputs.spec.deletion_policy, noted.portable.deletion_policy].contains(&Some(DeletionPolicy::Abandon));
        let fingerprint = noted.fingerprint.filter(|_| !is_abandoned);
        let named = fingerprint.as_ref().map(|_| noted.id.clone());
        let still_exists = |id: &str| prepared.earlier_ids.iter().any(|earlier| earlier == id);
        Ok((noted.hidden.for_successor(&noted.id, &noted.inputs, fingerprint, still_exists), named))
    }

    /// Asks for the group and waits for its cloud. Returns it as last seen, with how the wait ended.
    async fn bring_up(
        &self,
        run: &Run<'_>,
        inputs: &Inputs<C>,
        prepared: &mut Prepared<C>,
        predecessor: Option<&str>,
        doing: &str,
    ) -> Result<(Group<C>, Result<()>)> {
        let (client, mut spec) = (&self.client, prepared.spec.clone());
        let waits = prepared.is_successor || spec.wait_for_ready != Some(false);
        let (mut attempt, mut carried, mut room) = (1, prepared.carried.clone(), RoomWait::default());
        loop {
            if let Some(first) = prepared.first_nodes {
                first.due.held_at(first.count, C::spread(&spec)).write(&mut spec);
            }
            Marker::new(&run.context.urn, predecessor).write(&mut spec);
            let accepted = client.request(run, &spec, &carried, &prepared.own_belongings).await;
            if let Err(error) = &accepted
                && let refused = carry_over::take_refused(&mut carried, error)
                && !refused.is_empty()
            {
                let names = Unmodelled::names(&refused);
                run.context.warn(format!("the successor will lack {names}, which {} refused: {error}", C::TITLE));
                continue;
            }
            if let (Err(error), Some(first)) = (&accepted, &mut prepared.first_nodes)
                && error.kind == ErrorKind::Shortage
            {
                if !first.ask_for_fewer() {
                    room.after(run, error.clone()).await.map_err(|error| error.during(doing))?;
                }
                continue;
            }
            let Accepted { id, operation } = accepted.map_err(|error| error.during(doing))?;
            let mut group = Group::new(id, spec.clone());
            let mut outcome = Ok(());
            if waits {
                let first_nodes = prepared.first_nodes;
                outcome = self.wait_until_active(run, &mut group, operation, &inputs.spec, first_nodes, doing).await;
            }
            if !waits || outcome.is_err() {
                client.last_look(&mut group, &inputs.spec).await;
            }
            self.run_context().note_write();
            if let (Err(error), Some(first)) = (&outcome, &mut prepared.first_nodes)
                && error.kind == ErrorKind::Shortage
            {
                // Some clouds take no delete until they have stopped trying.
                drop(client.cloud.cancel_launches(&group).await);
                if !first.ask_for_fewer() {
                    return Ok((group, Err(no_room(error.clone()))));
                }
                run.context.info(format!("starts again with fewer nodes: {error}"));
                outcome = Box::pin(self.discard(run.context, inputs, prepared, &group)).await;
                if outcome.is_ok() {
                    continue;
                }
            }
            if let Err(error) = &outcome
                && group.worth_retrying
                && attempt < ATTEMPTS
            {
                attempt += 1;
                run.context.warn(format!("{error}. That usually passes, so the group is deleted and created again (attempt {attempt} of {ATTEMPTS})"));
                outcome = client.remove(run, &group, Some(&inputs.spec)).await;
                if outcome.is_ok() {
                    continue;
                }
            }
            return Ok((group, outcome));
        }
    }

    async fn wait_until_active(
        &self,
        run: &Run<'_>,
        group: &mut Group<C>,
        operation: Option<String>,
        declared: &Spec<C>,
        first_nodes: Option<FirstNodes>,
        doing: &str,
    ) -> Result<()> {
        let asked_for = group.clone();
        let wait = Box::pin(async {
            self.client.follow(run, &asked_for.id, operation, doing).await?;
            self.client.settle(run, group, declared).await
        });
        match first_nodes {
            None => wait.await?,
            Some(first) => tokio::select! {
                waited = wait => waited?,
                shortage = Box::pin(first.shortage(&self.client, run, &asked_for)) => return Err(shortage),
            },
        }
        if group.status == Status::Active {
            return Ok(());
        }
        // A cloud may give up on the launches before a shortage has lasted long enough to be believed.
        if first_nodes.is_some()
            && let Ok(fleet) = run.guard(self.client.cloud.fleet(group)).await
            && fleet.shortage.is_some()
        {
            return Err(Error::new(ErrorKind::Shortage, group.condition()));
        }
        Err(Error::refused(group.condition()))
    }

    /// Deletes a successor that did not come up. Pods may have landed on some of its nodes, so it is drained first.
    async fn discard(
        &self,
        context: &Context,
        inputs: &Inputs<C>,
        prepared: &Prepared<C>,
        group: &Group<C>,
    ) -> Result<()> {
        let (run, rules) = (self.client.writing(context), DrainRules::new(inputs.spec.drain.as_ref())?);
        rollout::remove_group(
            &self.client,
            &run,
            group,
            Some(&inputs.spec),
            &rules,
            Reason::FailedSuccessor,
            Vec::new(),
        )
        .await?;
        self.client.clean_up_or_warn(&run, &group.spec, &prepared.own_belongings).await;
        Ok(())
    }

    /// What the group will have is known only as far as the inputs and the cloud's defaults say.
    fn preview_create(&self, inputs: &Inputs<C>, prepared: Option<Prepared<C>>) -> State {
        let prepared = prepared.filter(|_| inputs.props.unknowns.is_empty()).map(|prepared| prepared.spec);
        let group = Group::new(String::new(), prepared.unwrap_or_else(|| inputs.spec.clone()));
        let outputs = self.shapes.outputs_for(&group, Some(&inputs.spec), &[&inputs.props], &Hidden::default());

        let is_left_to_cloud = |path: &Path| {
            let field = C::table().field(path);
            self.shapes.is_output_only(path)
                || field.is_some_and(|field| field.absent != Absent::Nothing && !field.write_only)
        };
        let open =
            self.shapes.outputs_of(C::KEY).filter(|path| path.get(&outputs.json).is_none() && is_left_to_cloud(path));
        let mut open = open.chain(VOLATILE.map(Path::from)).chain(["version".into()]).collect::<Vec<_>>();
        if !inputs.knows(&sizes::ALL) {
            open.extend(sizes::ALL.map(Path::from));
        }
        State { id: String::new(), outputs: outputs::preview(outputs, &inputs.props, open), inputs: None }
    }
}
