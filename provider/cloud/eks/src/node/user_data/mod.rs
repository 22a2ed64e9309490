//! User data: the user's own, merged with the kubelet's settings and, for a custom AMI, with how to join the cluster.
//!
//! The same inputs always give the same document, and a document tells its inputs back. No error quotes it.

mod bottlerocket;
mod mime;
mod nodeadm;
mod windows;

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Faults, Result};

use super::{Family, kubelet::EksKubelet, settings::EksImageFamily};

const PATH: &str = "eks.userData";
const GZIP_HEADER: [u8; 2] = [0x1f, 0x8b];
const MOST_BYTES: usize = 16 * 1024;
/// About what EKS adds, most of it the cluster's certificate.
const BYTES_OF_EKS: usize = 2500;

/// What the node of a custom AMI needs in order to join its cluster.
pub struct Join {
    pub name: String,
    pub endpoint: String,
    /// In base64.
    pub authority: String,
    pub service_range: String,
}

/// The inputs that a document holds.
#[derive(Default)]
pub struct Content {
    pub kubelet: EksKubelet,
    pub own: Option<String>,
}

/// The text without the base64 that EC2's API, and so other tools, ask for.
fn plain(text: &str) -> Result<String, String> {
    let bytes = BASE64_STANDARD.decode(text.lines().map(str::trim).collect::<String>()).unwrap_or_default();
    if bytes.starts_with(&GZIP_HEADER) {
        return Err("is compressed, so it cannot be merged or read back; give the text, as with gzip: false".into());
    }
    // A lone word can look like base64 by chance.
    let decoded = String::from_utf8(bytes).ok().filter(|decoded| decoded.contains([' ', '\n']));
    Ok(decoded.unwrap_or_else(|| text.into()))
}

/// The document, if there is anything to say. An error is the reason for refusing `eks.userData`.
pub fn render(family: Family, content: &Content, join: Option<&Join>) -> Result<Option<String>, String> {
    let own = content.own.as_deref().map(plain).transpose()?;
    if own.is_none() && content.kubelet.entries().is_empty() && join.is_none() {
        return Ok(None);
    }
    let (text, kubelet) = (own.as_deref().unwrap_or_default(), &content.kubelet);
    match family {
        Family::Al2023 | Family::Al2 => nodeadm::render(text, kubelet, join).map(Some),
        Family::Bottlerocket => bottlerocket::render(text, kubelet, join).map(Some),
        Family::Windows => windows::render(text, kubelet, join).map(Some),
        Family::Custom => Ok(own),
    }
}

/// The reverse of [`render`]. Whatever it would not have written counts as the user's own.
pub fn read(family: Family, document: &str) -> Content {
    let content = match family {
        Family::Al2023 | Family::Al2 => nodeadm::read(document),
        Family::Bottlerocket => bottlerocket::read(document),
        Family::Windows => windows::read(document),
        Family::Custom => None,
    };
    let mut content = content.unwrap_or_else(|| Content { own: Some(document.into()), ..Content::default() });
    content.own.take_if(|text| text.trim().is_empty());
    content
}

/// The family that a custom AMI's document was rendered for.
pub fn family_of(document: &str) -> EksImageFamily {
    if document.starts_with(bottlerocket::HEADING) {
        EksImageFamily::Bottlerocket
    } else if mime::is_document(document) && document.contains(nodeadm::FILE_NAME) {
        EksImageFamily::Al2023
    } else if document.contains(windows::HEADING) {
        EksImageFamily::Windows
    } else {
        EksImageFamily::Custom
    }
}

/// The user's text as a read of its template would give it.
pub fn tidied(family: Family, text: &str) -> Option<String> {
    match render(family, &Content { own: Some(text.into()), ..Content::default() }, None) {
        Ok(document) => read(family, &document?).own,
        Err(_) => Some(text.into()),
    }
}

/// Refuses what cannot be rendered, or is too long for EC2.
pub fn check(family: Family, content: &Content, join: Option<&Join>, faults: &mut Faults) {
    let has_custom_image = join.is_some();
    let way_out = match family {
        Family::Al2 => Some("EKS's Amazon Linux 2 takes none; set eks.amiType to an AL2023 type"),
        Family::Windows if !has_custom_image => {
            Some("EKS's own Windows bootstrap takes none; name the AMI in eks.imageId, with imageFamily WINDOWS")
        }
        Family::Custom => Some("a CUSTOM image is sent only eks.userData; set them there"),
        _ => None,
    };
    if let Some(way_out) = way_out.filter(|_| !content.kubelet.entries().is_empty()) {
        return faults.refuse("eks.kubelet", format!("has settings, and {way_out}"));
    }
    let document = match render(family, content, join) {
        Ok(document) => document.unwrap_or_default(),
        Err(reason) => return faults.refuse(PATH, reason),
    };
    let (bytes, advice) = (document.len(), "have a short script fetch the rest");
    if bytes > MOST_BYTES {
        faults.refuse(PATH, format!("comes to {bytes} bytes in all, and EC2 takes at most {MOST_BYTES}; {advice}"));
    } else if bytes + BYTES_OF_EKS > MOST_BYTES && !has_custom_image {
        faults.warn(
            PATH,
            format!("comes to {bytes} of EC2's {MOST_BYTES} bytes, and EKS adds its own. If that fails, {advice}"),
        );
    }
    if family == Family::Bottlerocket && !has_custom_image && bottlerocket::may_be_refused(&document) {
        faults
            .warn(PATH, "has an escaped quote, or a table whose name needs quotes, which EKS's TOML parser may refuse");
    }
}
