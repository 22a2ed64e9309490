//! Names: which ones a cloud takes, and how one is generated.

use nodegroup_plugin::Autonaming;

use crate::{Faults, Portable};

/// The names that a cloud takes. All end in a letter or digit, since a name becomes a label value.
#[derive(Clone, Copy)]
pub struct Naming {
    /// The most characters.
    pub longest: usize,
    /// The characters allowed, among them lower-case letters and digits.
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

    fn separator(&self) -> &'static str {
        if (self.allows)('-') { "-" } else { "" }
    }

    fn make_legal(&self, text: &str, longest: usize) -> String {
        let legal = |c: char| [c, c.to_ascii_lowercase(), '-'].into_iter().find(|c| (self.allows)(*c));
        let text = text.chars().filter_map(legal).collect::<String>();
        let text = text.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let start =
            if text.starts_with(|c| self.may_start(c)) { String::new() } else { format!("ng{}", self.separator()) };
        let mut name = start + text;
        name.truncate(longest);
        name.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).into()
    }

    /// The length of a suffix, and the base of its digits. A short name has few, so they are taken from all letters.
    fn suffix_form(&self) -> (usize, u32) {
        match self.longest {
            ..=8 => (4, 36),
            9..=15 => (5, 36),
            _ => (7, 16),
        }
    }

    fn longest_stem(&self) -> usize {
        self.longest - self.suffix_form().0 - self.separator().len()
    }

    fn with_suffix(&self, stem: &str, seed: &[u8]) -> String {
        let random = seed.first_chunk().map_or_else(|| fastrand::u32(..), |bytes| u32::from_be_bytes(*bytes)) >> 4;
        let (length, base) = self.suffix_form();
        let digit = |place: u32| char::from_digit(random / base.pow(place) % base, base);
        let separator = if stem.ends_with(['-', '_']) { "" } else { self.separator() };
        format!("{stem}{separator}{}", (0..length as u32).rev().filter_map(digit).collect::<String>())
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
            && !self.accepts(&self.with_suffix(prefix, &[0; 4]))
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
            (Some(prefix), _) => Ok(self.with_suffix(prefix, seed)),
            (None, Autonaming::Provider) => {
                Ok(self.with_suffix(&self.make_legal(resource_name, self.longest_stem()), seed))
            }
            (None, Autonaming::Propose(name)) if self.make_legal(name, usize::MAX).len() <= self.longest => {
                Ok(self.make_legal(name, self.longest))
            }
            // Cutting a proposal short could cut off its random part.
            (None, Autonaming::Propose(name)) => {
                Ok(self.with_suffix(&self.make_legal(name, self.longest_stem()), seed))
            }
            (None, Autonaming::Enforce(name)) if self.accepts(name) => Ok(name.clone()),
            (None, Autonaming::Enforce(name)) => {
                Err(format!("pulumi:autonaming enforces {name:?}, but a name {}", self.rule(self.longest)))
            }
            (None, Autonaming::Disable) => Err("is required, because pulumi:autonaming is disabled".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naming(longest: usize, allows: fn(char) -> bool) -> Naming {
        Naming { longest, allows, digit_first: false, alphabet: "" }
    }

    fn is_plain(c: char) -> bool {
        c.is_ascii_lowercase() || c.is_ascii_digit()
    }

    #[test]
    fn the_suffix_makes_way_in_a_short_name() {
        let name =
            |naming: Naming| naming.generate("Workers.eu", None, &Autonaming::Provider, &[0x12, 0x34, 0x56, 0x78]);
        assert_eq!(name(naming(40, |c| is_plain(c) || c == '-')).unwrap(), "workers-eu-1234567");
        assert_eq!(name(naming(12, is_plain)).unwrap(), "workersbd4yv");
        assert_eq!(name(naming(6, is_plain)).unwrap(), "wod4yv");
    }

    #[test]
    fn any_text_gives_a_name_that_is_accepted() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for naming in [naming(40, |c| is_plain(c) || c == '-'), naming(12, is_plain), naming(6, is_plain)] {
            for _ in 0..1000 {
                let text =
                    (0..rng.usize(..50)).filter_map(|_| rng.choice(['a', 'Z', '7', '-', '_', 'é'])).collect::<String>();
                for autonaming in [Autonaming::Provider, Autonaming::Propose(text.clone())] {
                    let name = naming.generate(&text, None, &autonaming, &rng.u32(..).to_be_bytes()).unwrap();
                    assert!(naming.accepts(&name), "{text:?} gives {name:?}");
                }
            }
        }
    }
}
