//! What a refusal for lack of quota tells. The lifecycle looks for a size that fits by halving, and each try would
//! spend one of the pool's few PUTs.

use std::time::Duration;

use nodegroup_group::{Error, ErrorKind, Fresh};

/// Long enough for one such search.
const HOLDS_FOR: Duration = Duration::from_secs(1);

/// A refused growth of a pool.
#[derive(Clone)]
pub struct Refusal {
    at: Fresh,
    /// How many more machines there was quota for.
    room: u32,
    error: Error,
}

/// The number that follows one of these words.
fn number_after(message: &str, words: [&str; 2]) -> Option<u64> {
    words
        .into_iter()
        .find_map(|words| message.split_once(words)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}

impl Refusal {
    /// `None` unless the error says how many CPUs were asked for, and how many are left, in the region or the family.
    pub fn read(error: &Error, added: u32) -> Option<Self> {
        let asked = number_after(&error.message, ["requested quota ", "quota requested "])?;
        let left = number_after(&error.message, ["left regional vcpu quota ", "remaining "])?;
        let room = left.checked_mul(added.into())?.checked_div(asked)?.try_into().ok()?;
        (error.kind == ErrorKind::Shortage).then(|| Self { at: Fresh::now(), room, error: error.clone() })
    }

    /// The error that this growth would surely get too. A single machine is always worth asking for.
    pub fn foresee(&self, added: u32) -> Option<Error> {
        (added > self.room.max(1) && self.at > Fresh::within(HOLDS_FOR)).then(|| self.error.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_growth_that_cannot_fit_is_foreseen() {
        let messages = [
            "Insufficient regional vcpu quota left for location eastus. left regional vcpu quota 12, requested quota 40",
            "Insufficient vcpu quota requested 40, remaining 12 for family standardDSv5Family for region eastus",
        ];
        for message in messages {
            let refusal = Refusal::read(&Error::new(ErrorKind::Shortage, message), 10).unwrap();
            assert_eq!([1, 3, 4].map(|added| refusal.foresee(added).is_some()), [false, false, true]);
        }
        assert!(Refusal::read(&Error::new(ErrorKind::Shortage, "SubnetIsFull"), 10).is_none());
    }
}
