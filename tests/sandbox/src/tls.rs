//! The certificate with which the sandbox answers clients that insist on TLS.

use std::{fs, io, path::Path, sync::Arc};

use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig, crypto,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

/// A certificate and its key, in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Identity {
    pub fn read(certificate: &Path, key: &Path) -> io::Result<Self> {
        Ok(Self { certificate: fs::read(certificate)?, key: fs::read(key)? })
    }

    pub fn acceptor(&self) -> io::Result<TlsAcceptor> {
        let chain = CertificateDer::pem_slice_iter(&self.certificate).collect::<Result<_, _>>();
        let (chain, key) = (chain.map_err(io::Error::other)?, PrivateKeyDer::from_pem_slice(&self.key));
        let key = key.map_err(io::Error::other)?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let crypto = Arc::new(crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        Ok(Arc::new(config.map_err(io::Error::other)?).into())
    }
}
