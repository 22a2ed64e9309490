//! Reads a file as a state, or says what it is instead. No message quotes the file, which holds secrets.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    json::{self, Node},
    kinds::Vendor,
    pulumi,
    sift::sift,
    state::{State, Tool, Visit},
    terraform,
};

const LIMIT_MIB: usize = 256;
const ADVICE: &str = "Pass what `pulumi stack export` or `terraform state pull` prints";

/// Where a state's resources are.
pub enum Document<'a> {
    Pulumi { entries: Node<'a> },
    Terraform { blocks: Node<'a> },
    TerraformShown { root_module: Node<'a> },
}

impl<'a> Document<'a> {
    /// Visits every resource, always in the same order.
    pub fn read(&self, visit: Visit<'_, 'a>) -> Result<Tool, String> {
        match *self {
            Self::Pulumi { entries } => pulumi::read(entries, visit),
            Self::Terraform { blocks } => terraform::read(blocks, visit),
            Self::TerraformShown { root_module } => terraform::read_shown(root_module, visit),
        }
    }
}

/// An error continues a sentence that starts with the file's name.
pub fn read(path: &Path, vendors: &'static [Vendor]) -> Result<State, String> {
    let text = decode(path).map_err(|error| format!("cannot be read: {error}"))?;
    if text.len() > LIMIT_MIB << 20 {
        return Err(format!("is larger than {LIMIT_MIB} MiB. `discover` finds a cluster's groups without a state"));
    }
    json::check(&text).map_err(|error| why_not_json(&text, &error))?;
    let text = String::from_utf8(text).map_err(|_| format!("is not UTF-8. {ADVICE}"))?;
    sift(&recognize(Node::root(&text))?, vendors)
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

fn recognize(root: Node<'_>) -> Result<Document<'_>, String> {
    const MARKS: [&str; 9] = [
        "encrypted_data",
        "planned_values",
        "resource_changes",
        "steps",
        "resourcePlans",
        "backend",
        "format_version",
        "modules",
        "lineage",
    ];
    let marks = root.pick(MARKS);
    let has = |key| MARKS.iter().zip(marks).any(|(mark, value)| *mark == key && value.exists());
    let [version, deployment, checkpoint, resources, values] =
        root.pick(["version", "deployment", "checkpoint", "resources", "values"]);
    let version = version.number();
    let cause = if deployment.exists() || checkpoint.exists() {
        if let Some(version) = version.filter(|version| *version > 4) {
            return Err(format!("is a version {version} deployment, and only those up to version 4 are known"));
        }
        let deployment = if deployment.exists() { deployment } else { checkpoint.get("latest") };
        return Ok(Document::Pulumi { entries: deployment.get("resources") });
    } else if has("encrypted_data") {
        return Err("is an encrypted state. Pass what `tofu state pull` prints, which is decrypted".into());
    } else if has("planned_values") || has("resource_changes") || has("steps") || has("resourcePlans") {
        "is a plan, not a state"
    } else if has("backend") {
        "only says where the state is kept"
    } else if has("format_version") {
        return Ok(Document::TerraformShown { root_module: values.get("root_module") });
    } else if let Some(version) = version.filter(|_| resources.exists() || has("modules") || has("lineage")) {
        return match version {
            4 => Ok(Document::Terraform { blocks: resources }),
            ..4 => Err(format!("is a version {version} state. Apply once with Terraform 0.12 or later to upgrade it")),
            _ => Err(format!("is a version {version} state, and only version 4 is known")),
        };
    } else if resources.items().next().is_some_and(|first| first.get("type").exists() && first.get("id").exists()) {
        "is an import file, not a state"
    } else {
        "is JSON, but not a state"
    };
    Err(format!("{cause}. {ADVICE}"))
}
