//! Requests for tokens, ours and those of Azure's library, over the one HTTP client.

use std::{sync::Arc, time::Duration};

use azure_core::{
    error::ErrorKind as LibraryKind,
    http::{AsyncRawResponse, HttpClient, Request as LibraryRequest, headers::Headers},
};
use backon::{ExponentialBuilder, Retryable};
use http::HeaderName;
use nodegroup_group::{Error, ErrorKind, Result};
use nodegroup_http::{Http, Method, Reply, Request, secret_header};

use super::diagnosis::refusal;

const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_jitter().with_min_delay(Duration::from_millis(100)).with_max_times(3);

/// Takes no place among the requests in flight: those may all be waiting for this token.
pub async fn send(http: &Http, request: &Request) -> Result<Reply> {
    let reply = http.exchange(request).await?;
    if reply.status.is_success() { Ok(reply) } else { Err(refusal(request, &reply)) }
}

pub async fn retried<T, F: Future<Output = Result<T>>>(attempt: impl FnMut() -> F) -> Result<T> {
    attempt.retry(RETRIES).when(|error| matches!(error.kind, ErrorKind::Unanswered | ErrorKind::Throttled)).await
}

/// The library's HTTP client. It never sees a failed answer, which it would quote: it gets our error to hand back.
#[derive(Debug)]
pub struct Client(pub Arc<Http>);

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn execute_request(&self, request: &LibraryRequest) -> azure_core::Result<AsyncRawResponse> {
        let reply = async { send(&self.0, &convert(request)?).await }.await;
        let reply = reply.map_err(|error| azure_core::Error::new(LibraryKind::Other, error))?;
        Ok(AsyncRawResponse::from_bytes(reply.status.as_u16().into(), Headers::new(), reply.body))
    }
}

fn convert(theirs: &LibraryRequest) -> Result<Request> {
    let invalid = || Error::refused("the request for a token is not valid HTTP");
    let method = Method::from_bytes(theirs.method().as_str().as_bytes()).map_err(|_| invalid())?;
    let mut request = Request::new(method, theirs.url().clone());
    for (name, value) in theirs.headers().iter() {
        let name = HeaderName::try_from(name.as_str()).map_err(|_| invalid())?;
        request.headers.insert(name, secret_header(value.as_str().trim())?);
    }
    request.body = theirs.body().into();
    Ok(request)
}
