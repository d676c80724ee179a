# A fleet: `docker compose up --scale fixer=4`. The service `agents` serves every agent but the fixer.
# For a service for each agent, add `--profile each-agent` before `up`, and `--scale agents=0`. See docs/fleet.md.
# It does not start without PFORGE_REDIS_PASSWORD.
name: pforge

x-pforge: &pforge
  build: .
  init: true
  restart: unless-stopped
  user: pforge
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  depends_on:
    redis:
      condition: service_healthy
  environment: &environment
    PFORGE_BROKER_URL: redis://:${PFORGE_REDIS_PASSWORD:?make one with `openssl rand -hex 24`}@redis:6379/0
    PFORGE_SIGNING_KEY: ${PFORGE_SIGNING_KEY:-} # if it is empty, the workers agree on one through Redis
    PFORGE_ALLOWED_ROOTS: /projects,${PFORGE_ALLOWED_URLS:-}
    PFORGE_WATCH: ${PFORGE_WATCH:-}
    PFORGE_LOG_LEVEL: ${PFORGE_LOG_LEVEL:-}
    PFORGE_LOG_FORMAT: ${PFORGE_LOG_FORMAT:-}
    PFORGE_WEBHOOK_URL: ${PFORGE_WEBHOOK_URL:-}
    PFORGE_WEBHOOK_SECRET: ${PFORGE_WEBHOOK_SECRET:-}
    PFORGE_MODEL: ${PFORGE_MODEL:-}
    PFORGE_MODEL_TIMEOUT: ${PFORGE_MODEL_TIMEOUT:-}
    PFORGE_JOB_TOKENS: ${PFORGE_JOB_TOKENS:-}
    PFORGE_VENDOR_TOKENS: ${PFORGE_VENDOR_TOKENS:-}
  volumes:
    - ${PFORGE_PROJECTS:-./examples}:/projects:ro
    - cache:/home/pforge/.cache

# Only the services whose agents call a model get its address and its key.
x-with-keys: &with-keys
  <<: *environment
  PFORGE_MODEL_KEY: ${PFORGE_MODEL_KEY:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
  OLLAMA_HOST: ${OLLAMA_HOST:-}

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 30s
  retries: 3

services:
  redis:
    image: redis:7.2-bookworm
    # The password goes through stdin, since every user of the host can read a container's command lines.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        port 6379
        appendonly yes
        maxmemory-policy noeviction
        requirepass "$$(printf %s "$$REDISCLI_AUTH" | sed 's/[\\"]/\\&/g')"
        END
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${PFORGE_REDIS_PASSWORD:?make one with `openssl rand -hex 24`}
    ports: ["127.0.0.1:${PFORGE_REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *check
      interval: 5s
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  agents:
    <<: *pforge
    command: >-
      pforge worker recovery observer efficiency_analyst predictor planner spec_oracle conflict_detector backtracker
      misfit false_piece summarizer intent_router self_repair --concurrency 4 --name agents@%h
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d agents@$$(hostname)"]

  fixer:
    <<: *pforge
    command: pforge worker fixer --concurrency 1 --name fixer@%h
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d fixer@$$(hostname)"]

  recovery:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker recovery --concurrency 2 --name recovery@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d recovery@$$(hostname)"]

  observer:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker observer --concurrency 2 --name observer@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d observer@$$(hostname)"]

  efficiency_analyst:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker efficiency_analyst --concurrency 1 --name efficiency_analyst@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d efficiency_analyst@$$(hostname)"]

  planner:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker planner --concurrency 1 --name planner@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d planner@$$(hostname)"]

  predictor:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker predictor --concurrency 1 --name predictor@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d predictor@$$(hostname)"]

  conflict_detector:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker conflict_detector --concurrency 1 --name conflict_detector@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d conflict_detector@$$(hostname)"]

  backtracker:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker backtracker --concurrency 1 --name backtracker@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d backtracker@$$(hostname)"]

  spec_oracle:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker spec_oracle --concurrency 2 --name spec_oracle@%h
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d spec_oracle@$$(hostname)"]

  summarizer:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker summarizer --concurrency 1 --name summarizer@%h
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d summarizer@$$(hostname)"]

  misfit:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker misfit --concurrency 1 --name misfit@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d misfit@$$(hostname)"]

  false_piece:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker false_piece --concurrency 1 --name false_piece@%h
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d false_piece@$$(hostname)"]

  intent_router:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker intent_router --concurrency 1 --name intent_router@%h
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d intent_router@$$(hostname)"]

  self_repair:
    <<: *pforge
    profiles: [each-agent]
    command: pforge worker self_repair --concurrency 1 --name self_repair@%h
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "celery -A pforge inspect ping -t 10 -d self_repair@$$(hostname)"]

  beat:
    <<: *pforge
    command: celery -A pforge beat
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "pforge status --output-format json | grep -q '\"beat\": true'"]

  flower:
    <<: *pforge
    command: celery -A pforge flower --port=5555
    environment:
      <<: *environment
      FLOWER_ADDRESS: 0.0.0.0 # inside the container
      FLOWER_BASIC_AUTH: ${FLOWER_BASIC_AUTH:-} # NAME:PASSWORD; if it is empty, Flower makes one up and logs its file
    ports: ["127.0.0.1:${PFORGE_FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:5555/healthcheck')"]

volumes:
  cache:
  redis:
