//! Stands in for the router and all functions. What a function does is in its name.
//!
//! `answers-NNN` gives that status until it is mended, `missing` does not exist until then, and `waits` answers only
//! when it is let go. Any function echoes the request's body.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use bytes::Bytes;
use fissile_wire::{
    headers::{FUNCTION, ROUTE_MISS},
    state::{POLICY_PATH, Policy},
};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpListener, sync::Semaphore};

use crate::rig::POLICY;

pub struct Router {
    pub address: SocketAddr,
    pub is_mended: AtomicBool,
    pub let_go: Semaphore,
    seen: Mutex<Vec<Arc<Request<Bytes>>>>,
}

impl Router {
    pub async fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, let_go) = (listener.local_addr().unwrap(), Semaphore::new(0));
        let router = Arc::new(Self { address, is_mended: false.into(), let_go, seen: Mutex::default() });
        let shared = router.clone();
        tokio::spawn(fissile_process::serve(listener, 4096, move |socket| {
            let router = shared.clone();
            http1::Builder::new()
                .serve_connection(TokioIo::new(socket), service_fn(move |request| router.clone().answer(request)))
        }));
        router
    }

    /// The calls of one function of the namespace `shop`, in the order in which they began.
    pub fn calls(&self, function: &str) -> Vec<Arc<Request<Bytes>>> {
        let name = format!("shop/{function}");
        self.seen.lock().iter().filter(|call| call.headers()[FUNCTION] == name).cloned().collect()
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let Ok(body) = body.collect().await.map(|body| body.to_bytes()) else { return Ok(Response::default()) };
        let name = head.headers[FUNCTION].to_str().unwrap().split_once('/').unwrap().1.to_owned();
        let (is_mended, response) = (self.is_mended.load(SeqCst), Response::builder());
        if name == "missing" && !is_mended {
            return Ok(response.status(404).header(ROUTE_MISS, "1").body(Full::default()).unwrap());
        }
        if head.uri.path().starts_with(POLICY_PATH) {
            return Ok(response
                .body(serde_json::to_string(&Policy { capacity: Some(8), ..POLICY }).unwrap().into())
                .unwrap());
        }
        self.seen.lock().push(Arc::new(Request::from_parts(head, body.clone())));
        if name == "waits" {
            self.let_go.acquire().await.unwrap().forget();
        }
        let status = name.strip_prefix("answers-").filter(|_| !is_mended).unwrap_or("200");
        Ok(response.status(status).header("content-type", "text/echo").body(body.into()).unwrap())
    }
}
