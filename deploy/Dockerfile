# From the repository's root: docker build -f deploy/Dockerfile -t regreen .
FROM node:22-trixie-slim AS node

FROM python:3.12-slim-trixie AS build
WORKDIR /source
COPY requirements/runtime.txt .
RUN python -m venv /opt/regreen && /opt/regreen/bin/pip install --require-hashes --no-deps -r runtime.txt
COPY . .
RUN /opt/regreen/bin/pip install --no-deps .

FROM python:3.12-slim-trixie
# Repairs install further toolchains from conda-forge. The compiler is for packages that have no wheel.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap build-essential git ripgrep socat tini util-linux \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
COPY --from=build /opt/regreen /opt/regreen
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && ln -s /opt/regreen/bin/regreen /usr/local/bin/regreen \
    && useradd --uid 10001 --user-group --create-home regreen

USER 10001:10001
WORKDIR /home/regreen
# Installs srt. With an address set, `setup` leaves out Temporal's dev server.
RUN TEMPORAL_ADDRESS=temporal:7233 regreen setup
# Workspaces and caches. Nothing here needs to outlive the container.
VOLUME /home/regreen

ENTRYPOINT ["tini", "--", "regreen"]
CMD ["worker"]
