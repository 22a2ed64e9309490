//! Generates the gRPC code from the descriptors in Pulumi's own package, so no `protoc` is needed.

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=pulumi.binpb");
    let descriptors = prost_types::FileDescriptorSet::decode(std::fs::read("pulumi.binpb")?.as_slice())?;
    tonic_prost_build::configure().generate_default_stubs(true).compile_fds(descriptors)?;
    Ok(())
}
