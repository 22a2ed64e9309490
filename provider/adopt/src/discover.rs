//! `discover`: the groups of a cluster, as an import file.

use nodegroup_group::{Catalog, Status};

use crate::import_file::{Destination, ImportFile};

/// Write an import file for the node groups of a cluster. It only reads, with the credentials in the environment.
#[derive(clap::Args)]
pub struct Arguments {
    /// The cluster, in one of the forms below.
    cluster: String,
    #[command(flatten)]
    destination: Destination,
}

/// Runs the command.
pub async fn run(catalog: &Catalog, Arguments { cluster, destination }: Arguments) -> Result<(), String> {
    let (failed, groups): (Vec<_>, Vec<_>) =
        catalog.groups(&cluster).await?.into_iter().partition(|group| group.status == Status::CreateFailed);
    for group in failed {
        eprintln!("{} is left out: its creation failed, so the first `pulumi up` would replace it.", group.name);
    }
    if groups.is_empty() {
        return Err(format!("{} has no node group to import", cluster.trim()));
    }
    let (mut file, count) = (ImportFile::default(), groups.len());
    groups.into_iter().for_each(|group| file.add(group.name, group.id));
    file.write(&destination)?;
    let noun = if count == 1 { "node group" } else { "node groups" };
    println!("Found {count} {noun}. To import, run in your project:\n\n  {}", destination.import_command());
    Ok(())
}
