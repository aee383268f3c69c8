# One machine: the server, PostgreSQL, and jobs as containers beside them. docs/deploying.md has the steps.
name: trainplane

services:
  server:
    build: ../..
    image: trainplane:local
    restart: unless-stopped
    depends_on:
      database: { condition: service_healthy }
    environment:
      TUNEPLANE_DATABASE_URL: postgres://trainplane:${POSTGRES_PASSWORD:?set it, to letters and digits}@database/trainplane
      TUNEPLANE_STORAGE_ROOT: ${STORAGE_ROOT:-/srv/trainplane}
      # Jobs are on the machine's network, and come in by the published port.
      TUNEPLANE_PUBLIC_URL: http://127.0.0.1:8470
    ports:
      - 127.0.0.1:8470:8470
    volumes:
      - home:/var/lib/trainplane
      - ./server.yaml:/var/lib/trainplane/server.yaml:ro
      # Docker takes a job's mounts from the machine, so this has the same path on both sides.
      - ${STORAGE_ROOT:-/srv/trainplane}:${STORAGE_ROOT:-/srv/trainplane}
      - /var/run/docker.sock:/var/run/docker.sock
    stop_grace_period: 30s

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: trainplane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it, to letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trainplane]
      interval: 2s
      retries: 30

volumes:
  home:
  database:
