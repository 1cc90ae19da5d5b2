//! The listeners and the background work, started and stopped together.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use actix_web::{
    App, HttpResponse, HttpServer,
    dev::ServerHandle,
    middleware::{Condition, DefaultHeaders, from_fn},
    web::{self, Data},
};
use counterfoil_ledger::{Error, Ledger};
use prometheus::{TEXT_FORMAT, TextEncoder};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::sleep,
};

use crate::{
    Config, StartError,
    config::check_exposure,
    duties, request_log, routes,
    service::Service,
    sockets,
    tls::Certificate,
    transit::{self, Budgets},
    webhooks, witnessing,
};

/// How long requests under way get to finish when the server stops.
const DRAIN_SECONDS: u64 = 10;
/// Longer than a usual proxy's, so that the proxy closes first and never meets a closing socket.
const KEEP_ALIVE: Duration = Duration::from_secs(120);

/// A ledger that has been quiet for this long logs the time as it stops, so that a restart finds no gap.
const LAST_TICK_MS: i64 = 120_000;
/// Between looks at a disk that has stopped the writing. It doubles while each try soon fails again.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Server {
    /// It outlives a reopening of the ledger, during which new connections wait in its backlog.
    socket: TcpListener,
    config: Config,
    address: SocketAddr,
    listeners: Vec<ServerHandle>,
    serving: JoinSet<io::Result<()>>,
    background: JoinSet<()>,
    service: Data<Service>,
}

impl Server {
    /// It answers as soon as this returns.
    pub async fn start(ledger: Ledger, config: Config) -> Result<Self, StartError> {
        check_exposure(&config)?;
        Self::start_on(None, ledger, config).await
    }

    async fn start_on(
        socket: Option<TcpListener>,
        ledger: Ledger,
        mut config: Config,
    ) -> Result<Self, StartError> {
        let certificate = config.tls.as_ref().map(Certificate::load).transpose()?;
        let service = Data::new(Service::new(Arc::new(ledger), &config)?);
        witnessing::check_history(&service.witnessing).await?;
        let (mut running, mut background) = (Vec::new(), JoinSet::new());
        webhooks::start(&service.feed, &config.webhooks, &mut background)?;
        let (shared, budgets) = (service.clone(), Data::new(Budgets::default()));
        let api = HttpServer::new(move || {
            let private = DefaultHeaders::new()
                .add(("cache-control", "no-store"))
                .add(("x-content-type-options", "nosniff"));
            let app = App::new()
                .app_data(shared.clone())
                .app_data(Data::from(shared.witnessing.clone()))
                .app_data(budgets.clone())
                .wrap(from_fn(witnessing::weigh_shown))
                .wrap(from_fn(transit::answer));
            #[cfg(feature = "cluster")]
            let app = app
                .configure(|app| crate::cluster::mount(app, &shared))
                .wrap(Condition::new(
                    !shared.ledger.role().is_alone(),
                    from_fn(crate::cluster::direct),
                ));
            app.wrap(private)
                .wrap(Condition::new(
                    request_log::is_wanted(),
                    from_fn(request_log::log),
                ))
                .configure(crate::console::mount)
                .configure(routes::mount)
        });
        let api = api
            .keep_alive(KEEP_ALIVE)
            .max_connections(sockets::connections_per_worker())
            .tcp_nodelay(true)
            .shutdown_timeout(DRAIN_SECONDS)
            .disable_signals();
        let socket = socket.map_or_else(|| sockets::listen(config.listen), Ok);
        let socket = socket.map_err(|cause| StartError::Listen(config.listen, cause))?;
        let api = socket.try_clone().and_then(|socket| match &certificate {
            Some(certificate) => api.listen_rustls_0_23(socket, certificate.server_config()),
            None => api.listen(socket),
        });
        let api = api.map_err(|cause| StartError::Listen(config.listen, cause))?;
        let address = api.addrs()[0];
        #[cfg(feature = "cluster")]
        crate::cluster::stand(&service, &config, address)?;
        running.push(api.run());

        if let Some(listen) = config.metrics_listen {
            let shared = service.clone();
            let app = move || {
                App::new()
                    .app_data(shared.clone())
                    .route("/metrics", web::get().to(scrape))
            };
            let scraped = HttpServer::new(app)
                .workers(1)
                .shutdown_timeout(0)
                .disable_signals();
            let scraped = scraped
                .bind(listen)
                .map_err(|cause| StartError::Listen(listen, cause))?;
            config.metrics_listen = Some(scraped.addrs()[0]);
            running.push(scraped.run());
        }

        if let Some(certificate) = certificate {
            background.spawn(certificate.follow_renewals());
        }
        witnessing::spawn(&service.witnessing, &mut background);
        background.spawn(service.resolver.clone().run());
        background.spawn(counterfoil_notices::dispatch(service.courier.clone()));
        duties::spawn(&service, &mut background);
        let entries = service.ledger.checkpoint().head().size;
        tracing::info!(%address, entries, version = env!("CARGO_PKG_VERSION"), "serving");
        Ok(Self {
            socket,
            config,
            address,
            listeners: running.iter().map(|server| server.handle()).collect(),
            serving: running.into_iter().collect(),
            background,
            service,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.config.metrics_listen
    }

    /// Serves until SIGINT or SIGTERM, then stops. If a disk stops the writing and later takes
    /// writes again, it closes the ledger and serves the one that `open` gives, as a restart would.
    pub async fn run(
        mut self,
        open: impl AsyncFn() -> Result<Ledger, Error>,
    ) -> Result<(), StartError> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut told_to_stop = pin!(async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        });
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            tokio::select! {
                () = &mut told_to_stop => break,
                () = self.until_it_can_resume(pause) => {}
            }
            pause = match started.elapsed() < 2 * LONGEST_PAUSE {
                true => LONGEST_PAUSE.min(2 * pause),
                false => FIRST_PAUSE,
            };
            tracing::info!("the writing can go on, so the folder is opened anew");
            let (socket, config) = (self.socket.try_clone()?, self.config.clone());
            // No request under way can write, and a drain would keep new ones waiting.
            self.close(false).await;
            let ledger = tokio::select! {
                () = &mut told_to_stop => return Ok(()),
                ledger = open_patiently(&open, pause) => ledger?,
            };
            self = Self::start_on(Some(socket), ledger, config).await?;
        }
        tracing::info!("stopping");
        self.stop().await;
        Ok(())
    }

    async fn until_it_can_resume(&self, pause: Duration) {
        loop {
            sleep(pause).await;
            let it = self.service.clone();
            if web::block(move || it.ledger.can_resume() && witnessing::keep_proof(&it.witnessing))
                .await
                .unwrap_or(false)
            {
                return;
            }
        }
    }

    /// Finishes the requests under way, and closes the ledger.
    pub async fn stop(self) {
        self.close(true).await;
    }

    async fn close(mut self, drain: bool) {
        drop(self.socket);
        #[cfg(feature = "cluster")]
        if let Some(node) = self.service.ledger.role().node::<counterfoil_kafka::Node>() {
            node.resign();
        }
        self.service.closing.send_replace(true);
        for listener in &self.listeners {
            listener.stop(drain).await;
        }
        self.serving.join_all().await;
        // Only now, since a request may have been waiting for a DID document or a witness.
        self.background.shutdown().await;
        self.service.claims.tally(&self.service.ledger).await;
        if self.service.ledger.role().is_alone() {
            self.service.ledger.keep_time(LAST_TICK_MS).await;
        }
        // Workers let go of the service as their threads end, and the last holder closes the ledger.
        let ledger = self.service.ledger.clone();
        drop(self.service);
        for _ in 0..DRAIN_SECONDS * 100 {
            if Arc::strong_count(&ledger) == 1 {
                break;
            }
            sleep(Duration::from_millis(10)).await;
        }
    }
}

async fn open_patiently(
    open: impl AsyncFn() -> Result<Ledger, Error>,
    pause: Duration,
) -> Result<Ledger, Error> {
    loop {
        match open().await {
            Err(cause) if cause.is_of_disk() => {
                tracing::error!(%cause, "the folder does not open, and will be tried again")
            }
            opened => return opened,
        }
        sleep(pause).await;
    }
}

async fn scrape(service: Data<Service>) -> HttpResponse {
    let view = service.ledger.await_view().await;
    if let Err(cause) = service.metrics.read_alerts(&view) {
        tracing::error!(%cause, "alerts could not be counted");
    }
    if let Err(cause) = service.metrics.read_backup_age(&service.ledger) {
        tracing::error!(%cause, "the time of the last backup could not be read");
    }
    service.witnessing.measure(view.head().size);
    let text = TextEncoder::new().encode_to_string(&service.ledger.metrics().gather());
    HttpResponse::Ok()
        .content_type(TEXT_FORMAT)
        .body(text.expect("the registry gathers only whole metrics"))
}
