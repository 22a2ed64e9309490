//! `migrate`: the groups in another tool's state, as an import file.

/// Write an import file for the node groups in a Pulumi or Terraform state file.
#[derive(clap::Args)]
pub struct Arguments {}

/// Runs the command.
pub fn run(_: Arguments) -> Result<(), String> {
    Err("being written".into())
}
