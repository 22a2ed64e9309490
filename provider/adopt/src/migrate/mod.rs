//! `migrate`: the groups in another tool's state, as an import file and the commands that hand them over.

mod file;
mod groups;
mod handover;
mod instructions;
mod json;
pub mod kinds;
mod links;
mod mentions;
mod node_settings;
mod pulumi;
mod sift;
mod state;
mod terraform;

use std::{io::Write, path::PathBuf};

use self::{groups::Groups, handover::Handover, instructions::Instructions, kinds::Vendor, state::Tool};
use crate::import_file::Destination;

/// Write an import file for the node groups in a Pulumi or Terraform state, and print how to hand them over.
///
/// It only reads the state, offline, and runs none of the commands that it prints.
#[derive(clap::Args)]
pub struct Arguments {
    /// What `pulumi stack export` or `terraform state pull` printed, or a state file. `-` is standard input.
    state: PathBuf,
    /// The program in the printed `state rm` commands [default: tofu if the state names OpenTofu's registry, or else
    /// terraform]
    #[arg(long, value_name = "PROGRAM")]
    terraform: Option<String>,
    #[command(flatten)]
    destination: Destination,
}

/// Runs the command.
pub fn run(
    vendors: &'static [Vendor],
    Arguments { state: path, terraform, destination }: Arguments,
) -> Result<(), String> {
    let source = if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
    let mut state = file::read(&path, vendors).map_err(|cause| format!("{source} {cause}"))?;
    if let (Tool::Terraform { program }, Some(chosen)) = (&mut state.tool, terraform) {
        *program = chosen;
    }
    let groups = Groups::of(&state);
    if groups.moving.is_empty() {
        let notes: String = groups.notes.iter().map(|note| format!("\n  - {note}")).collect();
        return Err(format!("{source} has no node group to import{notes}"));
    }
    if destination.out.canonicalize().is_ok_and(|out| path.canonicalize().is_ok_and(|path| path == out)) {
        return Err(format!("{source} is the state itself; choose another --out"));
    }
    if !groups.imports.is_empty() {
        groups.import_file().write(&destination)?;
    }
    let handover = Handover::of(&state, &groups.moving);
    let instructions = Instructions { state: &state, groups: &groups, handover: &handover, destination: &destination };
    std::io::stdout().write_all(instructions.text().as_bytes()).map_err(|error| format!("printing the steps: {error}"))
}
