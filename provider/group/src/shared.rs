//! One request for many askers: groups that wait on the same cluster share its answers.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use tokio::{sync::Mutex, time::Instant};

use crate::Result;

/// How recent an answer must be. A later one is a stricter one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fresh(pub(crate) Option<Instant>);

impl Fresh {
    /// Any answer of this run will do.
    pub const ANY: Self = Self(None);

    /// Only an answer to a request sent from now on will do.
    pub fn now() -> Self {
        Self(Some(Instant::now()))
    }

    /// Fresh enough for what other resources of the same run seldom change, such as a cluster.
    pub fn lately() -> Self {
        Self::within(Duration::from_secs(60))
    }

    /// Reads `lately`, and again if that answer `is_outdated`: this same run may have changed the thing since.
    pub async fn unless<T, F: Future<Output = Result<Arc<T>>>>(
        is_outdated: impl Fn(&T) -> bool,
        read: impl Fn(Self) -> F,
    ) -> Result<Arc<T>> {
        let found = read(Self::lately()).await?;
        if is_outdated(&found) { read(Self::now()).await } else { Ok(found) }
    }

    /// An answer up to `age` old will do.
    pub fn within(age: Duration) -> Self {
        Self(Instant::now().checked_sub(age))
    }
}

struct Answer<V> {
    asked: Fresh,
    arrived: Instant,
    result: Result<Arc<V>>,
}

type Slot<V> = Arc<Mutex<Option<Answer<V>>>>;

/// The latest answer for each key.
pub struct Shared<K, V>(Mutex<HashMap<K, Slot<V>>>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Shared<K, V> {
    /// Drops the answer for `key`, which has stopped being true.
    pub async fn forget(&self, key: &K) {
        self.0.lock().await.remove(key);
    }

    /// The answer for `key`. `fetch` runs only if no other caller has, or is getting, one that is fresh enough.
    pub async fn get(&self, key: K, fresh: Fresh, fetch: impl Future<Output = Result<V>>) -> Result<Arc<V>> {
        let came = Instant::now();
        let slot = self.0.lock().await.entry(key).or_default().clone();
        let mut slot = slot.lock().await;
        // An error goes to those who waited for it, and to nobody later.
        if let Some(answer) = slot.as_ref()
            && answer.asked >= fresh
            && (answer.result.is_ok() || answer.arrived > came)
        {
            return answer.result.clone();
        }
        let asked = Fresh::now();
        let result = fetch.await.map(Arc::new);
        *slot = Some(Answer { asked, arrived: Instant::now(), result: result.clone() });
        result
    }
}
