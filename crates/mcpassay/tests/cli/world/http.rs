//! A small HTTP server on loopback that can also misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Decoded, without its first slash or its query.
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    pub body: String,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub delay: Duration,
    /// Sends half the body, and closes.
    pub is_cut: bool,
    /// Sends the body again and again, with this pause.
    pub repeats: Option<Duration>,
}

impl Reply {
    pub fn of(status: u16, body: impl ToString) -> Self {
        Self { status, body: body.to_string().into_bytes(), ..Self::default() }
    }

    pub fn ok(body: Value) -> Self {
        Self::of(200, body)
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Serves until the tests end, and gives `host:port`.
pub fn serve(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || converse(stream, &*answer));
        }
    });
    address
}

fn converse(mut stream: TcpStream, answer: &impl Fn(&Request) -> Reply) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    loop {
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let url = url::Url::parse("http://x").ok()?.join(head.first()?.split(' ').nth(1)?).ok()?;
        let headers: HashMap<String, String> = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.into()))
            .collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let path = percent_encoding::percent_decode_str(&url.path()[1..]).decode_utf8_lossy().into();
        let reply = answer(&Request {
            method: head[0].split(' ').next()?.into(),
            path,
            query: url.query_pairs().into_owned().collect(),
            headers,
            body: String::from_utf8(body).ok()?,
        });
        thread::sleep(reply.delay);
        let extra: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        if let Some(pause) = reply.repeats {
            write!(stream, "HTTP/1.1 {} X\r\n{extra}\r\n", reply.status).ok()?;
            loop {
                stream.write_all(&reply.body).ok()?;
                thread::sleep(pause);
            }
        }
        let head = format!("HTTP/1.1 {} X\r\ncontent-length: {}\r\n{extra}\r\n", reply.status, reply.body.len());
        stream
            .write_all(&[head.as_bytes(), &reply.body[..reply.body.len() / if reply.is_cut { 2 } else { 1 }]].concat())
            .ok()?;
        if reply.is_cut {
            return None;
        }
    }
}
