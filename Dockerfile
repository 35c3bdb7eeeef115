FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --locked --release --bin mcpassay

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --home-dir /data --create-home mcpassay
COPY --from=build /source/target/release/mcpassay /usr/local/bin/
USER mcpassay
WORKDIR /data
# Settings are read from /etc/mcpassay/mcpassay.toml.
ENV MCPASSAY_HOME=/data XDG_CONFIG_HOME=/etc
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["mcpassay"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
