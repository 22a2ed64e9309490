//! The target of `make fuzz`: any text goes to every parser.

#![no_main]

use nodegroup_fuzz::{PACKAGE, check_id, check_path, check_value, check_versions};
use nodegroup_plugin::{Json, Package, Value};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_id(text);
    check_path(text);
    let (a, b) = text.split_once(' ').unwrap_or((text, text));
    check_versions(a, b);
    // Through the wire form, in which the text can spell secrets and unknowns.
    if let Ok(json) = serde_json::from_str::<Json>(text)
        && let Ok(value @ Value::Object(_)) = Value::from_struct(Value::from(json).into_struct())
    {
        check_value(PACKAGE.0.inputs(), value.clone());
        check_value(PACKAGE.settings(), value);
    }
});
