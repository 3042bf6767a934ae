# A trial installation: Postgres with pg_cron, a synthetic CDM, a nightly scoring job and a worker.
# Choose a password, export it as PGPASSWORD, then: docker compose up. See docs/jobs.md.
name: omop-ensemble

x-tool: &tool
  build: {context: ., dockerfile: docker/Dockerfile, target: tool}
  init: true
  environment:
    PGHOST: postgres
    PGUSER: ensemble
    PGPASSWORD: &password ${PGPASSWORD:?choose a password and export it as PGPASSWORD}
    OMOP_ENSEMBLE_CDM: postgresql:///omop
    OMOP_ENSEMBLE_CDM_SCHEMA: synthetic
    OMOP_ENSEMBLE_PERSONS: "20000"
  volumes:
    - files:/files

services:
  postgres:
    build: {context: ., dockerfile: docker/Dockerfile, target: postgres}
    command:
      - postgres
      - --shared_preload_libraries=pg_cron
      - --cron.database_name=omop
      - --cron.use_background_workers=on
    environment:
      POSTGRES_DB: omop
      POSTGRES_PASSWORD: *password
    healthcheck:
      # Over TCP, which opens only when the first start's scripts have run.
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 60
    ports:
      - 127.0.0.1:5432:5432
    shm_size: 1gb
    volumes:
      - data:/var/lib/postgresql/data
    restart: unless-stopped

  setup:
    <<: *tool
    command:
      - sh
      - -euc
      - |
        test -e ready && exit
        omop-ensemble synth --into postgresql:///omop --replace
        omop-ensemble jobs install --submitter scheduler
        # The model learns from other patients, so that monitoring has some to judge it on.
        omop-ensemble synth --into history.duckdb --seed 2 --replace
        test -e study.yaml || omop-ensemble init
        omop-ensemble run study.yaml --cdm history.duckdb --out trained
        omop-ensemble jobs register model opioid trained/model.zip --replace
        omop-ensemble jobs submit score opioid
        touch ready
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *tool
    command: [omop-ensemble, jobs, worker]
    depends_on:
      setup: {condition: service_completed_successfully}
    restart: unless-stopped

volumes:
  data:
  files:
