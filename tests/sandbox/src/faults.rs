//! Injected faults: which calls they hit, and what they do to the answer.

use std::time::Duration;

use serde::Deserialize;

use crate::{
    cloud::{Cloud, Refusal},
    control::Seconds,
    wire::{Reply, Request},
};

#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Effect {
    Respond(Reply),
    Throttled,
    #[serde(rename = "empty_429")]
    Empty429,
    DisguisedThrottle,
    Forbidden,
    ExpiredToken,
    ServerError,
    Unavailable,
    Reset,
    LostAnswer,
    SlowBody {
        seconds: Option<Seconds>,
    },
    TruncatedBody,
    #[serde(rename = "proxy_404")]
    Proxy404,
    #[serde(rename = "proxy_502")]
    Proxy502,
    Redirect {
        location: Option<String>,
    },
}

/// How an answer reaches the client.
pub enum Delivery {
    Whole(Reply),
    Slow(Reply, Duration),
    Truncated(Reply),
    Reset,
}

impl Delivery {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Whole(reply) | Self::Slow(reply, _) | Self::Truncated(reply) => Some(reply.status),
            Self::Reset => None,
        }
    }
}

impl Effect {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Respond(_) => "respond",
            Self::Throttled => "throttled",
            Self::Empty429 => "empty_429",
            Self::DisguisedThrottle => "disguised_throttle",
            Self::Forbidden => "forbidden",
            Self::ExpiredToken => "expired_token",
            Self::ServerError => "server_error",
            Self::Unavailable => "unavailable",
            Self::Reset => "reset",
            Self::LostAnswer => "lost_answer",
            Self::SlowBody { .. } => "slow_body",
            Self::TruncatedBody => "truncated_body",
            Self::Proxy404 => "proxy_404",
            Self::Proxy502 => "proxy_502",
            Self::Redirect { .. } => "redirect",
        }
    }

    /// Only the faults that strike on the way back call `handle`.
    pub fn apply(
        self,
        cloud: &mut dyn Cloud,
        request: &Request,
        handle: impl FnOnce(&mut dyn Cloud) -> Reply,
    ) -> Delivery {
        let refuse = |refusal| Delivery::Whole(cloud.refuse(request, refusal));
        match self {
            Self::Throttled => refuse(Refusal::Throttled),
            Self::DisguisedThrottle => refuse(Refusal::DisguisedThrottle),
            Self::Forbidden => refuse(Refusal::Forbidden),
            Self::ExpiredToken => refuse(Refusal::ExpiredToken),
            Self::ServerError => refuse(Refusal::ServerError),
            Self::Unavailable => refuse(Refusal::Unavailable),
            Self::Respond(reply) => Delivery::Whole(reply),
            Self::Empty429 => Delivery::Whole(Reply::empty(429)),
            Self::Proxy404 => Delivery::Whole(proxy_page(404, "Not Found")),
            Self::Proxy502 => Delivery::Whole(proxy_page(502, "Bad Gateway")),
            Self::Redirect { location } => {
                Delivery::Whole(Reply::empty(307).with_header("location", location.as_deref().unwrap_or("/redirected")))
            }
            Self::Reset => Delivery::Reset,
            Self::LostAnswer => {
                handle(cloud);
                Delivery::Reset
            }
            Self::SlowBody { seconds } => {
                Delivery::Slow(handle(cloud), seconds.map_or(Duration::from_secs(1), |s| s.0))
            }
            Self::TruncatedBody => Delivery::Truncated(handle(cloud)),
        }
    }
}

fn proxy_page(status: u16, reason: &str) -> Reply {
    let title = format!("{status} {reason}");
    let page =
        format!("<html>\n<head><title>{title}</title></head>\n<body><h1>{title}</h1><hr>nginx</body>\n</html>\n");
    Reply::new(status, "text/html", page)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    effect: Effect,
    cloud: Option<String>,
    operation: Option<String>,
    #[serde(default)]
    skip: u32,
    /// Absent: until the faults are cleared.
    times: Option<u32>,
}

/// Faults in the order they were added. A call that one of them hits does not count towards the later ones.
#[derive(Default)]
pub struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        self.0.push(fault);
    }

    pub fn take(&mut self, cloud: &str, operation: &str) -> Option<Effect> {
        let matches = |fault: &&mut Fault| {
            fault.times != Some(0)
                && fault.cloud.as_deref().is_none_or(|name| name == cloud)
                && fault.operation.as_deref().is_none_or(|name| name == operation)
        };
        for fault in self.0.iter_mut().filter(matches) {
            if fault.skip == 0 {
                fault.times = fault.times.map(|times| times - 1);
                return Some(fault.effect.clone());
            }
            fault.skip -= 1;
        }
        None
    }
}
