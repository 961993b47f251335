# One machine, behind a TLS proxy on the host. Set STUDYVAULT_URL, POSTGRES_PASSWORD (letters and digits) and any
# optional variable below, in the shell or in a .env file beside this one. Put a value with a $ in single quotes.
#   docker compose run --rm web make-keys
#   docker compose up --detach
# To make a backup and copy it off this machine's volumes:
#   docker compose exec web studyvault backup /backups/site.zip
#   docker compose cp web:/backups/site.zip .
name: studyvault

x-studyvault: &studyvault
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  ulimits: {core: 0}
  volumes: ["data:/data", "keys:/keys", "backups:/backups"]
  environment:
    STUDYVAULT_URL: ${STUDYVAULT_URL:?the https address}
    STUDYVAULT_DATABASE_URL: postgres://studyvault:${POSTGRES_PASSWORD:?a new password}@database/studyvault
    STUDYVAULT_BROKER_URL: redis://broker:6379/0
    # Each of these is passed on if it is set.
    STUDYVAULT_EMAIL_URL:
    STUDYVAULT_EMAIL_FROM:
    STUDYVAULT_OIDC_ISSUER:
    STUDYVAULT_OIDC_NAME:
    STUDYVAULT_OIDC_CLIENT_ID:
    STUDYVAULT_OIDC_CLIENT_SECRET:
    STUDYVAULT_S3_BUCKET:
    STUDYVAULT_S3_REGION:
    STUDYVAULT_S3_ENDPOINT:
    STUDYVAULT_S3_PREFIX:
    STUDYVAULT_S3_ACCESS_KEY:
    STUDYVAULT_S3_SECRET_KEY:
    STUDYVAULT_TSA_URL:
    STUDYVAULT_REQUIRE_TOTP:
    STUDYVAULT_IDLE_MINUTES:
    STUDYVAULT_PROXY_COUNT:
    STUDYVAULT_LOG_LEVEL:
    STUDYVAULT_LEASE_SECONDS:
    STUDYVAULT_JOB_TIMEOUT_SECONDS:
    STUDYVAULT_JOB_MEMORY_GIB:
    STUDYVAULT_RUNTIMES:
    STUDYVAULT_UPLOAD_QUOTA_GIB:
    STUDYVAULT_SITE_KEY:
    STUDYVAULT_SIGNING_KEY:
    STUDYVAULT_SESSION_KEY:

services:
  web:
    <<: *studyvault
    command: serve --no-worker --host 0.0.0.0
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      database: {condition: service_healthy}
      broker: {condition: service_started}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      start_period: 60s
  worker:
    <<: *studyvault
    command: worker --processes 2
    depends_on:
      web: {condition: service_healthy}
  database:
    image: postgres:15
    restart: unless-stopped
    volumes: ["database:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: studyvault
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?a new password}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username studyvault
      interval: 5s
  broker:
    image: redis:7
    restart: unless-stopped
    # The database is the record of jobs, so Redis need keep nothing.
    command: [redis-server, --save, ""]

volumes: {data: {}, keys: {}, backups: {}, database: {}}
