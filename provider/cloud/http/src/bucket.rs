//! Keeps requests within a limit that a cloud documents as a token bucket.

use std::time::Duration;

use nodegroup_group::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use tokio::time::Instant;

/// A burst of requests, and then one for each interval.
#[derive(Debug)]
pub struct Bucket {
    burst: u32,
    interval: Duration,
    /// When it will have all its tokens again.
    full_at: Mutex<Instant>,
}

impl Bucket {
    /// A full bucket.
    pub fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, full_at: Mutex::new(Instant::now()) }
    }

    /// Takes a token, or else says how long it is until the next.
    fn take_at(&self, now: Instant) -> Result<(), Duration> {
        let mut full_at = self.full_at.lock();
        let later = (*full_at).max(now) + self.interval;
        let wait = (later - now).saturating_sub(self.interval * self.burst);
        if !wait.is_zero() {
            return Err(wait);
        }
        *full_at = later;
        Ok(())
    }

    /// Waits for a token. For reads, which an interrupt may cut short.
    pub async fn take(&self) {
        while let Err(wait) = self.take_at(Instant::now()) {
            tokio::time::sleep(wait).await;
        }
    }

    /// Takes a token, or fails as throttled. For writes: the lifecycle waits, and plans them again. `limit` names the limit.
    pub fn try_take(&self, limit: &str) -> Result<()> {
        self.take_at(Instant::now())
            .map_err(|wait| Error::new(ErrorKind::Throttled, format!("keeping to {limit}")).retry_after(Some(wait)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_burst_is_followed_by_one_for_each_interval_and_idleness_saves_no_more() {
        let bucket = Bucket::new(3, SECOND);
        let start = Instant::now();
        let taken_at = |seconds: u32| (0..10).filter(|_| bucket.take_at(start + SECOND * seconds).is_ok()).count();
        assert_eq!([0, 1, 3, 100].map(taken_at), [3, 1, 2, 3]);
        assert_eq!(bucket.take_at(start + SECOND * 100 + SECOND / 4), Err(SECOND * 3 / 4));
    }
}
