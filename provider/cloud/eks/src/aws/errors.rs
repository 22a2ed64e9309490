//! What AWS's errors mean.

use nodegroup_group::{Error, ErrorKind, Json};
use nodegroup_http::Reply;
use serde::Deserialize;

/// IAM, STS and Auto Scaling have one `Error`; EC2 has a list of them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct XmlAnswer {
    error: Option<XmlError>,
    errors: Option<Box<XmlAnswer>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct XmlError {
    code: String,
    #[serde(default)]
    message: String,
}

fn from_json(reply: &Reply) -> Option<(String, String)> {
    let body = reply.json::<Json>().unwrap_or_default();
    let header = reply.headers.get("x-amzn-errortype").and_then(|value| value.to_str().ok());
    let code = header.or(body["__type"].as_str())?.split(':').next()?.rsplit('#').next()?;
    Some((code.into(), body["message"].as_str().or(body["Message"].as_str()).unwrap_or_default().into()))
}

fn from_xml(reply: &Reply) -> Option<(String, String)> {
    let answer: XmlAnswer = quick_xml::de::from_reader(reply.body.as_ref()).ok()?;
    answer.error.or_else(|| answer.errors?.error).map(|error| (error.code, error.message))
}

pub fn classify(reply: &Reply) -> Option<Error> {
    let (code, message) = from_xml(reply).or_else(|| from_json(reply))?;
    let kind = match code.as_str() {
        "ResourceNotFoundException" | "NoSuchEntity" | "ParameterNotFound" => ErrorKind::NotFound,
        code if code.starts_with("InvalidLaunchTemplate") && code.contains("NotFound") => ErrorKind::NotFound,
        "InvalidAMIID.NotFound" | "InvalidAMIID.Unavailable" => ErrorKind::NotFound,
        "InvalidPlacementGroup.Unknown" | "InvalidCapacityReservationId.NotFound" => ErrorKind::NotFound,
        "EntityAlreadyExists" | "InvalidLaunchTemplateName.AlreadyExistsException" => ErrorKind::NameTaken,
        "ResourceInUseException" if message.contains("already exists") => ErrorKind::NameTaken,
        "ResourceInUseException" | "ConcurrentModification" => ErrorKind::Busy,
        "ScalingActivityInProgress" | "ResourceContention" => ErrorKind::Busy,
        "Throttling" | "ThrottlingException" | "RequestLimitExceeded" => ErrorKind::Throttled,
        // EKS throttles some calls with a plain 400.
        _ if message.contains("Request limit exceeded") => ErrorKind::Throttled,
        "ExpiredToken" | "ExpiredTokenException" | "RequestExpired" => ErrorKind::Expired,
        "NotFoundException" => ErrorKind::Refused,
        _ => reply.kind(),
    };
    Some(Error::new(kind, format!("{message} ({code})")))
}
