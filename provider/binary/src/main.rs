//! The plugin binary. Pulumi starts it with the engine's address; people use its subcommands.

use std::{error::Error, io::Write, process::ExitCode};

use clap::{Parser, Subcommand};
use nodegroup_adopt::{discover, migrate};
use nodegroup_plugin::{Package, serve};
use pulumi_resource_nodegroup::{NodeGroups, vendors};
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

/// A Pulumi provider for Kubernetes node groups.
///
/// Pulumi starts it by itself. Run without arguments, it prints a port and waits for an engine to attach
/// (PULUMI_DEBUG_PROVIDERS=nodegroup:<port>).
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The engine's flags, of which only -v=<level> is read, and last its address.
    #[arg(hide = true, allow_hyphen_values = true)]
    engine: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    #[command(after_help = "CLUSTER is an EKS cluster's ARN or name, a GKE or AKS cluster's full id, Scaleway's \
                            REGION/UUID, or DuploCloud's WORKSPACE_ID/RESOURCE_GROUP_ID.")]
    Discover(discover::Arguments),
    Migrate(migrate::Arguments),
    /// Print schema.json.
    Schema,
    /// Print the reference of inputs, outputs and settings, in Markdown.
    Reference,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let package = NodeGroups::default();
    start_logging(arguments.engine.iter().any(|flag| flag.starts_with("-v=")));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let text = match arguments.command {
        Some(Command::Discover(arguments)) => return Ok(runtime.block_on(discover::run(&package.0, arguments))?),
        Some(Command::Migrate(arguments)) => return Ok(migrate::run(vendors::ALL, arguments)?),
        Some(Command::Schema) => package.schema(),
        Some(Command::Reference) => package.0.reference(),
        None => {
            let address = arguments.engine.last().filter(|last| last.contains(':') && !last.starts_with('-'));
            // A word that is no command would otherwise start a server that waits for ever.
            if let Some(word) = arguments.engine.first().filter(|first| address.is_none() && !first.starts_with('-')) {
                return Err(format!("there is no command {word:?}; --help lists them").into());
            }
            return runtime.block_on(serve(package, address.map(String::as_str)));
        }
    };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

/// Only our own crates log: at their most verbose, libraries print headers and credentials.
fn start_logging(verbose: bool) {
    let level = if verbose || std::env::var_os("NODEGROUP_DEBUG").is_some() { Level::DEBUG } else { Level::WARN };
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("nodegroup_", level)).init();
}
