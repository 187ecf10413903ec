#!/bin/sh
# Install the locked environment into .venv, and Redis if there is none. Run by make, which sets PATH.
set -eu

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"
    elif [ -t 0 ]; then have sudo && sudo "$@"
    else have sudo && sudo -n "$@"
    fi
}

apt_install() {
    have apt-get && as_root apt-get update -qq &&
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

install_uv() {
    # Debian ships venv apart from Python.
    python3 -m venv .tools/uv || { apt_install python3-venv && python3 -m venv .tools/uv; }
    .tools/uv/bin/pip install --quiet uv
}

install_redis() {
    # On Debian the redis-server package starts a system service. Its program is in redis-tools,
    # which acts as the server when it is called by that name.
    if apt_install redis-tools; then
        mkdir -p .tools/redis/bin && ln -sf "$(command -v redis-check-rdb)" .tools/redis/bin/redis-server
        return
    fi
    have brew && brew install redis && return
    have dnf && { as_root dnf install -y valkey || as_root dnf install -y redis; } && return
    have apk && as_root apk add redis && return
    have pacman && as_root pacman -S --noconfirm valkey && return
    for conda in micromamba mamba conda; do
        have $conda && $conda create -y -q -p "$PWD/.tools/redis" --override-channels -c conda-forge redis-server && return
    done
    echo "Could not install Redis. Put redis-server or valkey-server on PATH, then try again." >&2
    return 1
}

uv --version >/dev/null 2>&1 || install_uv
uv sync --locked --inexact --compile-bytecode --quiet "$@"
# Compiles the engine's few loops if they have changed, so that no worker has to.
.venv/bin/python -c 'from fda_engine import loops; loops.load()'
# The workbench is tested in a browser. Without one, those tests are skipped and say so.
if [ -n "${WITH_BROWSER:-}" ] && ! have chromium && ! have chromium-browser && ! have google-chrome; then
    apt_install chromium >/dev/null || echo "Could not install Chromium." >&2
fi
have redis-server || have valkey-server || install_redis
