//! Check: tidies the inputs, names the group, and refuses what can be refused off the network.

use nodegroup_plugin::{CheckRequest, Checked, Context, Fault, Props, Value};

use super::Handler;
use crate::{
    Changes, Cloud, Faults, Json, Naming, Path, PathSet, Spec, Version,
    model::rules,
    update::{announce, comparison::Comparison, replacement::Replacement, table::Effect},
};

impl<C: Cloud> Handler<C> {
    pub(super) async fn check_inputs(&self, context: &Context, request: CheckRequest) -> Checked {
        let conformed = self.shapes.conform_program(request.news.clone());
        let mut props = Props::split(conformed.value, Some(&self.shapes.inputs));
        if let Some(version) = props.json["version"].as_str().filter(|version| version.starts_with(['v', 'V'])) {
            props.json["version"] = version.trim_start_matches(['v', 'V']).into();
        }
        if props.json["version"].as_str().is_some_and(|version| version.eq_ignore_ascii_case(Version::CLUSTER)) {
            props.json["version"] = Version::CLUSTER.into();
        }
        let mut all = conformed.faults;
        match Spec::<C>::from_json(&props.json) {
            Ok(spec) => {
                let mut faults = Faults::new(&props.unknowns, false);
                if !conformed.unlisted.is_empty() {
                    self.check_unlisted(context, &request, &spec, conformed.unlisted, &mut faults).await;
                }
                Self::check_rules(&spec, &mut faults);
                let has_checked_replacement = self.check_replacement(&request, &spec, &props.unknowns, &mut faults);
                if spec.name.is_none() {
                    Self::choose_name(context, &request, C::naming(&spec), &mut props, &mut faults);
                }
                all.extend(faults.report(context));
                let mut location = Json::Object(Default::default());
                for path in C::LOCATION.iter().map(|path| Path::from(*path)) {
                    path.set(&mut location, path.get(&props.json).cloned());
                }
                self.run_context().note(&context.urn, |notes| {
                    notes.refreshing = false;
                    // Only a create and the second half of a replacement are checked without old inputs.
                    notes.awaits_create |= request.olds == Value::empty();
                    notes.has_checked_replacement |= has_checked_replacement;
                    notes.checked_location = location;
                    notes.checked = Some(spec.portable);
                });
            }
            Err(error) => all.push(Fault { path: Path::default(), reason: error.message }),
        }
        Checked { inputs: if all.is_empty() { props.join() } else { request.news }, faults: all }
    }

    fn check_rules(spec: &Spec<C>, faults: &mut Faults) {
        rules::check(spec, faults);
        rules::check_reserved_labels::<C>(spec, faults);
        C::naming(spec).check(spec, faults);
        let json = spec.to_json();
        for field in C::table().fields().filter(|field| field.effect == Effect::Refused) {
            if !field.satisfied(&field.path, field.path.get(&json), None) {
                faults.refuse(&field.path, format!("is not supported on {}. {}", C::TITLE, field.note));
            }
        }
        C::check(spec, faults);
    }

    /// An existing group keeps its name. The second Check of a replacement has no old inputs, and so gets a new one.
    fn choose_name(context: &Context, request: &CheckRequest, naming: Naming, props: &mut Props, faults: &mut Faults) {
        let path = Path::from("name");
        if request.olds != Value::empty() {
            let olds = Props::split(request.olds.clone(), None);
            path.set(&mut props.json, path.get(&olds.json).cloned());
            if olds.secrets.contains(&path) {
                props.secrets.insert(path);
            }
        } else if faults.knows("namePrefix") {
            match naming.generate(context.name(), props.json["namePrefix"].as_str(), &request.autonaming, &request.seed)
            {
                Ok(name) => props.json["name"] = name.into(),
                Err(reason) => faults.refuse(&path, reason),
            }
            if props.secrets.contains(&"namePrefix".into()) {
                props.secrets.insert(path);
            }
        } else {
            props.unknowns.insert(path);
        }
    }

    /// Refuses a replacement that must not happen, and returns whether there is a replacement at all.
    fn check_replacement(
        &self,
        request: &CheckRequest,
        desired: &Spec<C>,
        unknowns: &PathSet,
        faults: &mut Faults,
    ) -> bool {
        let Some(declared) = self.old_inputs(request.olds.clone()).map(|inputs| inputs.spec) else { return false };
        let outputs = Props::split(request.old_outputs.clone(), None).json;
        let (replacing, observed) = Self::certain_replacement(desired, &declared, &outputs, unknowns);
        if replacing.is_empty() {
            return false;
        }
        let moves = C::LOCATION.iter().any(|path| replacing.has(path));
        let shares_name = desired.name.is_some() && desired.name == observed.name && !moves;
        Replacement { causes: &announce::names(&replacing), old: &declared, new: desired, shares_name }.check(faults);
        true
    }

    /// The changes that surely replace the group. Diff catches the ones that cannot be told from here.
    fn certain_replacement(
        desired: &Spec<C>,
        declared: &Spec<C>,
        outputs: &Json,
        unknowns: &PathSet,
    ) -> (Changes<C::Call>, Spec<C>) {
        let from_outputs = Spec::<C>::from_json(outputs).ok();
        let is_exact = from_outputs.is_some();
        let stored = from_outputs.unwrap_or_else(|| declared.clone());
        let observed = stored.aligned(&stored, "");
        let (desired, declared) = (desired.aligned(&observed, ""), &declared.aligned(&observed, ""));
        let comparison = Comparison {
            desired: &desired,
            observed: &observed,
            last_applied: declared,
            current_size: None,
            unknowns,
            ignored: &[],
            adopting: false,
        };
        let replacing = comparison.changes().replacing().filter(|change| {
            // An older engine sends no outputs, and inputs alone say nothing of defaults or other spellings.
            let is_plain = change.from.as_ref().or(change.field.default_at(&change.path)).is_some()
                && change.to.is_some()
                && !C::LOCATION.iter().any(|path| change.is(path));
            change.certain && !change.field.write_only && (is_exact || is_plain)
        });
        (replacing, observed)
    }
}
