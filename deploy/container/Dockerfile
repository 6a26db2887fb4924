# From the top of the repository: docker build -f deploy/container/Dockerfile -t planwatch .
FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin planwatch

FROM build AS opentofu
ARG TOFU_VERSION=1.11.5
WORKDIR /tofu
RUN release="https://github.com/opentofu/opentofu/releases/download/v${TOFU_VERSION}" \
 && archive="tofu_${TOFU_VERSION}_linux_$(dpkg --print-architecture).tar.gz" \
 && curl -fsSLO "$release/$archive" \
 && curl -fsSLO "$release/tofu_${TOFU_VERSION}_SHA256SUMS" \
 && sha256sum --check --ignore-missing "tofu_${TOFU_VERSION}_SHA256SUMS" \
 && tar -xzf "$archive" tofu

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/planwatch --create-home planwatch
COPY --from=opentofu /tofu/tofu /usr/local/bin/tofu
COPY --from=build /src/target/release/planwatch /usr/local/bin/planwatch
ENV PLANWATCH_CONFIG=/etc/planwatch/planwatch.toml
ENV PLANWATCH_DATA_DIR=/var/lib/planwatch/data
ENV PLANWATCH_HTTP__LISTEN=0.0.0.0:7420
ENV PLANWATCH_LOG_FORMAT=json
USER 10001:10001
WORKDIR /var/lib/planwatch
VOLUME /var/lib/planwatch
EXPOSE 7420
ENTRYPOINT ["tini", "--", "planwatch"]
CMD ["serve"]
