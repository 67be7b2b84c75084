//! Serves admission to the API server.

mod lookup;
mod tls;
mod trust;

use std::{convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use bytes::Bytes;
use fissile_context::Context;
use fissile_crds::Kind;
use fissile_process as process;
use fissile_process::monitor::text;
use fissile_webhooks::{Decision, Request as AdmissionRequest, review};
use http::{
    HeaderValue, Method, Request, Response, StatusCode,
    header::{CONNECTION, CONTENT_TYPE},
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus::{
    HistogramVec, IntCounterVec, register_histogram_vec_with_registry, register_int_counter_vec_with_registry,
};
use serde::Deserialize;
use tokio::{net::TcpStream, sync::Semaphore, time::timeout};

use self::{lookup::LiveCluster, tls::Certificate};

/// Where reviews go when another party writes the webhook's configuration, as OLM does.
const OPEN_PATH: &str = "/validate";
/// A review holds the new and the old object, and the API server takes 3 MiB for each.
const BODY_LIMIT: usize = 7 << 20;
const REVIEWS_AT_ONCE: usize = 32;
const CONNECTION_LIMIT: usize = 512;
const READ_DEADLINE: Duration = Duration::from_secs(5);
/// Longer than the API server keeps an idle connection, so that it never sends on one that we just closed.
const IDLE_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, clap::Args)]
#[group(id = "webhook")]
pub struct Settings {
    /// A folder with the webhook's tls.crt and tls.key. Whoever puts them there, as OLM does, also
    /// makes the API server trust them.
    #[arg(long, env = "FISSILE_WEBHOOK_CERT_DIR")]
    webhook_cert_dir: Option<PathBuf>,
    /// The port on which the API server reaches the webhook.
    #[arg(long, env = "FISSILE_WEBHOOK_PORT", default_value_t = 9443)]
    webhook_port: u16,
}

pub async fn run(context: Arc<Context>, routes: fissile_routes::Index, settings: Settings) -> anyhow::Result<()> {
    let hold = context.hold_readiness("the webhook's configuration to trust this install");
    let listener = process::listen(settings.webhook_port)?;
    let is_caller_known = settings.webhook_cert_dir.is_none();
    let path = if is_caller_known { trust::secret_path(&context) } else { OPEN_PATH.to_owned() };
    let certificate = match settings.webhook_cert_dir {
        Some(folder) => {
            drop(hold);
            Certificate::mounted(folder)?
        }
        None => {
            tokio::spawn(trust::keep(context.clone(), hold));
            Certificate::own(context.tls.clone())?
        }
    };
    let server = Arc::new(Server {
        metrics: Metrics::register(&context.metrics)?,
        cluster: LiveCluster { context, routes, is_caller_known },
        path,
        reviews: Semaphore::new(REVIEWS_AT_ONCE),
        certificate,
    });
    match process::serve(listener, CONNECTION_LIMIT, |socket| server.clone().converse(socket)).await {}
}

struct Server {
    path: String,
    cluster: LiveCluster,
    certificate: Certificate,
    reviews: Semaphore,
    metrics: Metrics,
}

#[derive(Deserialize)]
struct AdmissionReview {
    request: AdmissionRequest,
}

impl Server {
    async fn converse(self: Arc<Self>, socket: TcpStream) -> anyhow::Result<()> {
        socket.set_nodelay(true)?;
        let stream = timeout(READ_DEADLINE, self.certificate.acceptor().accept(socket)).await??;
        let service = service_fn(|request| async {
            let mut response = self.answer(request).await;
            // Closing unannounced could cross the next review, which the API server would then admit unchecked.
            if self.cluster.context.stopping.is_cancelled() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_LIMIT);
        Ok(http.serve_connection(TokioIo::new(stream), service).await?)
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let is_our_path = verify_slices_are_equal(request.uri().path().as_bytes(), self.path.as_bytes()).is_ok();
        if request.method() != Method::POST || !is_our_path {
            return text(StatusCode::FORBIDDEN, "this webhook answers only the API server\n");
        }
        let _turn = self.reviews.acquire().await;
        let body = match timeout(READ_DEADLINE, Limited::new(request.into_body(), BODY_LIMIT).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(error)) => return text(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}\n")),
            Err(_) => return text(StatusCode::REQUEST_TIMEOUT, "the body took too long\n"),
        };
        let request = match serde_json::from_slice::<AdmissionReview>(&body) {
            Ok(review) => review.request,
            Err(error) => return text(StatusCode::BAD_REQUEST, format!("not an AdmissionReview: {error}\n")),
        };
        let kind = Kind::from_name(&request.kind.kind).map_or("other", Kind::name);
        let _timer = self.metrics.seconds.with_label_values(&[kind]).start_timer();
        let decision = review(&request, &self.cluster).await;
        self.metrics.reviews.with_label_values(&[kind, result(&decision)]).inc();
        let mut response = text(StatusCode::OK, serde_json::json!(decision.to_review(&request.uid)).to_string());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

fn result(decision: &Decision) -> &'static str {
    match (decision.is_allowed(), decision.warnings.is_empty()) {
        (false, _) => "denied",
        (true, false) => "warned",
        (true, true) => "allowed",
    }
}

struct Metrics {
    reviews: IntCounterVec,
    seconds: HistogramVec,
}

impl Metrics {
    fn register(registry: &prometheus::Registry) -> prometheus::Result<Self> {
        Ok(Self {
            reviews: register_int_counter_vec_with_registry!(
                "fissile_admission_reviews_total",
                "Admission reviews, by kind and result: allowed, warned or denied.",
                &["kind", "result"],
                registry
            )?,
            seconds: register_histogram_vec_with_registry!(
                "fissile_admission_seconds",
                "How long an admission review takes.",
                &["kind"],
                vec![0.0005, 0.002, 0.01, 0.05, 0.25, 1.0, 5.0],
                registry
            )?,
        })
    }
}
