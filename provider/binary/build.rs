//! Links a release for Linux with the script that `.cargo/config.toml` names.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-env-changed=NODEGROUP_LINKER_SCRIPT");
    let is = |name, value| var(name).is_ok_and(|found| found == value);
    let script = var("NODEGROUP_LINKER_SCRIPT").unwrap_or_default();
    if !script.is_empty() && is("CARGO_CFG_TARGET_OS", "linux") && is("PROFILE", "release") {
        println!("cargo::rerun-if-changed={script}");
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
}
