//! The token buckets with which AKS throttles its callers.

use std::collections::BTreeMap;

use super::{
    error::{Error, Result},
    route::{Action, Route},
};
use crate::engine::now;

struct Bucket {
    tokens: f64,
    counted_at: f64,
}

#[derive(Default)]
pub struct RateLimits {
    /// By the kind of call and its scope.
    buckets: BTreeMap<(&'static str, String), Bucket>,
}

impl RateLimits {
    /// Takes a token for a call, or says how long until there is one.
    pub fn admit(&mut self, route: &Route) -> Result<()> {
        let subscription = route.subscription.clone();
        let cluster = format!("{subscription}/{}/{}", route.resource_group, route.cluster);
        let (kind, scope, burst, per_second) = match route.action {
            Action::PutAgentPool => ("put pool", format!("{cluster}/{}", route.pool), 20.0, 1.0 / 60.0),
            Action::GetManagedCluster => ("get cluster", cluster, 60.0, 1.0),
            Action::GetOperationStatus => ("get operation", subscription, 200.0, 2.0),
            // These are not AKS's to answer.
            Action::ListPermissions | Action::ListVmSizes => return Ok(()),
            _ => ("all else", subscription, 60.0, 1.0),
        };
        let now = now();
        let full = Bucket { tokens: burst, counted_at: now };
        let bucket = self.buckets.entry((kind, scope.to_lowercase())).or_insert(full);
        bucket.tokens = burst.min(bucket.tokens + (now - bucket.counted_at) * per_second);
        bucket.counted_at = now;
        if bucket.tokens < 1.0 {
            return Err(Error::throttled(((1.0 - bucket.tokens) / per_second).ceil() as u32));
        }
        bucket.tokens -= 1.0;
        Ok(())
    }
}
