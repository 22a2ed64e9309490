//! Names: which ones a cloud takes, and how one is generated.

use nodegroup_plugin::Autonaming;

use crate::{Faults, Portable};

const SUFFIX_LENGTH: usize = 7;

/// The names that a cloud takes. All end in a letter or digit, since a name becomes a label value.
#[derive(Clone, Copy)]
pub struct Naming {
    /// The most characters.
    pub longest: usize,
    /// The characters allowed, among them lower-case letters, digits and the hyphen.
    pub allows: fn(char) -> bool,
    /// Whether a digit may come first.
    pub digit_first: bool,
    /// The characters allowed, in words.
    pub alphabet: &'static str,
}

impl Naming {
    fn may_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || self.digit_first && c.is_ascii_digit()
    }

    fn accepts(&self, name: &str) -> bool {
        name.len() <= self.longest
            && name.chars().all(self.allows)
            && name.starts_with(|c| self.may_start(c))
            && name.ends_with(|c: char| c.is_ascii_alphanumeric())
    }

    fn rule(&self, longest: usize) -> String {
        let first = if self.digit_first { "a letter or digit" } else { "a letter" };
        format!("must be at most {longest} characters ({}) and start with {first}", self.alphabet)
    }

    fn make_legal(&self, text: &str, longest: usize) -> String {
        let legal = |c: char| [c, c.to_ascii_lowercase()].into_iter().find(|c| (self.allows)(*c)).unwrap_or('-');
        let text = text.chars().map(legal).collect::<String>();
        let text = text.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let mut name = if text.starts_with(|c| self.may_start(c)) { text.to_owned() } else { format!("ng-{text}") };
        name.truncate(longest);
        name.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).into()
    }

    fn longest_stem(&self) -> usize {
        self.longest - SUFFIX_LENGTH - 1
    }

    pub(crate) fn check(&self, inputs: &Portable, faults: &mut Faults) {
        if let Some(name) = &inputs.name
            && !self.accepts(name)
        {
            faults.refuse("name", format!("{name:?} {}, ending in a letter or digit", self.rule(self.longest)));
        }
        if let Some((name, prefix)) = inputs.name.as_ref().zip(inputs.name_prefix.as_ref())
            && !name.starts_with(prefix)
            && faults.knows("name")
        {
            faults.refuse("namePrefix", "has no effect beside name; keep one");
        }
        if let Some(prefix) = &inputs.name_prefix
            && !self.accepts(&with_suffix(prefix, &[0; 4]))
        {
            faults.refuse("namePrefix", format!("{prefix:?} {}", self.rule(self.longest_stem())));
        }
    }

    /// The name of a new group whose program gives none.
    pub(crate) fn generate(
        &self,
        resource_name: &str,
        prefix: Option<&str>,
        autonaming: &Autonaming,
        seed: &[u8],
    ) -> Result<String, String> {
        match (prefix, autonaming) {
            (Some(prefix), _) => Ok(with_suffix(prefix, seed)),
            (None, Autonaming::Provider) => Ok(with_suffix(&self.make_legal(resource_name, self.longest_stem()), seed)),
            (None, Autonaming::Propose(name)) if name.len() <= self.longest => Ok(self.make_legal(name, self.longest)),
            // Cutting a proposal short could cut off its random part.
            (None, Autonaming::Propose(name)) => Ok(with_suffix(&self.make_legal(name, self.longest_stem()), seed)),
            (None, Autonaming::Enforce(name)) if self.accepts(name) => Ok(name.clone()),
            (None, Autonaming::Enforce(name)) => {
                Err(format!("pulumi:autonaming enforces {name:?}, but a name {}", self.rule(self.longest)))
            }
            (None, Autonaming::Disable) => Err("is required, because pulumi:autonaming is disabled".into()),
        }
    }
}

fn with_suffix(stem: &str, seed: &[u8]) -> String {
    let random = seed.first_chunk().map_or_else(|| fastrand::u32(..), |bytes| u32::from_be_bytes(*bytes));
    let separator = if stem.ends_with(['-', '_']) { "" } else { "-" };
    format!("{stem}{separator}{:0SUFFIX_LENGTH$x}", random >> 4)
}
