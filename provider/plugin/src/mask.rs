//! Keeps secret inputs and credentials out of messages, which may quote a server that repeats what it was sent.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use parking_lot::Mutex;

const MASKED: &str = "[secret]";
/// Anything shorter would be masked inside unrelated words and numbers.
const SHORTEST_SECRET: usize = 4;
const SHORTEST_CREDENTIAL: usize = 8;
/// A credential is known by its start, since a message may have been cut short in the middle of one.
const CREDENTIAL_START: usize = 24;

/// Credentials come from the environment and from servers, so they belong to the process and not to a call.
static CREDENTIAL_STARTS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Keeps a key or a token out of every later message of this process.
pub fn conceal(credential: &str) {
    let credential = credential.trim();
    if credential.len() >= SHORTEST_CREDENTIAL {
        let start = &credential[..credential.floor_char_boundary(CREDENTIAL_START)];
        // As it is, as a form spells it, and as some write it in JSON.
        let in_form = start.replace('/', "%2F").replace('+', "%2B").replace('=', "%3D");
        let spellings = [start.into(), in_form, start.replace('/', "\\/")];
        CREDENTIAL_STARTS.lock().extend(spellings);
    }
}

/// The message without whatever was given to [`conceal`].
pub fn without_credentials(message: String) -> String {
    let is_inside = |c: char| !c.is_whitespace() && !"\"'`<>()&,;".contains(c);
    CREDENTIAL_STARTS.lock().iter().fold(message, |message, start| {
        let parts = message.split(start.as_str()).enumerate();
        let kept = parts.map(|(index, part)| if index == 0 { part } else { part.trim_start_matches(is_inside) });
        kept.collect::<Vec<_>>().join(MASKED)
    })
}

/// The secret texts of a request, to keep out of whatever is said about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mask(Arc<Secrets>);

#[derive(Debug, Default)]
struct Secrets {
    texts: Vec<String>,
    /// Built for the first message, which most calls never send. `None` if the texts are too large for one.
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Mask {
    pub fn new(mut texts: Vec<String>) -> Self {
        texts.retain(|text| text.len() >= SHORTEST_SECRET);
        Self(Arc::new(Secrets { texts, finder: OnceLock::new() }))
    }

    /// Takes one pass, however many secrets there are.
    pub fn apply(&self, message: String) -> String {
        let Secrets { texts, finder } = self.0.as_ref();
        if texts.is_empty() {
            return without_credentials(message);
        }
        let build = || {
            let spellings = texts.iter().flat_map(|text| [text.clone(), text.escape_debug().to_string()]);
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
            builder.build(spellings.collect::<BTreeSet<_>>()).ok()
        };
        let Some(finder) = finder.get_or_init(build) else { return MASKED.into() };
        let mut masked = String::new();
        finder.replace_all_with(&message, &mut masked, |_, _, masked| {
            masked.push_str(MASKED);
            true
        });
        without_credentials(masked)
    }
}
