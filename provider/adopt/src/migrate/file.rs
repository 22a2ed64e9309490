//! Reads a file as a state, or says what it is instead. No message quotes the file, which holds secrets.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::{pulumi, state::State, terraform};

const LIMIT_MIB: usize = 256;
const ADVICE: &str = "Pass what `pulumi stack export` or `terraform state pull` prints";

/// An error continues a sentence that starts with the file's name.
pub fn read(path: &Path) -> Result<State, String> {
    let text = decode(path).map_err(|error| format!("cannot be read: {error}"))?;
    if text.len() > LIMIT_MIB << 20 {
        return Err(format!("is larger than {LIMIT_MIB} MiB. `discover` finds a cluster's groups without a state"));
    }
    let document = serde_json::from_slice(&text).map_err(|error| why_not_json(&text, &error))?;
    drop(text);
    recognize(document)
}

fn decode(path: &Path) -> io::Result<Vec<u8>> {
    let bytes: Box<dyn Read> =
        if path.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut text = Vec::new();
    DecodeReaderBytesBuilder::new().build(bytes).take((LIMIT_MIB << 20) as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}

fn why_not_json(text: &[u8], error: &serde_json::Error) -> String {
    let cause = match text.trim_ascii() {
        [] => "is empty".into(),
        [b'P', b'K', 3, 4, ..] => "is a zip archive, such as a saved plan".into(),
        [0x1f, 0x8b, ..] => return "is compressed. Unpack it with gunzip".into(),
        [b'{', 0, ..] | [0, b'{', ..] => return "is UTF-16 without a byte order mark. Save it as UTF-8".into(),
        [b'{' | b'[', ..] if error.to_string().starts_with("recursion limit") => {
            format!("is nested too deeply at line {}", error.line())
        }
        [b'{', ..] if error.is_eof() => format!("is cut short at line {}", error.line()),
        [b'{' | b'[', ..] => format!("is not valid JSON: {error}"),
        _ => "is not JSON: it may be YAML, source code, or have a log line in front".into(),
    };
    format!("{cause}. {ADVICE}")
}

fn recognize(document: Value) -> Result<State, String> {
    let has = |pointer| document.pointer(pointer).is_some();
    let version = document["version"].as_u64();
    let cause = if has("/deployment") || has("/checkpoint") {
        return pulumi::read(document);
    } else if has("/encrypted_data") {
        return Err("is an encrypted state. Pass what `tofu state pull` prints, which is decrypted".into());
    } else if has("/planned_values") || has("/resource_changes") || has("/steps") || has("/resourcePlans") {
        "is a plan, not a state"
    } else if has("/backend") {
        "only says where the state is kept"
    } else if has("/format_version") {
        return terraform::read_shown(document);
    } else if let Some(version) = version.filter(|_| has("/resources") || has("/modules") || has("/lineage")) {
        return match version {
            4 => terraform::read(document),
            ..4 => Err(format!("is a version {version} state. Apply once with Terraform 0.12 or later to upgrade it")),
            _ => Err(format!("is a version {version} state, and only version 4 is known")),
        };
    } else if has("/resources/0/type") && has("/resources/0/id") {
        "is an import file, not a state"
    } else {
        "is JSON, but not a state"
    };
    Err(format!("{cause}. {ADVICE}"))
}
