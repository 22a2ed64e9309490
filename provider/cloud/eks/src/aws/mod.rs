//! Calling AWS: signed requests to the services that node groups need.

mod credentials;
mod diagnosis;
mod errors;
mod form;
mod partition;
mod region;
mod settings;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SignatureLocation, SigningInstructions, SigningSettings, sign},
    sign::v4,
};
use aws_types::service_config::ServiceConfigKey;
use http::{HeaderValue, header::CONTENT_TYPE};
use nodegroup_group::{Error, Fresh, Json, Result, Shared};
use nodegroup_http::{Endpoint, Method, Reply, Request, Service, Url, secret_header};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::sync::OnceCell;

use self::{
    credentials::Session,
    partition::{Variant, host},
};
pub use self::{region::Region, settings::AwsSettings};

/// One of AWS's services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Eks,
    Ec2,
    Iam,
    Sts,
    AutoScaling,
    Ssm,
}

impl Api {
    fn name(self) -> &'static str {
        match self {
            Self::Eks => "eks",
            Self::Ec2 => "ec2",
            Self::Iam => "iam",
            Self::Sts => "sts",
            Self::AutoScaling => "autoscaling",
            Self::Ssm => "ssm",
        }
    }

    /// What names it in `AWS_ENDPOINT_URL_<SERVICE>` and in a profile.
    fn service_id(self) -> String {
        if self == Self::AutoScaling { "Auto Scaling".into() } else { self.name().to_uppercase() }
    }

    fn version(self) -> &'static str {
        match self {
            Self::Eks => "2017-11-01",
            Self::Ec2 => "2016-11-15",
            Self::Iam => "2010-05-08",
            Self::Sts => "2011-06-15",
            Self::AutoScaling => "2011-01-01",
            Self::Ssm => "2014-11-06",
        }
    }
}

/// The provider's way into AWS.
pub struct Aws {
    settings: AwsSettings,
    session: OnceCell<Session>,
    default_region: OnceCell<Region>,
    account: Shared<(), String>,
}

impl Aws {
    pub fn new(settings: AwsSettings) -> Self {
        Self { settings, session: OnceCell::new(), default_region: OnceCell::new(), account: Shared::default() }
    }

    /// The region of a group whose inputs name none.
    pub async fn default_region(&self) -> Result<Region> {
        self.default_region.get_or_try_init(|| Box::pin(credentials::default_region(&self.settings))).await.cloned()
    }

    /// The account that the credentials belong to.
    pub async fn account(&self, region: &Region) -> Result<Arc<String>> {
        #[derive(Deserialize)]
        struct Answer {
            #[serde(rename = "GetCallerIdentityResult")]
            result: Identity,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Identity {
            account: String,
        }
        let ask = async { Ok(self.query::<Answer>(Api::Sts, region, "GetCallerIdentity", &[]).await?.result.account) };
        self.account.get((), Fresh::ANY, ask).await
    }

    /// Calls EKS. Every write that we send has a token or sets a value, so each may be repeated.
    pub async fn eks<T: DeserializeOwned>(
        &self,
        region: &Region,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<Json>,
    ) -> Result<T> {
        let signer = self.signer(Api::Eks, region).await?;
        let request = Request::new(method, self.endpoint(&signer)?.url(path, query)?).repeatable();
        let request = match &body {
            Some(body) => request.json(body),
            None => request,
        };
        // The tag calls may answer with no body at all.
        let decode = |reply: &Reply| match reply.body.is_empty() {
            true => Reply { body: "{}".into(), ..reply.clone() }.json(),
            false => reply.json(),
        };
        signer.session.http.call(&signer, request, decode).await
    }

    /// Reads from SSM, which takes the action in a header.
    pub async fn ssm<T: DeserializeOwned>(&self, region: &Region, action: &str, body: &Json) -> Result<T> {
        let signer = self.signer(Api::Ssm, region).await?;
        let mut request = Request::new(Method::POST, self.endpoint(&signer)?.url(&[], &[])?).json(body).repeatable();
        let target = HeaderValue::try_from(format!("AmazonSSM.{action}"));
        request.headers.insert("x-amz-target", target.map_err(|error| Error::refused(error.to_string()))?);
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-amz-json-1.1"));
        signer.session.http.json(&signer, request).await.map_err(|error| error.during(format!("ssm:{action}")))
    }

    /// Calls EC2, IAM, STS or Auto Scaling, which take a form and answer in XML.
    pub async fn query<T: DeserializeOwned>(
        &self,
        api: Api,
        region: &Region,
        action: &str,
        fields: &[(&str, &str)],
    ) -> Result<T> {
        self.send_form(api, region, action, fields, Request::repeatable).await
    }

    /// As [`Self::query`], with nested fields: `{"Tag": [{"Key": …}]}` is sent as `Tag.1.Key`.
    pub async fn query_with<T: DeserializeOwned>(
        &self,
        api: Api,
        region: &Region,
        action: &str,
        fields: &Json,
    ) -> Result<T> {
        let form = form::flatten(fields);
        self.query(
            api,
            region,
            action,
            &form.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect::<Vec<_>>(),
        )
        .await
    }

    /// As [`Self::query`], for a request that must not be sent again after a lost answer.
    pub async fn query_once<T: DeserializeOwned>(
        &self,
        api: Api,
        region: &Region,
        action: &str,
        fields: &[(&str, &str)],
    ) -> Result<T> {
        self.send_form(api, region, action, fields, |request| request).await
    }

    async fn send_form<T: DeserializeOwned>(
        &self,
        api: Api,
        region: &Region,
        action: &str,
        fields: &[(&str, &str)],
        finish: fn(Request) -> Request,
    ) -> Result<T> {
        let signer = self.signer(api, region).await?;
        let form = [&[("Action", action), ("Version", api.version())], fields].concat();
        let request = finish(Request::new(Method::POST, self.endpoint(&signer)?.url(&[], &[])?).form(&form));
        let decode = |reply: &Reply| {
            let text = String::from_utf8_lossy(&reply.body);
            let answer = text.contains(&format!("<{action}Response")).then(|| quick_xml::de::from_str(&text).ok());
            answer.flatten().ok_or_else(|| reply.unreadable("XML"))
        };
        signer
            .session
            .http
            .call(&signer, request, decode)
            .await
            .map_err(|error| error.during(format!("{}:{action}", api.name())))
    }

    /// A URL that proves who we are to whoever calls it with this header. It is never called from here.
    pub async fn presign_identity(&self, region: &Region, (name, value): (&'static str, &str)) -> Result<Url> {
        let signer = self.signer(Api::Sts, region).await?;
        let endpoint = Endpoint::parse(&host(Api::Sts, region, Variant::default()))?;
        let query = [("Action", "GetCallerIdentity"), ("Version", Api::Sts.version())];
        let mut request = Request::get(endpoint.url(&[], &query)?);
        request.headers.insert(name, secret_header(value)?);
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(Duration::from_secs(60));
        let signed = signer.sign(&request, settings).await?;
        let signature = signed.params().iter().map(|(key, value)| (*key, value.as_ref()));
        endpoint.url(&[], &query.into_iter().chain(signature).collect::<Vec<_>>())
    }

    async fn signer(&self, api: Api, region: &Region) -> Result<Signer<'_>> {
        let session = self.session.get_or_try_init(|| Box::pin(Session::open(&self.settings, region))).await?;
        Ok(Signer { session, api, region: region.signing_for(api) })
    }

    fn endpoint(&self, Signer { session, api, region }: &Signer<'_>) -> Result<Endpoint> {
        let service = api.service_id();
        let key =
            ServiceConfigKey::builder().service_id(&service).env("AWS_ENDPOINT_URL").profile("endpoint_url").build();
        let for_service = || session.config.service_config()?.load_config(key.ok()?);
        let chosen =
            self.settings.endpoint.clone().or_else(for_service).or(session.config.endpoint_url().map(Into::into));
        Endpoint::parse(&chosen.unwrap_or_else(|| host(*api, region, Variant::of(&session.config))))
    }
}

struct Signer<'a> {
    session: &'a Session,
    api: Api,
    region: Region,
}

impl Signer<'_> {
    async fn sign(&self, request: &Request, settings: SigningSettings) -> Result<SigningInstructions> {
        let failed = || Error::refused("a request cannot be signed; check the AWS credentials for stray characters");
        let identity = self.session.credentials().await?.into();
        let parameters = v4::SigningParams::builder()
            .identity(&identity)
            .region(self.region.as_str())
            .name(self.api.name())
            .time(SystemTime::now())
            .settings(settings)
            .build()
            .map_err(|_| failed())?;
        let headers = request.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let signable = SignableRequest::new(
            request.method.as_str(),
            request.url.as_str(),
            headers,
            SignableBody::Bytes(&request.body),
        );
        let signed = signable.and_then(|signable| sign(signable, &parameters.into())).map_err(|_| failed())?;
        Ok(signed.into_parts().0)
    }
}

impl Service for Signer<'_> {
    async fn authorize(&self, request: &mut Request) -> Result<()> {
        for header in self.sign(request, SigningSettings::default()).await?.into_parts().0 {
            let mut value = secret_header(header.value())?;
            value.set_sensitive(header.name() != "x-amz-date");
            request.headers.insert(header.name(), value);
        }
        Ok(())
    }

    fn classify(&self, reply: &Reply) -> Option<Error> {
        errors::classify(reply)
    }

    async fn renew(&self) -> bool {
        self.session.renew().await
    }
}
