# Two images: `--target server` and `--target agent`. docs/containers.md explains them.
# The defaults stand where the arguments are used, because Compose 1 passes an unset one as empty.
ARG BUILD_IMAGE
ARG RUNTIME_IMAGE

FROM ${BUILD_IMAGE:-rust:1.95-slim-bookworm} AS build-server
# burn's backends, separated by commas: flex, ndarray.
ARG BACKENDS
WORKDIR /source
COPY . .
# A checkout or an archive from Windows may have CRLF line ends and no executable bits, and the scripts would not start.
RUN sed -i 's/\r$//' docker/* && chmod 755 docker/*
# Naming both packages gives both programs the same features, so that the agent reuses what the server compiled.
ENV BUILD="cargo build --release --locked -p auv-server -p auv-agent --no-default-features --features ${BACKENDS:-flex}"
ENV CARGO_PROFILE_RELEASE_STRIP=true
RUN $BUILD --bin auv-server

FROM ${RUNTIME_IMAGE:-debian:bookworm-slim} AS runtime
RUN useradd --uid 10001 --no-create-home auv && install -d -o auv -g auv /credentials /work /work/runs
USER 10001:10001
WORKDIR /work

FROM runtime AS server
COPY --from=build-server /source/target/release/auv-server /usr/local/bin/
COPY --from=build-server /source/docker/serve /source/docker/set-up /usr/local/bin/
VOLUME /credentials
EXPOSE 50051
HEALTHCHECK --interval=5s --timeout=15s --retries=5 CMD AUV_CA=/credentials/cert.pem auv-server check
ENTRYPOINT ["serve"]

FROM build-server AS build-agent
RUN $BUILD --bin auv-agent

FROM runtime AS agent
COPY --from=build-agent /source/target/release/auv-agent /usr/local/bin/
# What it writes stays writable by its folder's group, through which the host's user can delete it.
ENTRYPOINT ["sh", "-c", "umask 002 && exec auv-agent \"$@\"", "auv-agent"]
CMD ["--help"]
