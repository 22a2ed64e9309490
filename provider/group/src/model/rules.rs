//! The rules for portable inputs that hold on every cloud.

use std::collections::BTreeMap;

use super::{drain, marker, sizes};
use crate::{Cloud, Faults, Path, Portable, ReservedLabel, Taint, Version};

const NAME_RULE: &str = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

const KUBERNETES_DOMAINS: [&str; 2] = ["kubernetes.io", "k8s.io"];
/// Under those, a kubelet may give its node the labels of these domains.
const OPEN_DOMAINS: [&str; 2] = ["node.kubernetes.io", "kubelet.kubernetes.io"];
/// It may give it these too, though the node gets them anyway.
const WELL_KNOWN_LABELS: [&str; 7] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

pub(crate) fn check(inputs: &Portable, faults: &mut Faults) {
    sizes::check(inputs, faults);
    check_labels(&inputs.labels, faults);
    Taint::check_all(&inputs.taints, &"taints".into(), faults);
    if let Some(version) = inputs.version.as_ref().filter(|version| *version != Version::CLUSTER) {
        match Version::parse(version) {
            None => faults
                .refuse("version", format!("{version:?} is not a Kubernetes version such as \"1.33\", or \"cluster\"")),
            Some(parsed) if parsed.minor() < 10 => {
                faults
                    .refuse("version", format!("{version} is too old; if you meant \"{version}0\", put it in quotes"));
            }
            Some(_) => {}
        }
    }
    if inputs
        .drain
        .as_ref()
        .and_then(|drain| drain.timeout.as_deref())
        .is_some_and(|text| drain::parse_timeout(text).is_none())
    {
        faults.refuse("drain.timeout", format!("must be {}", drain::TIMEOUT_FORM));
    }
    if inputs.upgrade().max_unavailable.is_some()
        && inputs.upgrade().max_unavailable_percentage.is_some()
        && faults.knows("upgrade.maxUnavailable")
    {
        faults.refuse("upgrade.maxUnavailablePercentage", "cannot be set beside upgrade.maxUnavailable; keep one");
    }
}

fn check_labels(labels: &BTreeMap<String, String>, faults: &mut Faults) {
    for (key, value) in labels {
        let path = Path::from("labels").key(key);
        if let Some(reason) = key_fault(key) {
            faults.refuse_key(&path, reason);
        } else if WELL_KNOWN_LABELS.contains(&key.as_str()) {
            faults.warn(&path, "is set on each node by Kubernetes, whose value may win; remove it");
        } else if key.starts_with(marker::PREFIX) {
            faults.refuse_key(&path, format!("the prefix {} is reserved for this provider; remove it", marker::PREFIX));
        }
        check_value(value, &path, faults);
    }
}

/// Checks the labels that a kubelet may not give its node. Clouds differ on them.
pub(crate) fn check_reserved_labels<C: Cloud>(inputs: &Portable, faults: &mut Faults) {
    let (cloud, fix) = (C::TITLE, "use node.kubernetes.io/ or a domain of your own");
    let reserved = "kubernetes.io and k8s.io are reserved";
    for key in inputs.labels.keys().filter(|key| is_reserved(key)) {
        let path = Path::from("labels").key(key);
        match C::reserved_label(key) {
            ReservedLabel::Works => {}
            ReservedLabel::Undocumented => faults.warn(path, format!("{reserved}, and {cloud} may refuse it; {fix}")),
            ReservedLabel::Fails => {
                faults.refuse_key(path, format!("{reserved}, and a node on {cloud} cannot get this label; {fix}"));
            }
        }
    }
}

/// Checks the labels that a program hands to the kubelet itself, which does not start with a bad one.
pub fn check_kubelet_labels(labels: &BTreeMap<String, String>, map: &Path, faults: &mut Faults) {
    for (key, value) in labels {
        let path = map.key(key);
        if let Some(reason) = key_fault(key) {
            faults.refuse_key(&path, reason);
        } else if is_reserved(key) {
            faults.refuse_key(
                &path,
                "is reserved, so the kubelet would not start; use node.kubernetes.io/ or a domain of your own",
            );
        }
        check_value(value, &path, faults);
    }
}

fn is_reserved(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_under = |parent: &&str| domain.strip_suffix(parent).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    KUBERNETES_DOMAINS.iter().any(is_under) && !OPEN_DOMAINS.iter().any(is_under) && !WELL_KNOWN_LABELS.contains(&key)
}

impl Taint {
    /// Checks a list of taints against Kubernetes' rules.
    pub fn check_all(taints: &[Self], list: &Path, faults: &mut Faults) {
        let mut values = BTreeMap::new();
        for (index, taint) in taints.iter().enumerate() {
            let path = list.index(index);
            if let Some(reason) = key_fault(&taint.key) {
                faults.refuse(path.key("key"), reason);
            }
            check_value(taint.value.as_deref().unwrap_or_default(), &path.key("value"), faults);
            if faults.knows(&path) && *values.entry((&taint.key, taint.effect)).or_insert(&taint.value) != &taint.value
            {
                faults.refuse(path, "repeats the key and effect of an earlier taint with another value; keep one");
            }
        }
    }
}

fn is_name(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}

fn is_domain(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_edge) && part.ends_with(is_edge) && part.chars().all(|c| is_edge(c) || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_part)
}

fn key_fault(key: &str) -> Option<String> {
    let is_valid = key.split_once('/').map_or(is_name(key), |(domain, name)| is_domain(domain) && is_name(name));
    (!is_valid).then(|| format!("the key must be {NAME_RULE}, after an optional lower-case domain and '/'"))
}

fn check_value(value: &str, path: &Path, faults: &mut Faults) {
    if !value.is_empty() && !is_name(value) {
        faults.refuse(path, format!("the value must be {NAME_RULE}"));
    }
}
