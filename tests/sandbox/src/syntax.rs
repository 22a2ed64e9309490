//! Checks of text that more than one cloud makes.

/// Whether a text matches a pattern that is written in this crate.
macro_rules! matches_pattern {
    ($pattern:literal, $text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).expect("the pattern is valid"));
        PATTERN.is_match($text)
    }};
}
pub(crate) use matches_pattern;

/// By Kubernetes' rule, for a label or a taint.
pub fn is_label_key(key: &str) -> bool {
    let is_dns_label = |label| matches_pattern!(r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", label);
    let (domain, name) = key.split_once('/').map_or((None, key), |(domain, name)| (Some(domain), name));
    domain.is_none_or(|domain| domain.len() <= 253 && domain.split('.').all(is_dns_label))
        && !name.is_empty()
        && is_label_value(name)
}

/// By Kubernetes' rule, which allows an empty one.
pub fn is_label_value(value: &str) -> bool {
    matches_pattern!(r"^([A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?)?$", value)
}
