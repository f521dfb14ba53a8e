# The default sandbox: what an agent reaches for. Corf adds its guest and a user
# when it starts a container, so any other image with Bash works as well.
ARG BASE=debian:trixie-slim
FROM ${BASE}

# sudo has an effect only on a target with root: true.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      attr bash bc bsdextrautils ca-certificates curl file git jq less make patch procps ripgrep \
      tree unzip vim-tiny xxd xz-utils bzip2 zip sqlite3 sudo \
      iproute2 lsof netcat-openbsd openssh-client rsync wget \
      gcc g++ libc6-dev pkgconf \
      python3 python3-dev python3-pip python3-venv python-is-python3 \
      nodejs npm \
 && rm -rf /var/lib/apt/lists/*

# With an archive, a program that starts opens one file for its locale instead of a dozen.
RUN localedef --add-to-archive /usr/lib/locale/C.utf8
