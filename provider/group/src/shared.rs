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
