# A site, two workers and PostgreSQL. POSTGRES_PASSWORD goes into a URL, so keep it to letters and digits.
x-mcpassay: &mcpassay
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    MCPASSAY_DATABASE_URL: postgres://mcpassay:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@database/mcpassay
    GITHUB_TOKEN:
  depends_on:
    database:
      condition: service_healthy

services:
  site:
    <<: *mcpassay
    command: [serve, --no-jobs, --listen, "0.0.0.0:8080"]
    ports: ["127.0.0.1:8080:8080"]
  worker:
    <<: *mcpassay
    command: [worker]
    deploy:
      replicas: 2
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mcpassay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mcpassay]
      interval: 3s
      retries: 20

volumes:
  database:
