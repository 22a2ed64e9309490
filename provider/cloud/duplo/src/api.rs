//! The way to DuploCloud: its address, the token, the envelope, and what its errors mean.

use std::sync::OnceLock;

use nodegroup_group::{Error, ErrorKind, Json, Result};
use nodegroup_http::{Endpoint, Http, Method, Reply, Request, Service, StatusCode, Trust, conceal, env, secret_header};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{id::Id, settings::DuploSettings};

const WORKSPACES: [&str; 5] = ["v1", "aiservicedesk", "user", "data", "workspaces"];
const ENVELOPE_FIELDS: [&str; 4] = ["success", "data", "message", "errors"];
const LONGEST_REASON: usize = 2000;

pub struct Api {
    settings: DuploSettings,
    connection: OnceLock<Result<Connection>>,
}

struct Connection {
    http: Http,
    endpoint: Endpoint,
    token: String,
}

/// What it takes to believe a 404.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    /// It must be in DuploCloud's envelope.
    Unproven,
    /// The workspace's listing lacks the record too, so an empty body will do.
    Unlisted,
}

struct Caller<'a> {
    token: &'a str,
    absence: Absence,
}

#[derive(Deserialize)]
struct Envelope<T> {
    data: T,
}

impl Api {
    pub fn new(settings: DuploSettings) -> Self {
        Self { settings, connection: OnceLock::new() }
    }

    fn connection(&self) -> Result<&Connection> {
        self.connection.get_or_init(|| self.connect()).as_ref().map_err(Error::clone)
    }

    fn connect(&self) -> Result<Connection> {
        let find = |given: &Option<String>, setting: &str, variable: &str| {
            let given = given.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from);
            given.or_else(|| env(&[variable, &variable.to_lowercase()])).ok_or_else(|| {
                Error::refused(format!(
                    "no DuploCloud {setting} is set; set {variable}, or the setting duplo.{setting}"
                ))
            })
        };
        let host = find(&self.settings.host, "host", "DUPLO_HOST")?;
        Ok(Connection {
            endpoint: Endpoint::parse(&host).map_err(|error| error.during("the DuploCloud host"))?,
            token: find(&self.settings.token, "token", "DUPLO_TOKEN").inspect(|token| conceal(token))?,
            http: Http::new(&Trust { anyone: self.settings.ssl_no_verify == Some(true), ..Trust::default() })?,
        })
    }

    /// The portal's address, for messages.
    pub fn origin(&self) -> Result<String> {
        Ok(self.connection()?.endpoint.url(&[], &[])?.origin().ascii_serialization())
    }

    /// A request for a path below a workspace.
    pub fn request(&self, method: Method, workspace: &Id, path: &[&str], query: &[(&str, &str)]) -> Result<Request> {
        let segments = [&WORKSPACES[..], &[workspace.as_str()], path].concat();
        Ok(Request::new(method, self.connection()?.endpoint.url(&segments, query)?))
    }

    /// A request for a path below a workspace's node groups.
    pub fn records(&self, method: Method, workspace: &Id, path: &[&str], query: &[(&str, &str)]) -> Result<Request> {
        self.request(method, workspace, &[&["environment", "AWSEksNodeGroups"], path].concat(), query)
    }

    /// Sends a request, and returns the `data` of its answer.
    pub async fn data<T: DeserializeOwned>(&self, request: Request, absence: Absence) -> Result<T> {
        self.send(request, absence, |reply| Ok(reply.json::<Envelope<T>>()?.data)).await
    }

    /// Sends a request whose answer need have no body.
    pub async fn order(&self, request: Request) -> Result<()> {
        let accept = |reply: &Reply| {
            if reply.body.trim_ascii().is_empty() { Ok(()) } else { reply.json::<Json>().map(drop) }
        };
        self.send(request, Absence::Unproven, accept).await
    }

    async fn send<T>(
        &self,
        request: Request,
        absence: Absence,
        decode: impl Fn(&Reply) -> Result<T> + Sync,
    ) -> Result<T> {
        let Connection { http, token, .. } = self.connection()?;
        http.call(&Caller { token, absence }, request, decode).await.map_err(advise_on_certificate)
    }
}

/// Other tools take `SSL_NO_VERIFY` from the environment, so their users need to hear what works here.
fn advise_on_certificate(error: Error) -> Error {
    if !error.message.contains("invalid peer certificate") {
        return error;
    }
    Error::refused(format!(
        "{error}. Name the portal's certificate authority in SSL_CERT_FILE. Only the setting duplo.sslNoVerify \
         turns verification off; SSL_NO_VERIFY is not read"
    ))
}

impl Service for Caller<'_> {
    async fn authorize(&self, request: &mut Request) -> Result<()> {
        request.headers.insert("authorization", secret_header(&format!("Bearer {}", self.token))?);
        Ok(())
    }

    fn classify(&self, reply: &Reply) -> Option<Error> {
        let is_empty = reply.body.trim_ascii().is_empty();
        let body = if is_empty { Json::Null } else { reply.json::<Json>().ok()? };
        let reason = reason(reply, &body).replace(self.token, "[secret]");
        let reason = &reason[..reason.floor_char_boundary(LONGEST_REASON)];
        let kind = match reply.status {
            status if status.is_redirection() => return None,
            StatusCode::NOT_FOUND if self.believes_404(&body) => ErrorKind::NotFound,
            StatusCode::BAD_REQUEST if reason.contains("with name") && reason.contains("already exists") => {
                ErrorKind::NameTaken
            }
            StatusCode::CONFLICT => ErrorKind::Busy,
            _ => reply.kind(),
        };
        let advice = match reply.status {
            StatusCode::UNAUTHORIZED => "; check DUPLO_TOKEN, or the setting duplo.token",
            StatusCode::FORBIDDEN => "; the token's user needs access to the workspace",
            _ => "",
        };
        let separator = if reason.is_empty() { "" } else { ": " };
        Some(Error::new(kind, format!("HTTP {}{separator}{reason}{advice}", reply.status)))
    }
}

impl Caller<'_> {
    /// Every field of the envelope is optional, but a gateway too may send a bare `message`.
    fn believes_404(&self, body: &Json) -> bool {
        let may_be_envelope = match body {
            Json::Object(fields) => fields.keys().all(|key| ENVELOPE_FIELDS.contains(&key.as_str())),
            other => other.is_null(),
        };
        body["success"] == false || may_be_envelope && self.absence == Absence::Unlisted
    }
}

/// The words of a failure, from the envelope, problem details, a bare string or the challenge of a 401.
fn reason(reply: &Reply, body: &Json) -> String {
    let fields = ["message", "Message", "title", "detail", "errors"].map(|key| &body[key]);
    let texts = fields.into_iter().chain(Some(body).filter(|body| body.is_string())).filter(|value| !value.is_null());
    let texts = texts.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    let challenge = reply.headers.get("www-authenticate").and_then(|value| value.to_str().ok());
    texts.chain(challenge.map(String::from)).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ")
}
