# The gateway, and the guest that it gives to pods. `make deploy-images` builds both programs, and then this.
ARG BASE=debian:trixie-slim
FROM ${BASE}

# OpenSSH is for remote targets. tini reaps what its connections leave behind.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 65532 corf \
 && useradd --uid 65532 --gid corf --home-dir /var/lib/corf --no-create-home --key UID_MAX=65532 corf \
 && install -d -o corf -g corf -m 0700 /var/lib/corf
COPY corf corf-guest /usr/local/bin/

# The state is below the volume's root, whose owner and mode are the platform's to choose.
ENV CORF_HOME=/var/lib/corf/state CORF_AUTOSTART=0
USER 65532:65532
EXPOSE 18789
ENTRYPOINT ["tini", "--", "corf"]
CMD ["gateway"]
