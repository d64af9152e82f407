//! Sends a request, and follows its redirects.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use caulk_base::Diagnostic;
use ureq::{Agent, AsSendBody, Body, Proxy, ProxyProtocol, SendBody, http};

use crate::{FetchError, Method, Proxies, Request, Response, Retries, Trust, Url};

const MOST_REDIRECTS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Options {
    pub trust: Trust,
    pub proxies: Proxies,
    pub retries: Retries,
    /// How long a connection may be silent. A transfer that moves may take any time.
    pub timeout: Duration,
    /// Refuses every host but this machine.
    pub offline: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            trust: Trust::default(),
            proxies: Proxies::default(),
            retries: Retries::default(),
            timeout: Duration::from_secs(120),
            offline: false,
        }
    }
}

/// Keeps connections open between requests. Threads can share it.
pub struct Client {
    options: Options,
    agent: Agent,
    was_answered: AtomicBool,
}

impl Client {
    pub fn new(options: Options) -> Self {
        let config = Agent::config_builder()
            .user_agent(concat!("caulk/", env!("CARGO_PKG_VERSION")))
            .tls_config(options.trust.config())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT.min(options.timeout)))
            .timeout_per_read(Some(options.timeout))
            .timeout_per_write(Some(options.timeout))
            .input_buffer_size(BUFFER_BYTES)
            .output_buffer_size(BUFFER_BYTES);
        Self { options, agent: config.build().new_agent(), was_answered: AtomicBool::new(false) }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Sends the request once and follows redirects. An HTTP error status is returned as a
    /// response.
    pub fn send(&self, request: &Request<'_>) -> Result<Response, FetchError> {
        let mut url = request.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send_to(&url, request)?;
            let is_read = [Method::GET, Method::HEAD].contains(&request.method);
            let redirects =
                matches!((response.status(), is_read), (307 | 308, _) | (301..=303, true));
            let Some(location) = response.header("location").filter(|_| redirects) else {
                return Ok(response);
            };
            let next =
                url.join(location).map_err(|error| error.context(format!("{url} redirects")))?;
            self.refuse_downgrade(&url, &next)?;
            if request.body_is_secret && !next.has_origin_of(&request.url) {
                return Ok(response);
            }
            url = next;
        }
        let endless = format!("{} redirects more than {MOST_REDIRECTS} times", request.url);
        Err(Diagnostic::error(endless).into())
    }

    /// Fails if a verified HTTPS server redirects to plain HTTP.
    pub fn refuse_downgrade(&self, from: &Url, to: &Url) -> Result<(), Diagnostic> {
        if from.is_tls() && !to.is_tls() && !self.options.trust.skips_verification {
            return Err(Diagnostic::error(format!("{from} leads to {to}, which has no TLS"))
                .help("--tls-verify=false allows that"));
        }
        Ok(())
    }

    pub(crate) fn was_answered(&self) -> bool {
        self.was_answered.load(Ordering::Relaxed)
    }

    fn send_to(&self, url: &Url, request: &Request<'_>) -> Result<Response, FetchError> {
        if self.options.offline && !url.is_loopback() {
            let offline = Diagnostic::error(format!("cannot reach {url}: caulk is offline"));
            return Err(offline.help("unset CAULK_OFFLINE to go beyond this machine").into());
        }
        let proxy = self.options.proxies.route(url)?;
        let failed = |error| FetchError::of_request(url, proxy.as_ref(), error);
        let mut head = http::Request::builder().method(&request.method).uri(url.without_login());
        for (name, value) in &request.headers {
            head = head.header(*name, value);
        }
        if let Some(value) =
            request.authorization.as_ref().filter(|_| url.has_origin_of(&request.url))
        {
            head = head.header("authorization", value);
        }
        let tunnel = proxy.as_ref().map(tunnel).transpose().map_err(failed)?;
        let inner = match request.body {
            Some((size, open)) => {
                let mut content = BodyReader { reader: open()?, failure: None };
                let body = SendBody::from_reader(&mut content);
                let sent = self.run(head.header("content-length", size), body, tunnel);
                sent.map_err(|error| content.failure.map_or_else(|| failed(error), Into::into))?
            }
            None if request.method == Method::POST => self.run(head, "", tunnel).map_err(failed)?,
            None => self.run(head, (), tunnel).map_err(failed)?,
        };
        self.was_answered.store(true, Ordering::Relaxed);
        Ok(Response { url: url.clone(), inner })
    }

    fn run(
        &self,
        head: http::request::Builder,
        body: impl AsSendBody,
        tunnel: Option<Proxy>,
    ) -> Result<http::Response<Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(head.body(body)?).proxy(tunnel).build())
    }
}

fn tunnel(proxy: &Url) -> Result<Proxy, ureq::Error> {
    let protocol = if proxy.is_tls() { ProxyProtocol::Https } else { ProxyProtocol::Http };
    let builder = Proxy::builder(protocol).host(proxy.host()).port(proxy.port());
    match proxy.login() {
        Some((user, password)) => builder.username(user).password(password).build(),
        None => builder.build(),
    }
}

/// Records an error in reading the request's body, so that it is not mistaken for a network
/// failure.
struct BodyReader<'a> {
    reader: Box<dyn Read + 'a>,
    failure: Option<Diagnostic>,
}

impl Read for BodyReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.reader.read(buffer);
        result.inspect_err(|error| self.failure = Some(Diagnostic::error(error.to_string())))
    }
}
