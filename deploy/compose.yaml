# Temporal on PostgreSQL, and one worker of each kind. See docs/deploy.md.
name: regreen

x-worker: &worker
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    REGREEN_CONFIG: /etc/regreen/regreen.toml
    REGREEN_TEMPORAL_UI_URL: http://127.0.0.1:8233
    REGREEN_HISTORY_KEY: ${REGREEN_HISTORY_KEY:?Make a history key as .env.example says}
    GITHUB_TOKEN: ${GITHUB_TOKEN:-}
    GITHUB_APP_ID: ${GITHUB_APP_ID:-}
    GITHUB_APP_PRIVATE_KEY: ${GITHUB_APP_PRIVATE_KEY:-}
    GITHUB_USER_TOKEN: ${GITHUB_USER_TOKEN:-}
    GITHUB_WEBHOOK_SECRET: ${GITHUB_WEBHOOK_SECRET:-}
    GEMINI_API_KEY: ${GEMINI_API_KEY:-}
    REGREEN_NOTIFY: ${REGREEN_NOTIFY:-}
  volumes: [./regreen.toml:/etc/regreen/regreen.toml:ro]
  depends_on:
    namespace: { condition: service_completed_successfully }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/readyz')"]
    start_period: 2m
  stop_grace_period: 60s
  restart: unless-stopped

services:
  triage:
    <<: *worker
    command: [worker, --kind=triage, --health-address=8080, --metrics-address=0.0.0.0:9464]
    mem_limit: 512m

  # A second triage worker, which takes GitHub's deliveries. Put a proxy with TLS in front of it.
  webhooks:
    <<: *worker
    profiles: [webhooks]
    command: [worker, --kind=triage, --health-address=8080, --webhook-address=0.0.0.0:8090]
    ports: [127.0.0.1:8090:8090]
    mem_limit: 512m

  repair:
    <<: *worker
    command: [worker, --kind=repair, --health-address=8080, --metrics-address=0.0.0.0:9464]
    # The sandbox makes user namespaces and mounts a /proc of its own. Docker's defaults forbid both.
    security_opt: [no-new-privileges:true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    mem_limit: 7g
    pids_limit: 8192

  # Neither Temporal nor its UI asks who is calling, so both are published on loopback only.
  temporal:
    image: temporalio/server:1.31.0
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: &password ${POSTGRES_PASSWORD:?Copy .env.example to .env and choose a password}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: config/dynamicconfig/regreen.yaml
    configs:
      - { source: fairness, target: /etc/temporal/config/dynamicconfig/regreen.yaml }
    ports: [127.0.0.1:7233:7233]
    networks: [default, database]
    depends_on:
      schema: { condition: service_completed_successfully }
    restart: unless-stopped

  ui:
    image: temporalio/ui:2.49.1
    environment: { TEMPORAL_ADDRESS: temporal:7233 }
    ports: [127.0.0.1:8233:8080]
    depends_on: [temporal]
    restart: unless-stopped

  postgres:
    image: postgres:16
    environment: { POSTGRES_USER: temporal, POSTGRES_PASSWORD: *password }
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 5s
      retries: 30
    restart: unless-stopped

  schema:
    image: temporalio/admin-tools:1.31.0
    environment: { SQL_PASSWORD: *password }
    entrypoint: [sh, -ec]
    command:
      - |
        sql="temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user temporal --database"
        for database in temporal temporal_visibility; do
          $$sql $$database create
          $$sql $$database setup-schema --version 0.0
          $$sql $$database update-schema --schema-dir /etc/temporal/schema/postgresql/v12/$${database#temporal_}/versioned
        done
    networks: [database]
    depends_on:
      postgres: { condition: service_healthy }

  namespace:
    image: temporalio/admin-tools:1.31.0
    environment: { TEMPORAL_ADDRESS: temporal:7233, TEMPORAL_NAMESPACE: default }
    entrypoint: [sh, -ec]
    command:
      - |
        until temporal operator namespace describe; do
          temporal operator namespace create --namespace "$$TEMPORAL_NAMESPACE" --retention 7d || sleep 2
        done
        until temporal operator search-attribute create \
          --name RegreenRepo --type Keyword --name RegreenPull --type Int \
          --name RegreenDependency --type Keyword --name RegreenOutcome --type Keyword; do
          sleep 2
        done
    depends_on: [temporal]

configs:
  fairness:
    content: |
      matching.enableFairness: [{ value: true }]
      matching.numTaskqueueReadPartitions: [{ value: 1 }]
      matching.numTaskqueueWritePartitions: [{ value: 1 }]

networks:
  database: { internal: true }

volumes:
  postgres:
