//! A live view's HTTP server. It answers from memory, and opens no file.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use oxhttp::Server;
use oxhttp::model::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS,
};
use oxhttp::model::{Body, Request, Response, StatusCode};
use serde::de::DeserializeOwned;

use super::guides::Viewpoint;
use super::state::Shared;
use crate::pipeline::{Failure, PLAYBACK_KEYS_SCRIPT};

const PAGE: &str = include_str!("page.html");
const SCRIPT: &str = include_str!("page.js");
/// The page runs its own script alone, and reaches no other host.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src blob: data:; \
                      style-src 'unsafe-inline'; frame-ancestors 'none'";
/// A request for news is answered after this long, even with none.
const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_BODY: u64 = 4096;

/// A type of content, and the content.
type Reply = Result<(&'static str, Vec<u8>), StatusCode>;

/// Returns the port.
pub(super) fn start(shared: &Arc<Shared>, name: &str, port: u16) -> Result<u16, Failure> {
    let refused = |cause| {
        Failure::Work(format!(
            "cannot listen on 127.0.0.1:{port}: {cause}; choose another with --port"
        ))
    };
    // The server does not tell which port it got, so a free one is found first.
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).and_then(|it| it.local_addr());
    let (address, shared, name) = (free.map_err(refused)?, Arc::clone(shared), name.to_owned());
    let server = Server::new(move |request| {
        let reply = if is_own(request, address.port()) {
            route(request, &shared, &name)
        } else {
            Err(StatusCode::FORBIDDEN)
        };
        respond(reply)
    });
    server.bind(address).spawn().map(|_| address.port()).map_err(refused)
}

/// Another site's page can send requests here. They bear its `Origin`, or its name as `Host` if it
/// has made that name point at this machine.
fn is_own(request: &Request<Body>, port: u16) -> bool {
    let is_here = |host: &str| {
        let (name, given) = host.split_once(':').unwrap_or((host, "80"));
        ["127.0.0.1", "localhost"].contains(&name) && given == port.to_string()
    };
    let values =
        |header| request.headers().get_all(header).iter().map(|it| it.to_str().unwrap_or_default());
    request.headers().contains_key(HOST)
        && values(HOST).all(is_here)
        && values(ORIGIN).all(|origin| origin.strip_prefix("http://").is_some_and(is_here))
}

fn route(request: &mut Request<Body>, shared: &Shared, name: &str) -> Reply {
    const JSON: &str = "application/json";
    let (method, uri) = (request.method().clone(), request.uri().clone());
    match (method.as_str(), uri.path()) {
        ("GET", "/") => Ok(("text/html; charset=utf-8", PAGE.into())),
        ("GET", "/page.js") => {
            Ok(("text/javascript; charset=utf-8", [PLAYBACK_KEYS_SCRIPT, SCRIPT].concat().into()))
        }
        ("GET", "/state") => {
            let seen = uri.query().and_then(|query| query.strip_prefix("after=")?.parse().ok());
            let mut summary = shared.summary_after(seen, PATIENCE);
            summary["name"] = name.into();
            Ok((JSON, summary.to_string().into()))
        }
        ("POST", "/focus") => {
            let frame = read(request)?;
            shared.update(|state| state.set_focus(frame));
            Ok((JSON, "null".into()))
        }
        ("POST", "/camera") => match read::<Option<Viewpoint>>(request)? {
            Some(viewpoint) if !viewpoint.is_sound() => Err(StatusCode::BAD_REQUEST),
            viewpoint => {
                shared.update(|state| state.set_viewpoint(viewpoint));
                Ok((JSON, "null".into()))
            }
        },
        ("GET", path) => {
            let (number, ending) =
                path.strip_prefix("/frames/").and_then(|it| it.split_once('.')).unwrap_or_default();
            match (number.parse().ok().and_then(|it| shared.lock().rendition(it).cloned()), ending)
            {
                (Some(rendition), "png") => Ok(("image/png", rendition.png)),
                (Some(rendition), "json") => Ok((JSON, rendition.guides.into())),
                _ => Err(StatusCode::NOT_FOUND),
            }
        }
        _ => Err(StatusCode::NOT_FOUND),
    }
}

fn read<T: DeserializeOwned>(request: &mut Request<Body>) -> Result<T, StatusCode> {
    serde_json::from_reader(request.body_mut().take(LONGEST_BODY))
        .map_err(|_| StatusCode::BAD_REQUEST)
}

fn respond(reply: Reply) -> Response<Body> {
    let (status, (kind, content)) = match reply {
        Ok(content) => (StatusCode::OK, content),
        Err(status) => (status, ("text/plain", status.to_string().into())),
    };
    Response::builder()
        .status(status)
        .header(CONTENT_TYPE, kind)
        .header(CACHE_CONTROL, "no-store")
        .header(CONTENT_SECURITY_POLICY, POLICY)
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        // A picture that another site's page embeds is asked for with no `Origin`.
        .header("cross-origin-resource-policy", "same-origin")
        .body(content.into())
        .expect("the headers are valid")
}
