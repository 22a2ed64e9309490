//! The values that an update had sent when it stopped. The engine then keeps the old inputs, and by those alone a value
//! that the user takes back would look like the server's own, or like an upgrade of the cloud's.

use nodegroup_plugin::Props;

use crate::{Changes, Cloud, Path, Result, Spec, plan::table::Absent};

pub(super) const KEY: &str = "__sent";

pub(super) fn note<K: Copy>(outputs: &mut Props, sent: &Changes<K>) {
    let sent = sent.iter().filter(|change| change.to.is_some());
    for change in sent.filter(|change| change.field.absent == Absent::Server || change.is("version")) {
        Path::from(KEY).key(&change.path.to_string()).set(&mut outputs.json, change.to.clone());
        if outputs.secrets.touches(&change.path) {
            outputs.secrets.insert(KEY.into());
        }
    }
}

/// The old inputs with those values laid over them.
pub(super) fn over<C: Cloud>(declared: Spec<C>, outputs: &Props) -> Result<Spec<C>> {
    let Some(sent) = outputs.json[KEY].as_object() else { return Ok(declared) };
    let mut json = declared.to_json();
    for (path, value) in sent.iter().filter_map(|(path, value)| Some((Path::parse(path)?, value))) {
        path.set(&mut json, Some(value.clone()));
    }
    Spec::from_json(&json)
}
