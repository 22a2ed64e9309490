//! Amounts of CPU, memory, GPUs and the like.

use std::collections::BTreeMap;

use serde::Deserialize;

pub const GPU: &str = "nvidia.com/gpu";

/// Amounts by resource name, in cores, bytes or pieces.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Resources(pub BTreeMap<String, f64>);

const SUFFIXES: [(&str, f64); 15] = [
    ("Ki", 1024.0),
    ("Mi", (1u64 << 20) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Ti", (1u64 << 40) as f64),
    ("Pi", (1u64 << 50) as f64),
    ("Ei", (1u64 << 60) as f64),
    ("n", 1e-9),
    ("u", 1e-6),
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
    ("E", 1e18),
];

/// Sums of thousandths are not exact in binary.
const ROUNDING: f64 = 1e-6;

/// The API server has validated the text.
fn quantity(text: &str) -> f64 {
    let scaled = SUFFIXES.iter().find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, *scale)));
    let (number, scale) = scaled.unwrap_or((text, 1.0));
    number.parse::<f64>().unwrap_or_default() * scale
}

impl From<BTreeMap<String, String>> for Resources {
    fn from(amounts: BTreeMap<String, String>) -> Self {
        Self(amounts.into_iter().map(|(name, text)| (name, quantity(&text))).collect())
    }
}

impl Resources {
    pub fn get(&self, name: &str) -> f64 {
        self.0.get(name).copied().unwrap_or_default()
    }

    /// Combines each of `other`'s amounts with ours.
    pub fn merge(&mut self, other: &Self, combine: fn(f64, f64) -> f64) {
        for (name, amount) in &other.0 {
            match self.0.get_mut(name) {
                Some(own) => *own = combine(*own, *amount),
                None => drop(self.0.insert(name.clone(), combine(0.0, *amount))),
            }
        }
    }

    /// A resource of which `needs` asks for more than there is.
    pub fn lacks<'a>(&self, needs: &'a Self) -> Option<&'a str> {
        needs
            .0
            .iter()
            .find(|(name, amount)| **amount > self.get(name).max(0.0) + ROUNDING)
            .map(|(name, _)| name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::quantity;

    #[test]
    fn quantities_are_read_in_every_notation() {
        let read = ["2", "250m", "1Gi", "1500M", "12e3", "0.5"].map(quantity);
        assert_eq!(read, [2.0, 0.25, 1_073_741_824.0, 1.5e9, 12_000.0, 0.5]);
    }
}
