# Caddy, two nodes and PostgreSQL on one machine. docs/gateway.md says what goes into .env.
name: kitewell

x-node: &node
  build: {context: ../.., dockerfile: gateway/deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  volumes: [/tmp]  # large bodies wait here, encrypted, until they are verified
  cap_drop: [ALL]
  stop_grace_period: 30s
  ulimits: {nofile: 65536}
  depends_on:
    database: {condition: service_healthy}
  environment:
    KITEWELL_GATEWAY_DB: postgresql://kitewell:${DATABASE_PASSWORD:?}@database/kitewell?sslmode=disable
    KITEWELL_GATEWAY_KEY: ${KITEWELL_GATEWAY_KEY:?}
    KITEWELL_GATEWAY_PUBLIC_URL: https://${DOMAIN:?}
    KITEWELL_GATEWAY_METRICS_LISTEN: 0.0.0.0:9788

services:
  node1: *node
  node2: *node

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    ulimits: {nofile: 65536}
    environment:
      DOMAIN: ${DOMAIN:?}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${ADMIN_PASSWORD:?}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes:
      - ./database.sql:/docker-entrypoint-initdb.d/database.sql:ro
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is off while the image first sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 30

volumes:
  certificates:
  database:
