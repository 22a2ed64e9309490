name: Rust
description: Installs the Rust version that Cargo.toml names, and restores the built dependencies

inputs:
  cache-key:
    description: Tells apart the caches of a matrix's jobs
    required: true

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt --no-self-update
        rustup default "$version"
    - uses: Swatinem/rust-cache@v2
      with:
        key: ${{ inputs.cache-key }}
