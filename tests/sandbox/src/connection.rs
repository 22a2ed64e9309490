//! Connections, with or without TLS, that a request handler can reset, which an HTTP server does not otherwise allow.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll},
};

use axum::{
    extract::connect_info::Connected,
    serve::{IncomingStream, Listener},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;

/// The first byte of a TLS connection, with which no HTTP request begins.
const TLS_HANDSHAKE: u8 = 0x16;

/// A handler's grip on its connection.
#[derive(Clone, Debug, Default)]
pub struct ResetSwitch(Arc<AtomicBool>);

impl ResetSwitch {
    /// Makes the next write send a TCP reset instead.
    pub fn trip(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// What a handler knows of its connection.
#[derive(Clone)]
pub struct Peer {
    pub reset: ResetSwitch,
    pub has_tls: bool,
}

impl Connected<IncomingStream<'_, ResettableListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, ResettableListener>) -> Self {
        match stream.io() {
            Either::Left(plain) => Self { reset: plain.switch.clone(), has_tls: false },
            Either::Right(secure) => Self { reset: secure.get_ref().0.switch.clone(), has_tls: true },
        }
    }
}

type Stream = Either<Connection, Box<TlsStream<Connection>>>;

/// Takes plain connections and, if it has a certificate, TLS ones on the same port.
pub struct ResettableListener {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    /// Each opens by itself, so that a silent client holds up no other.
    opening: JoinSet<io::Result<(Stream, SocketAddr)>>,
}

impl ResettableListener {
    pub fn new(listener: TcpListener, tls: Option<TlsAcceptor>) -> Self {
        Self { listener, tls, opening: JoinSet::new() }
    }
}

impl Listener for ResettableListener {
    type Io = Stream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            tokio::select! {
                (stream, peer) = Listener::accept(&mut self.listener) => {
                    self.opening.spawn(open(stream, peer, self.tls.clone()));
                }
                Some(opened) = self.opening.join_next() => {
                    if let Ok(Ok(connection)) = opened {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        self.listener.local_addr()
    }
}

async fn open(stream: TcpStream, peer: SocketAddr, tls: Option<TlsAcceptor>) -> io::Result<(Stream, SocketAddr)> {
    // Without this a connection still works, but its timings include Nagle's delay.
    stream.set_nodelay(true).ok();
    let mut first = [0];
    stream.peek(&mut first).await?;
    let connection = Connection { stream, switch: ResetSwitch::default() };
    match tls {
        Some(tls) if first == [TLS_HANDSHAKE] => Ok((Either::Right(Box::new(tls.accept(connection).await?)), peer)),
        _ => Ok((Either::Left(connection), peer)),
    }
}

pub struct Connection {
    stream: TcpStream,
    switch: ResetSwitch,
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.switch.0.load(Ordering::Relaxed) {
            self.stream.set_zero_linger()?;
            return Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()));
        }
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
