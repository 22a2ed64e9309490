//! The changes that replace a group although its cloud could make them in place, since that would not keep the pods.

use nodegroup_plugin::Context;

use super::{Handler, diff::Compared};
use crate::{
    Change, Cloud, Group, Result, UpgradeStrategy,
    model::{drain::DrainRules, sizes},
    update::{strategy, table::Effect},
};

fn replace<K>(change: &mut Change<K>, reason: &str) {
    (change.effect, change.reason) = (Effect::Replace, Some(reason.into()));
}

impl<C: Cloud> Handler<C> {
    pub(super) fn replace_instead_of_rolling(&self, context: &Context, compared: &mut Compared<C>) -> Result<()> {
        let has_fixed_name = self.run_context().notes(&context.urn).has_fixed_name();
        // Where the cloud has given a reason of its own, another strategy would not keep the group.
        let is_forced = compared.changes.replacing().iter().any(|change| change.reason.is_some());
        let removing = C::input_that_removes_nodes(&compared.news.spec, &compared.observed);
        let takes_nodes = |change: &Change<C::Call>| {
            matches!(change.effect, Effect::Roll(_)) || removing.as_ref() == Some(&change.path)
        };
        if compared.changes.iter().any(takes_nodes)
            && !is_forced
            && strategy::of(&compared.news.spec, compared.hidden.upgrade_strategy, has_fixed_name)?
                == UpgradeStrategy::Replace
        {
            let changes = compared.changes.0.iter_mut().filter(|change| takes_nodes(change));
            changes.for_each(|change| replace(change, strategy::REASON));
        }
        Ok(())
    }

    /// Where a cloud cannot remove chosen machines, a smaller successor is the one way to shrink with a drain. Only
    /// Kubernetes tells whether the new size is smaller. If that is out of reach, the update says so.
    pub(super) async fn replace_instead_of_shrinking(
        &self,
        context: &Context,
        id: &str,
        compared: &mut Compared<C>,
    ) -> Result<()> {
        let Compared { news, observed, changes, .. } = compared;
        let is_sent = |change: &&mut Change<C::Call>| change.certain && change.effect.call().is_some();
        let is_resize = changes.0.iter_mut().filter(is_sent).any(|change| change.is(sizes::DESIRED));
        let sizes = news.spec.sizes();
        let (path, size) = if is_resize { (sizes::DESIRED, sizes.size) } else { (sizes::BOUNDS[1], sizes.max) };
        let Some(change) = changes.0.iter_mut().filter(is_sent).find(|change| change.is(path)) else { return Ok(()) };
        let rules = DrainRules::new(news.spec.drain.as_ref())?;
        if C::REMOVES_MACHINES || !rules.evicts || rules.force || !news.knows(&["drain"]) {
            return Ok(());
        }
        let session = self.client.connect(&self.client.reading(context), observed, &rules).await;
        let selector = C::nodes(&Group::new(id.into(), observed.clone()));
        if session.is_ok_and(|session| session.count_nodes(&selector) > size) {
            let reason = format!("{} cannot remove chosen machines; drain.mode CLOUD lets it choose", C::TITLE);
            replace(change, &reason);
            compared.shrinks_to = Some(size);
        }
        Ok(())
    }
}
