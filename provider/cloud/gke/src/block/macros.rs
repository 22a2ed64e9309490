//! The derives that the many types of the block share.

/// Objects whose fields have the API's names, and may all be left out. A `u64` is one of the API's int64 values.
macro_rules! objects {
    ($($(#[$about:meta])* $name:ident { $($(#[$about_field:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", default)]
        pub struct $name {
            $($(#[$about_field])* #[serde(skip_serializing_if = "crate::block::is_unset")] pub $field: $type,)*
        }
    )*};
}

/// Enums, spelt as the API spells them.
macro_rules! words {
    ($($(#[$about:meta])* $name:ident { $($word:ident),* $(,)? })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, clippy::enum_variant_names)]
        pub enum $name {
            $($word,)*
        }
    )*};
}
