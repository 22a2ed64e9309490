//! The one piece of wire format that several clouds share.

use nodegroup_group::{Json, Taint, TaintEffect};
use serde_json::json;

/// A taint as AWS and Google spell it, with an effect such as `NO_SCHEDULE`.
pub fn upper_case_taint(taint: &Taint) -> Json {
    let effect = match taint.effect {
        TaintEffect::NoSchedule => "NO_SCHEDULE",
        TaintEffect::PreferNoSchedule => "PREFER_NO_SCHEDULE",
        TaintEffect::NoExecute => "NO_EXECUTE",
    };
    json!({"key": taint.key, "value": taint.value, "effect": effect})
}
