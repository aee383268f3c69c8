# The control plane. It is no image for jobs: they need nothing from it, and it holds the examples' eval tasks.
ARG NODE_IMAGE=node:22-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /opt/trainplane
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.mjs && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE}
# The compiler is for environments whose packages have no wheel, as one of reasoning-gym's has not.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates gcc libc6-dev python3-dev python3-venv tini \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/trainplane
COPY --from=build /opt/trainplane/package.json /opt/trainplane/LICENSE ./
COPY --from=build /opt/trainplane/node_modules node_modules
COPY --from=build /opt/trainplane/dist dist
COPY bin bin
COPY examples examples
COPY python python
ENV PATH=/opt/trainplane/bin:$PATH \
  TUNEPLANE_HOME=/var/lib/trainplane \
  TUNEPLANE_HOST=0.0.0.0 \
  TUNEPLANE_PORT=8470 \
  TUNEPLANE_ADMIN_USER=admin
EXPOSE 8470
HEALTHCHECK CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.TUNEPLANE_PORT}/api/ready`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--"]
CMD ["node", "dist/server.js"]
