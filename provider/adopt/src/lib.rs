//! Commands that bring existing node groups into a stack. They only read, and write one import file.

pub mod discover;
mod import_file;
pub mod migrate;
mod names;
