# FDA_API_KEYS=owner:secret docker compose up --scale worker=3
# Other FDA_* settings go in .env.
x-service: &service
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *service
    command: [fda, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:${FDA_PORT:-8000}:8000
    environment:
      FDA_REDIS_URL: redis://redis:6379/0
      FDA_API_KEYS: ${FDA_API_KEYS:?set FDA_API_KEYS to owner:secret}

  worker:
    <<: *service
    command: [fda, worker]
    environment:
      FDA_REDIS_URL: redis://redis:6379/0
    healthcheck:
      disable: true  # it serves no HTTP; the API's /readyz reports on workers

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --save, ""]
    volumes:
      - jobs:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 150

volumes:
  jobs:
