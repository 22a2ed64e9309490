//! Names for imported resources.

use std::collections::HashMap;

const NAME_LENGTH: usize = 60;

/// Names that stay distinct when Pulumi's generators make variables of them, in any style.
#[derive(Default)]
pub struct Names {
    /// For the letters and digits of each name given out, the last number that was tried after them.
    taken: HashMap<String, usize>,
}

impl Names {
    pub fn claim(&mut self, label: &str) -> String {
        let words = label.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("-");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert_str(0, "group-");
        }
        let stem = stem[..stem.len().min(NAME_LENGTH)].trim_end_matches('-');
        let key = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        let mut name = stem.to_owned();
        while self.taken.contains_key(&key(&name)) {
            let number = self.taken.entry(key(stem)).or_default();
            *number += 1;
            name = format!("{stem}-{number}");
        }
        self.taken.insert(key(&name), 1);
        name
    }
}
