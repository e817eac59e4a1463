# Two images: `slim` has fleetdiff, git and bubblewrap; `full`, the default, adds Puppet, OpenTofu, Terragrunt and Salt.
# docs/install.md says what the sandbox needs from the container engine.
ARG GO_VERSION=1.26
ARG TOFU_VERSION=1.11.5

FROM --platform=$BUILDPLATFORM golang:${GO_VERSION}-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN GOARCH=$TARGETARCH make build VERSION=$VERSION

FROM ghcr.io/opentofu/opentofu:${TOFU_VERSION}-minimal AS tofu

FROM debian:bookworm-slim AS base
# tini reaps what killed sandboxes and git leave behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/fleetdiff --shell /usr/sbin/nologin fleetdiff \
    && install -d -o fleetdiff -g fleetdiff -m 700 /var/lib/fleetdiff
ENV FLEETDIFF_LISTEN=0.0.0.0:8080 FLEETDIFF_DATA_DIR=/var/lib/fleetdiff
WORKDIR /var/lib/fleetdiff
EXPOSE 8080
ENTRYPOINT ["tini", "--", "fleetdiff"]
CMD ["serve"]

FROM base AS slim
COPY --from=build /src/fleetdiff /usr/local/bin/fleetdiff
USER 10001:10001

FROM base AS salt
ARG SALT_VERSION=3008.4
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev python3-venv \
    && python3 -m venv /usr/local/lib/salt \
    && /usr/local/lib/salt/bin/pip install --no-cache-dir "salt==$SALT_VERSION"

# The program comes from Terragrunt's own release, and must match that release's checksum.
FROM --platform=$BUILDPLATFORM golang:${GO_VERSION}-bookworm AS terragrunt
ARG TERRAGRUNT_VERSION=1.0.6
ARG TARGETARCH
WORKDIR /download
RUN release="https://github.com/gruntwork-io/terragrunt/releases/download/v$TERRAGRUNT_VERSION" \
    && curl -fsSL --remote-name-all "$release/terragrunt_linux_$TARGETARCH" "$release/SHA256SUMS" \
    && sha256sum --check --ignore-missing SHA256SUMS \
    && install -m 755 "terragrunt_linux_$TARGETARCH" /usr/local/bin/terragrunt

FROM base AS full
RUN apt-get update \
    && apt-get install -y --no-install-recommends puppet-agent python3 r10k \
    && rm -rf /var/lib/apt/lists/*
# The sandbox shows a change's code /usr and little else, so every tool lives there.
COPY --from=salt /usr/local/lib/salt /usr/local/lib/salt
RUN ln -s /usr/local/lib/salt/bin/salt-call /usr/local/bin/salt-call
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/tofu
COPY --from=terragrunt /usr/local/bin/terragrunt /usr/local/bin/terragrunt
COPY --from=build /src/fleetdiff /usr/local/bin/fleetdiff
USER 10001:10001
