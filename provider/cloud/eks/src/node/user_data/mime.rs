//! MIME documents, as cloud-init, nodeadm and EKS read them.

use mail_builder::{
    headers::{content_type::ContentType, raw::Raw},
    mime::MimePart,
};
use mail_parser::{Encoding, MessageParser, MessagePart, MimeHeaders};

const BOUNDARY: &str = "nodegroup-boundary";
/// The headers that say how a part is written down, and that are made anew with it.
const FRAMING: [&str; 3] = ["content-type", "content-transfer-encoding", "mime-version"];

pub struct Part {
    /// Such as `text/x-shellscript`.
    pub kind: String,
    /// The others, such as cloud-init's `Merge-Type`.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub fn is_document(text: &str) -> bool {
    let header = text.split_once(':').unwrap_or_default().0;
    FRAMING.iter().any(|name| name.eq_ignore_ascii_case(header))
}

/// The parts at any depth, in order. `None` if one would be lost, as under a boundary that does not match.
pub fn parts(document: &str) -> Option<Vec<Part>> {
    let message = MessageParser::default().parse(document)?;
    let mut parts = Vec::new();
    for part in &message.parts {
        let kind = part.content_type().and_then(|kind| Some(format!("{}/{}", kind.ctype(), kind.subtype()?)));
        let kind = kind.unwrap_or_else(|| "text/plain".into());
        if part.is_encoding_problem || kind.starts_with("multipart/") && part.sub_parts().is_none_or(<[_]>::is_empty) {
            return None;
        }
        if !part.is_multipart() {
            parts.push(read_part(document, kind, part)?);
        }
    }
    Some(parts)
}

fn read_part(document: &str, kind: String, part: &MessagePart<'_>) -> Option<Part> {
    let text = |start: u32, end: u32| document.get(start as usize..end as usize);
    let mut headers = Vec::new();
    for header in &part.headers {
        if !FRAMING.iter().any(|name| name.eq_ignore_ascii_case(header.name())) {
            let words = text(header.offset_start, header.offset_end)?.split_whitespace();
            headers.push((header.name().into(), words.collect::<Vec<_>>().join(" ")));
        }
    }
    // People copy `charset="us-ascii"` above any text, so the label is not believed.
    let body = match part.encoding {
        Encoding::None => text(part.offset_body, part.offset_end)?.as_bytes(),
        _ => part.contents(),
    };
    Some(Part { kind, headers, body: body.into() })
}

pub fn document(parts: &[Part]) -> String {
    // A line of a script must never pass for the end of its part.
    let mut boundary = BOUNDARY.to_owned();
    while parts.iter().any(|part| String::from_utf8_lossy(&part.body).contains(&boundary)) {
        boundary.push('0');
    }
    let kind = ContentType::new("multipart/mixed").attribute("boundary", boundary);
    let mut whole = MimePart::new(kind, parts.iter().map(write_part).collect::<Vec<_>>());
    whole.headers.insert(0, ("MIME-Version".into(), Raw::new("1.0").into()));
    let mut bytes = Vec::new();
    whole.write_part(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Text is written as it is, since the library's own encodings would give a script CRLF line ends.
fn write_part(part: &Part) -> MimePart<'_> {
    let mut written = match str::from_utf8(&part.body) {
        Ok(text) => MimePart::new(&part.kind, text).transfer_encoding(if text.is_ascii() { "7bit" } else { "8bit" }),
        Err(_) => MimePart::new(&part.kind, part.body.as_slice()),
    };
    for (name, value) in &part.headers {
        written = written.header(name, Raw::new(value));
    }
    written
}
