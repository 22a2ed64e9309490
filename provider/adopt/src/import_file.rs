//! The file that `pulumi import --file` takes.

use std::{
    fs::OpenOptions,
    io::{ErrorKind, Write},
    path::PathBuf,
};

use nodegroup_group::Catalog;
use serde::Serialize;

use crate::names::Names;

/// Names that Pulumi's generators leave as they are, though YAML or TypeScript cannot have them as variables.
const RESERVED_VARIABLES: [&str; 7] = ["arguments", "eval", "exports", "let", "pulumi", "require", "static"];

/// Where an import file goes.
#[derive(clap::Args)]
pub struct Destination {
    /// The import file to write.
    #[arg(long, short, default_value = "import.json", value_name = "FILE")]
    pub out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    pub force: bool,
}

impl Destination {
    /// The command that imports the file.
    pub fn import_command(&self) -> String {
        shlex::try_join(["pulumi", "import", "--file", &self.out.to_string_lossy()]).unwrap_or_default()
    }
}

/// Node groups to import.
#[derive(Default, Serialize)]
pub struct ImportFile {
    resources: Vec<Entry>,
    #[serde(skip)]
    variables: Names,
}

#[derive(Serialize)]
struct Entry {
    #[serde(rename = "type")]
    token: &'static str,
    /// The variable in the generated program, and the resource's name unless that is given.
    name: String,
    #[serde(rename = "logicalName", skip_serializing_if = "Option::is_none")]
    logical_name: Option<String>,
    id: String,
}

impl ImportFile {
    /// Adds a group under a resource name that no other has.
    pub fn add(&mut self, name: String, id: String) {
        let suffix = if RESERVED_VARIABLES.contains(&name.as_str()) { "NodeGroup" } else { "" };
        let variable = self.variables.claim(&format!("{name}{suffix}"));
        let logical_name = Some(name).filter(|name| *name != variable);
        self.resources.push(Entry { token: Catalog::RESOURCE, name: variable, logical_name, id });
    }

    pub fn write(&self, Destination { out, force }: &Destination) -> Result<(), String> {
        let text = serde_json::to_string_pretty(self).map_err(|error| error.to_string())? + "\n";
        let file = OpenOptions::new().write(true).create(true).truncate(true).create_new(!force).open(out);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => format!("{} exists; choose another --out, or pass --force", out.display()),
            _ => format!("writing {}: {error}", out.display()),
        })
    }
}
