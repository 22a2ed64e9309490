//! The clouds' HTTP APIs on one loopback port, with a control API under `/_sandbox/`.

mod cloud;
mod clouds;
mod connection;
mod control;
mod engine;
mod faults;
mod fleet;
mod kubernetes;
mod pages;
mod server;
mod syntax;
mod tls;
mod unknown_fields;
mod wire;
mod world;

use std::{io, net::Ipv4Addr, path::PathBuf, process, thread};

use clap::Parser;
use tokio::net::TcpListener;

use crate::{connection::ResettableListener, tls::Identity, world::World};

/// Serves the clouds' APIs on 127.0.0.1, and prints the base URL as the first line.
#[derive(Parser)]
struct Arguments {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Exit when standard input closes, so that the sandbox cannot outlive its parent
    #[arg(long)]
    exit_with_stdin: bool,
    /// A certificate for 127.0.0.1, in PEM. With it the port answers https as well as http
    #[arg(long, requires = "key")]
    certificate: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, requires = "certificate")]
    key: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let arguments = Arguments::parse();
    let files = arguments.certificate.zip(arguments.key);
    let identity = files.map(|(certificate, key)| Identity::read(&certificate, &key)).transpose()?;
    let tls = identity.as_ref().map(Identity::acceptor).transpose()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, arguments.port)).await?;
    let base_url = format!("http://{}", listener.local_addr()?);
    println!("{base_url}");

    if arguments.exit_with_stdin {
        thread::spawn(|| {
            let drained = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(i32::from(drained.is_err()));
        });
    }

    let world = World::new(clouds::all(&base_url, identity)).shared();
    tokio::spawn(world.clone().keep_time());
    server::serve(ResettableListener::new(listener, tls), world).await
}
