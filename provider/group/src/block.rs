//! The derives that the many types of a cloud's block share. The crate that uses them needs `serde` and `schemars`.

/// Declares objects whose fields have the API's names, and may all be left out.
#[macro_export]
macro_rules! objects {
    ($($(#[$about:meta])* $name:ident { $($(#[$about_field:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", default)]
        pub struct $name {
            $($(#[$about_field])* pub $field: $type,)*
        }
    )*};
}

/// Declares open enums, spelt as the API spells them. A word that the vendor adds later is text like the others.
#[macro_export]
macro_rules! words {
    ($($(#[$about:meta])* $name:ident { $($word:literal),* $(,)? })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[schemars(transform = |schema: &mut schemars::Schema| $crate::mark::known_values(schema, &[$($word),*]))]
        pub struct $name(pub String);
    )*};
}
