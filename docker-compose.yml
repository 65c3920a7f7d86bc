# The four passwords come from a file named .env: see docs/operators/deployment.md.
name: pharma-qms

# These would override site.env, so no setting of the site belongs here.
x-environment: &environment
  DATABASE_URL: postgresql://qms_app:${QMS_APP_PASSWORD:?see docs/operators/deployment.md}@postgres:5432/qms
  CELERY_BROKER_URL: redis://:${QMS_BROKER_PASSWORD:?see docs/operators/deployment.md}@valkey:6379/0

x-part: &part
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment
  # The site's settings, such as QMS_SITE_URL. Apart from .env, so that no part sees the owner's password.
  env_file:
    - path: site.env
      required: false
      # Values are taken as written. Otherwise Compose cuts one at " #" and expands "$".
      format: raw
  # The secret key, and the audit chain's key and head.
  volumes: ["data:/data"]
  depends_on:
    setup: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    command: [postgres, -c, max_connections=200, -c, jit=off, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/operators/deployment.md}
      POSTGRES_INITDB_ARGS: --data-checksums
      QMS_OWNER_PASSWORD: ${QMS_OWNER_PASSWORD:?see docs/operators/deployment.md}
      QMS_APP_PASSWORD: ${QMS_APP_PASSWORD:?see docs/operators/deployment.md}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/create-roles.sql:/docker-entrypoint-initdb.d/create-roles.sql:ro
    healthcheck:
      # Over TCP, because the server that runs the first-start scripts answers only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      retries: 60

  # It keeps nothing on disk: the database is the truth about pending work.
  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${QMS_BROKER_PASSWORD:?see docs/operators/deployment.md}"]
    environment:
      REDISCLI_AUTH: ${QMS_BROKER_PASSWORD:?see docs/operators/deployment.md}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s

  # Migrates, and prints the link for the first accounts. Only this part has the owner's password.
  setup:
    <<: *part
    command: [qms, run, setup]
    restart: "no"
    environment:
      <<: *environment
      DATABASE_OWNER_URL: postgresql://qms_owner:${QMS_OWNER_PASSWORD:?see docs/operators/deployment.md}@postgres:5432/qms
    depends_on:
      postgres: {condition: service_healthy}
      valkey: {condition: service_healthy}

  web:
    <<: *part
    command: [qms, run, web, --host, 0.0.0.0, --port, "8000"]
    # Loopback only: put a proxy that ends TLS in front.
    ports: ["127.0.0.1:${QMS_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
      interval: 15s
      start_period: 60s

  worker:
    <<: *part
    command: [qms, run, worker]
    stop_grace_period: 60s

  fits:
    <<: *part
    command: [qms, run, fits]
    stop_grace_period: 60s

  scheduler:
    <<: *part
    command: [qms, run, scheduler]

volumes:
  data:
  postgres:
