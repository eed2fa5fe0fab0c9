//! Just enough of an HTTP server to misbehave on purpose, which the libraries do not allow.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use serde_json::{Value, json};
use url::Url;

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
    /// Half of the body, and then silence.
    Stalled,
    /// Only silence.
    Never,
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
pub fn serve(listener: TcpListener, answer: impl Fn(Request) -> Reply + Send + Sync + 'static) {
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || converse(&stream, &*answer));
        }
    });
}

fn converse(mut stream: &TcpStream, answer: &dyn Fn(Request) -> Reply) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(request) = read_request(&mut reader)? {
        let Reply { status, headers, body, delivery } = answer(request);
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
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
