//! Create. Once the cloud has accepted the request, every way out returns the id.

use nodegroup_plugin::{Context, Failure, State, Value};

use super::{
    Inputs, Lifecycle, WRITE_LIMIT,
    draft::{Draft, name_taken},
    state::{self, Awaited, VOLATILE},
};
use crate::{
    Accepted, Cloud, Error, ErrorKind, Fresh, Group, Path, Result, Run, Spec, Status,
    model::{marker::Marker, sizes},
    plan::table::Absent,
};

/// How often a create is tried when it fails in a way that the cloud is known to get over.
const ATTEMPTS: u32 = 3;

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn create_group(&self, context: &Context, inputs: Value) -> Result<State, Failure> {
        let inputs = self.inputs(inputs)?;
        if !context.preview && (inputs.spec.name.is_none() || !inputs.props.unknowns.is_empty()) {
            return Err(
                Error::refused("the inputs have no name or an unknown value; they must go through Check").into()
            );
        }
        let run = self.run(context, WRITE_LIMIT);
        let Draft { mut spec, is_successor } = match self.draft(&run, &inputs).await? {
            Some(draft) if !context.preview => draft,
            draft => return Ok(self.preview_create(&inputs, draft)),
        };
        let waits = is_successor || spec.wait_for_ready != Some(false);
        let doing = format!("creating {}", spec.name());

        let mut attempt = 1;
        loop {
            Marker::new(&context.urn).write(&mut spec);
            let Accepted { id, operation } = self.request(&run, &spec).await.map_err(|error| error.during(&doing))?;
            self.memory.note(&context.urn, |notes| notes.current_id = Some(id.clone()));
            let mut group = Group::new(id, spec.clone());
            let mut outcome = Ok(());
            if waits {
                outcome = self.come_up(&run, &mut group, operation, &inputs.spec, &doing).await;
            }
            if !waits || outcome.is_err() {
                self.last_look(&mut group, &inputs.spec).await;
            }
            self.memory.note_write();
            let Err(mut error) = outcome else {
                let prospect = Group { status: Status::Active, ..group.clone() }.prospect();
                self.cluster(&spec).welcome(C::nodes(&group), group.size > 0, prospect);
                return Ok(self.state(&group, &inputs, &state::newborn()));
            };

            if group.worth_retrying && attempt < ATTEMPTS {
                attempt += 1;
                context.warn(format!("{error}. That usually passes, so the group is deleted and created again (attempt {attempt} of {ATTEMPTS})"));
                match self.remove(&run, &group, Some(&inputs.spec)).await {
                    Ok(()) => continue,
                    Err(cause) => error = cause,
                }
            }
            let next = group.status.outlook("waits for it again");
            let error = Error::new(error.kind, format!("{doing}: {error}. The group is in the stack, and {next}"));
            let outputs = self.outputs(&group, Some(&inputs.spec), &[&inputs.props, &state::newborn()]);
            return Err(state::partial(error, &group.id, outputs, Awaited::Ready));
        }
    }

    async fn come_up(
        &self,
        run: &Run<'_>,
        group: &mut Group<C>,
        operation: Option<String>,
        declared: &Spec<C>,
        doing: &str,
    ) -> Result<()> {
        self.follow(run, &group.id, operation, doing).await?;
        self.settle(run, group, declared).await?;
        match group.status {
            Status::Active => Ok(()),
            _ => Err(Error::refused(group.condition())),
        }
    }

    /// Asks for the group. When an answer is lost, the marker, which is new in each attempt, tells whether it was made.
    async fn request(&self, run: &Run<'_>, spec: &Spec<C>) -> Result<Accepted> {
        run.context.put_on_record(format!("asking {} for the group {}", C::TITLE, spec.name())).await;
        let (mut backoff, mut may_exist, mut was_unanswered) = (run.backoff(), false, false);
        let error = loop {
            let mut error = match run.persist(|| self.cloud.create(run, spec)).await {
                Ok(accepted) => return Ok(accepted),
                Err(error) => error,
            };
            was_unanswered |= error.kind == ErrorKind::Unanswered;
            may_exist |= matches!(error.kind, ErrorKind::Unanswered | ErrorKind::NameTaken);
            match self.cloud.list(spec, spec.name.as_deref(), Fresh::now()).await.map(|mut groups| groups.pop()) {
                Ok(Some(group)) if Marker::of(&group.spec) == Marker::of(spec) => {
                    return Ok(Accepted { id: group.id, operation: None });
                }
                Ok(Some(group)) => (error, may_exist) = (name_taken(run.context, &group), false),
                // A listing may lag behind a create whose answer was lost.
                Ok(None) if was_unanswered && error.kind == ErrorKind::NameTaken => error.kind = ErrorKind::Unanswered,
                Ok(None) => may_exist = was_unanswered && error.kind != ErrorKind::Refused,
                Err(_) if may_exist => error.kind = ErrorKind::Unanswered,
                Err(_) => {}
            }
            if let Err(error) = backoff.after_write(error).await {
                break error;
            }
        };
        if may_exist {
            let beside = C::belongings(spec).map_or(String::new(), |what| format!("; if not, remove {what}"));
            let advice =
                format!("The request may have arrived: if the group appears, bring it in with `pulumi import`{beside}");
            return Err(Error::new(error.kind, format!("{error}. {advice}")));
        }
        if let Err(cause) = self.cloud.clean_up(run, spec).await {
            run.context.warn(format!("{} is left behind: {cause}", C::belongings(spec).unwrap_or_default()));
        }
        Err(error)
    }

    /// What the group will have is known only as far as the inputs and the draft say.
    fn preview_create(&self, inputs: &Inputs<C>, draft: Option<Draft<C>>) -> State {
        let drafted = draft.filter(|_| inputs.props.unknowns.is_empty()).map(|draft| draft.spec);
        let group = Group::new(String::new(), drafted.unwrap_or_else(|| inputs.spec.clone()));
        let outputs = self.outputs(&group, Some(&inputs.spec), &[&inputs.props]);

        let is_left_to_cloud = |path: &Path| {
            let is_inferred = |absent: &Absent| *absent != Absent::Nothing;
            let field = C::table().field(path);
            self.shapes.is_output_only(path)
                || field.is_some_and(|field| is_inferred(&field.absent) && !field.write_only)
        };
        let open =
            self.shapes.outputs_of(C::KEY).filter(|path| path.get(&outputs.json).is_none() && is_left_to_cloud(path));
        let mut open = open.chain(VOLATILE.map(Path::from)).chain(["version".into()]).collect::<Vec<_>>();
        if !inputs.knows(&sizes::ALL) {
            open.extend(sizes::ALL.map(Path::from));
        }
        State { id: String::new(), outputs: state::preview(outputs, &inputs.props, open), inputs: None }
    }
}
