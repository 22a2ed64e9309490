//! The HTTP server: hands requests to the world or the control API, and delivers the answers.

use std::{collections::BTreeMap, io, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, State},
    http::{HeaderMap, Method, StatusCode, Uri, header::CONTENT_LENGTH},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{StreamExt, stream};
use tokio::time::sleep;

use crate::{
    connection::{Peer, ResettableListener},
    control,
    faults::Delivery,
    wire::{Reply, Request, SCHEME_HEADER},
    world::SharedWorld,
};

/// Long enough for the first half of a body to leave before the connection closes.
const TRUNCATION_PAUSE: Duration = Duration::from_millis(20);

pub async fn serve(listener: ResettableListener, world: SharedWorld) -> io::Result<()> {
    let router = Router::new().fallback(answer).with_state(world);
    axum::serve(listener, router.into_make_service_with_connect_info::<Peer>()).await
}

async fn answer(
    State(world): State<SharedWorld>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if let Some(action) = uri.path().strip_prefix("/_sandbox/") {
        let reply = match control::run(&world, action, &body) {
            Ok(result) => Reply::json(200, &result),
            Err(reason) => Reply::new(400, "text/plain", reason),
        };
        return respond(reply, Body::from);
    }

    let mut headers = join_headers(&headers);
    if peer.has_tls {
        headers.insert(SCHEME_HEADER.to_owned(), "https".to_owned());
    }
    let request = Request {
        signed_body: None,
        method: method.to_string(),
        path: uri.path().to_owned(),
        query: uri.query().unwrap_or_default().to_owned(),
        headers,
        body,
    };
    // The latency follows the handling, so that a call takes effect even if its client hangs up.
    let (delivery, latency) = {
        let mut world = world.lock();
        (world.call(request), world.latency)
    };
    if !latency.is_zero() {
        sleep(latency).await;
    }

    match delivery {
        Delivery::Whole(reply) => respond(reply, Body::from),
        Delivery::Slow(reply, pause) => respond(reply, |body| in_halves(body, pause, Ok)),
        Delivery::Truncated(reply) => {
            respond(reply, |body| in_halves(body, TRUNCATION_PAUSE, |_| Err(io::ErrorKind::UnexpectedEof.into())))
        }
        Delivery::Reset => {
            peer.reset.trip();
            Response::default()
        }
    }
}

fn join_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    let joined = |name| {
        let values: Vec<_> = headers.get_all(name).iter().map(|v| String::from_utf8_lossy(v.as_bytes())).collect();
        values.join(",")
    };
    headers.keys().map(|name| (name.to_string(), joined(name))).collect()
}

fn respond(reply: Reply, into_body: impl FnOnce(Bytes) -> Body) -> Response {
    let mut response = Response::builder().status(reply.status).header(CONTENT_LENGTH, reply.body.len());
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    response
        .body(into_body(reply.body.into()))
        .unwrap_or_else(|error| (StatusCode::INTERNAL_SERVER_ERROR, format!("invalid reply: {error}")).into_response())
}

/// Sends half of the body, waits, then sends what `rest` makes of the other half.
fn in_halves(mut body: Bytes, pause: Duration, rest: fn(Bytes) -> io::Result<Bytes>) -> Body {
    let first = body.split_to(body.len() / 2);
    let second = async move {
        sleep(pause).await;
        rest(body)
    };
    Body::from_stream(stream::iter([Ok(first)]).chain(stream::once(second)))
}
