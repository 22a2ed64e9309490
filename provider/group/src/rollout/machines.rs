//! Adds machines to a group as far as the cloud gives them, and removes chosen ones.

use std::time::Duration;

use super::{scaling, surge::Due};
use crate::{Cloud, Error, ErrorKind, Fleet, Grace, Group, Result, Run, client::Client};

/// How long a shortage must last to be believed, since a cloud launches many machines in several goes.
const SHORTAGE_SETTLES: Duration = Duration::from_secs(2);

pub(super) async fn fleet<C: Cloud>(client: &Client<C>, run: &Run<'_>, group: &Group<C>) -> Result<Fleet> {
    let listing = |error: Error| error.during(format!("listing the machines of {}", group.spec.name()));
    run.ask(|| client.cloud.fleet(group)).await.map_err(listing)
}

/// Refuses unless the group's machines may be listed and removed. Telling the latter takes a request that looks like a
/// write, which a preview never sends.
pub(super) async fn check_access<C: Cloud>(client: &Client<C>, run: &Run<'_>, group: &Group<C>) -> Result<Fleet> {
    if !run.context.preview {
        run.ask(|| client.cloud.check_machine_access(group)).await?;
    }
    fleet(client, run, group).await
}

/// Repeats a write about machines through throttling and lost answers.
async fn persistently<T, F: Future<Output = Result<T>>>(run: &Run<'_>, write: impl Fn() -> F) -> Result<T> {
    let mut backoff = run.backoff();
    loop {
        match Box::pin(write()).await {
            Ok(answer) => return Ok(answer),
            Err(error) => backoff.after_write(error).await?,
        }
    }
}

/// Waits until a group has `nodes` machines, or else returns the shortage that has lasted for `patience`.
pub async fn await_launches<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &Group<C>,
    nodes: u32,
    patience: Duration,
) -> Result<Option<String>> {
    let (mut poll, mut short, mut launched) = (run.poll(), Grace::new(patience.max(SHORTAGE_SETTLES)), 0);
    loop {
        let fleet = poll.look(|_| client.cloud.fleet(group)).await?;
        if fleet.size() >= nodes {
            return Ok(None);
        }
        let is_stuck = fleet.is_short() && fleet.shortage.is_some() && fleet.size() == launched;
        launched = fleet.size();
        if short.is_over(is_stuck) {
            return Ok(fleet.shortage);
        }
    }
}

/// Lowers a group's size to the machines that it has. The rest would otherwise arrive later, beyond the surge.
async fn cancel_launches<C: Cloud>(client: &Client<C>, run: &Run<'_>, group: &mut Group<C>) -> Result<()> {
    let cancelled = &*group;
    persistently(run, || client.cloud.cancel_launches(cancelled)).await?;
    client.run_context.note_write();
    let spec = group.spec.clone();
    client.settle(run, group, &spec).await
}

/// Why a successor got fewer machines than were asked for.
pub(super) struct Shortage {
    pub reason: String,
    /// Whether the cloud refused the request whole, so that finding a size which it takes cost several.
    pub is_refusal: bool,
}

/// Brings a successor to `nodes` machines. If the cloud gives fewer, it keeps those, and the shortage is returned.
pub(super) async fn grow<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    due: Due,
    nodes: u32,
) -> Result<Option<Shortage>> {
    let (had, step) = (fleet(client, run, group).await?.size(), C::spread(&group.spec).zones);
    let (mut asked, mut shortage) = (nodes, None);
    while asked > had {
        match ask_for(client, run, group, due, asked).await {
            // A cloud that refuses the whole request may take a smaller one.
            Err(error) if error.kind == ErrorKind::Shortage => {
                let half = had + (asked - had) / 2;
                (asked, shortage) = (half - half % step, Some(Shortage { reason: error.message, is_refusal: true }));
            }
            other => return Ok(other?.map(|reason| Shortage { reason, is_refusal: false }).or(shortage)),
        }
    }
    Ok(shortage)
}

async fn ask_for<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    due: Due,
    nodes: u32,
) -> Result<Option<String>> {
    let watched = group.clone();
    if persistently(run, || client.cloud.add_machines(&watched, nodes)).await? {
        client.run_context.note_write();
        client.settle(run, group, &watched.spec).await?;
    }
    let watch = || await_launches(client, run, &watched, nodes, Duration::ZERO);
    // The cloud's own operation can take half an hour to admit a shortage, so it is not waited for once one shows.
    let outcome = {
        let mut resize = Box::pin(scaling::raise_towards(client, run, group, due, nodes));
        tokio::select! {
            resized = &mut resize => resized.map(|()| None),
            seen = watch() => match seen? {
                None => resize.await.map(|()| None),
                shortage => Ok(shortage),
            },
        }
    };
    let shortage = match outcome {
        Ok(None) => watch().await?,
        Ok(shortage) => shortage,
        Err(error) if error.kind == ErrorKind::Refused => Some(fleet(client, run, group).await?.shortage.ok_or(error)?),
        Err(error) => return Err(error),
    };
    if shortage.is_some() {
        cancel_launches(client, run, group).await?;
    }
    Ok(shortage)
}

/// Removes machines whose nodes have been drained, and waits until they are gone. The group must be frozen.
pub(super) async fn remove<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    machines: &[String],
) -> Result<()> {
    let before = fleet(client, run, group).await?;
    let left = before.launched.iter().filter(|machine| !machines.contains(machine)).count() as u32;
    scaling::lower_minimum(client, run, group, left).await?;
    if before.is_short() {
        cancel_launches(client, run, group).await?;
    }
    // The last moment at which an interrupt keeps the machines.
    run.pause(Duration::ZERO).await?;
    let removing = &*group;
    persistently(run, || client.cloud.remove_machines(removing, machines)).await?;
    client.run_context.note_write();
    await_terminations(client, run, group, machines).await?;
    let spec = group.spec.clone();
    client.settle(run, group, &spec).await?;
    scaling::freeze_again(client, run, group, left).await
}

/// Waits until none of the group's machines is on its way out, and none of `removed` exists.
pub(super) async fn await_terminations<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &Group<C>,
    removed: &[String],
) -> Result<Fleet> {
    let (mut poll, mut now) = (run.poll(), fleet(client, run, group).await?);
    while !now.terminating.is_empty() || now.launched.iter().any(|machine| removed.contains(machine)) {
        now = poll.look(|_| client.cloud.fleet(group)).await?;
    }
    Ok(now)
}
