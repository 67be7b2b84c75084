use std::sync::Arc;

use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;

use super::*;
use crate::job::TEST_LIMITS;

/// A web server that is also a proxy to itself, and that speaks TLS to whoever starts with it.
struct Server {
    port: u16,
    certificate: String,
}

impl Server {
    async fn start() -> Self {
        let own = rcgen::generate_simple_self_signed(["localhost".to_owned(), "files.invalid".to_owned()]).unwrap();
        let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![own.cert.der().clone()],
                PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into()),
            );
        let tls = TlsAcceptor::from(Arc::new(config.unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                let mut first = [0];
                socket.peek(&mut first).await.unwrap();
                let is_tls = first == [0x16];
                if (is_tls || answer(&mut socket).await == "files.invalid:443")
                    && let Ok(mut stream) = tls.accept(socket).await
                {
                    answer(&mut stream).await;
                }
            }
        });
        Self { port, certificate: own.cert.pem() }
    }

    fn url(&self, scheme: &str, path: &str) -> String {
        format!("{scheme}://localhost:{}{path}", self.port)
    }

    /// Names a proxy that is never used, so that the machine's own proxy variables have no say.
    fn direct(&self) -> Network {
        Network { no_proxy: "localhost".into(), ..self.proxied() }
    }

    fn proxied(&self) -> Network {
        let proxy = Some(format!("http://127.0.0.1:{}", self.port));
        Network { authorities: self.certificate.clone(), proxy, no_proxy: String::new(), stall_seconds: 60 }
    }
}

/// Answers one request, and gives its target.
async fn answer(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap());
    }
    let head = String::from_utf8(head).unwrap();
    let target = head.split(' ').nth(1).unwrap().to_owned();
    let redirect = |to| format!("302 Found\r\nconnection: close\r\ncontent-length: 0\r\nlocation: {to}\r\n\r\n");
    let answer = match target.as_str() {
        "files.invalid:443" => "200 OK\r\n\r\n".to_owned(),
        "/code" | "http://files.invalid/code" => "200 OK\r\ncontent-length: 4\r\n\r\ncode".to_owned(),
        "/private" if head.contains("Basic bWU6aHVzaA==") => "200 OK\r\ncontent-length: 4\r\n\r\nmine".to_owned(),
        "/moved" => redirect("/code"),
        "/to-private" | "http://files.invalid/to-private" => redirect("/private"),
        "/elsewhere" => redirect("http://files.invalid/to-private"),
        "http://files.invalid/private" if head.contains("Basic") => {
            "200 OK\r\ncontent-length: 4\r\n\r\nleak".to_owned()
        }
        "http://files.invalid/private" => "200 OK\r\ncontent-length: 4\r\n\r\nopen".to_owned(),
        "/loop" => redirect("/loop"),
        "/short" | "/stall" => "200 OK\r\ncontent-length: 100\r\n\r\nco".to_owned(),
        "/declared-large" => "200 OK\r\ncontent-length: 5000\r\n\r\n".to_owned(),
        "/large" => format!("200 OK\r\n\r\n{}", "x".repeat(5000)),
        _ => "404 Not Found\r\ncontent-length: 0\r\n\r\n".to_owned(),
    };
    stream.write_all(format!("HTTP/1.1 {answer}").as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    if target == "/stall" {
        let _ = stream.read_u8().await;
    }
    target
}

async fn body(url: &str, network: &Network) -> Result<String, TaskFailure> {
    let mut body = Vec::new();
    let sha256 = get(url, network, TEST_LIMITS, &mut body).await?;
    assert_eq!(sha256, Sha256::of(&body));
    Ok(String::from_utf8(body).unwrap())
}

#[tokio::test]
async fn https_follows_redirects_and_needs_a_trusted_authority() {
    let server = Server::start().await;
    let url = server.url("https", "/moved");
    assert_eq!(body(&url, &server.direct()).await.unwrap(), "code");
    let untrusted = body(&url, &Network { authorities: String::new(), ..server.direct() }).await.unwrap_err();
    assert!(untrusted.message.contains("certificate"), "{untrusted}");
}

#[tokio::test]
async fn a_password_in_the_url_is_sent_and_never_shown() {
    let server = Server::start().await;
    let url = |path| server.url("http", path).replace("://", "://me:hush@");
    assert_eq!(body(&url("/private"), &server.direct()).await.unwrap(), "mine");
    assert!(!body(&url("/missing"), &server.direct()).await.unwrap_err().message.contains("hush"));
}

#[tokio::test]
async fn a_password_follows_redirects_within_its_own_origin_only() {
    let server = Server::start().await;
    let url = |path| server.url("http", path).replace("://", "://me:hush@");
    assert_eq!(body(&url("/to-private"), &server.direct()).await.unwrap(), "mine");
    assert_eq!(body(&url("/elsewhere"), &server.direct()).await.unwrap(), "open");
}

#[tokio::test]
async fn both_schemes_go_through_a_proxy() {
    let server = Server::start().await;
    for url in ["http://files.invalid/code", "https://files.invalid/code"] {
        assert_eq!(body(url, &server.proxied()).await.unwrap(), "code");
    }
}

#[tokio::test]
async fn each_way_to_fail_is_named_and_the_query_is_not() {
    let server = Server::start().await;
    for (path, stall_seconds, cause, words) in [
        ("/missing?token=hush", 60, Cause::Download, "404 Not Found"),
        ("/loop", 60, Cause::Download, "too many redirects"),
        ("/short", 60, Cause::Download, "cut short"),
        ("/declared-large", 60, Cause::Archive, "limit of 4096 bytes"),
        ("/large", 60, Cause::Archive, "limit of 4096 bytes"),
        ("/stall", 1, Cause::Download, "stalled"),
    ] {
        let failure = body(&server.url("http", path), &Network { stall_seconds, ..server.direct() }).await.unwrap_err();
        assert!(failure.message.contains(words) && !failure.message.contains("hush"), "{path}: {failure}");
        assert_eq!(failure.cause, cause, "{path}");
    }
}
