//! Just enough of an HTTP server to misbehave on purpose, which the libraries do not allow.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::Arc,
    thread,
    time::Duration,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use url::Url;

/// The certificate and key of a server that speaks TLS.
pub const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/loopback.pem");

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Absolute, as it arrives from a client that takes this server for a proxy.
    pub url: Url,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    pub fn path(&self) -> &str {
        self.url.path()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.query(name).map(|value| value.parse().unwrap())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Delivery {
    #[default]
    Whole,
    /// Half of the body, and then the connection closes.
    CutOff,
    /// The body with no stated length, and then the connection closes.
    Unmeasured,
    /// Half of the body, and then silence.
    Stalled,
    /// Only silence.
    Never,
    /// The body over and over, with this pause between.
    Endless(Duration),
}

impl Reply {
    pub fn text(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self { status, body: body.as_ref().to_vec(), ..Self::default() }
    }

    pub fn json(body: Value) -> Self {
        Self::text(200, body.to_string())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { status, ..Self::json(json!({"message": message})) }
    }

    pub fn redirect(status: u16, location: String) -> Self {
        Self::text(status, "").header("location", location)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Answers on a thread for each connection, until the tests end.
pub fn serve(listener: TcpListener, secure: bool, answer: impl Fn(Request) -> Reply + Send + Sync + 'static) {
    let (answer, tls) = (Arc::new(answer), secure.then(tls));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (answer, tls) = (answer.clone(), tls.clone());
            stream.set_nodelay(true).ok();
            thread::spawn(move || match tls {
                Some(tls) => {
                    converse(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &*answer)
                }
                None => converse(stream, &*answer),
            });
        }
    });
}

fn tls() -> Arc<ServerConfig> {
    #[expect(deprecated, reason = "it is the provider that the product uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let certificate = CertificateDer::from_pem_file(CERTIFICATE).unwrap();
    let key = PrivateKeyDer::from_pem_file(CERTIFICATE).unwrap();
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap())
}

fn converse(stream: impl Read + Write, answer: &dyn Fn(Request) -> Reply) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    while let Some(request) = read_request(&mut reader)? {
        let Reply { status, headers, body, delivery } = answer(request);
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let stream = reader.get_mut();
        if let Delivery::Endless(pause) = delivery {
            write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\n")?;
            loop {
                stream.write_all(&body)?;
                thread::sleep(pause);
            }
        }
        if delivery == Delivery::Unmeasured {
            write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\n")?;
            return stream.write_all(&body);
        }
        let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
        let sent = if delivery == Delivery::Whole { body.len() } else { body.len() / 2 };
        if delivery != Delivery::Never {
            stream.write_all(&[head.as_bytes(), &body[..sent]].concat())?;
        }
        if delivery == Delivery::CutOff {
            break;
        }
    }
    Ok(())
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Option<Request>> {
    let lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lines: Vec<_> = lines.collect();
    let Some((first, headers)) = lines.split_first() else { return Ok(None) };
    let headers = headers.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let (Some(host), [method, target, _]) = (headers.get("host"), &first.split(' ').collect::<Vec<_>>()[..])
    else {
        return Ok(None);
    };
    let mut body = Vec::new();
    if let Some(length) = headers.get("content-length") {
        reader.take(length.parse().unwrap()).read_to_end(&mut body)?;
    }
    let url = Url::parse(&format!("http://{host}")).unwrap().join(target).unwrap();
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Ok(Some(Request { method: (*method).to_owned(), url, headers, body }))
}
