CREATE TABLE {{ queue }}.settings (
    format_version integer NOT NULL,
    max_attempts integer NOT NULL DEFAULT 3 CHECK (max_attempts >= 1),
    retry_delay interval NOT NULL DEFAULT '1 minute'
);
CREATE UNIQUE INDEX settings_has_one_row ON {{ queue }}.settings ((true));
INSERT INTO {{ queue }}.settings (format_version) VALUES ({{ format_version }});

{# Rows are only ever added. A name means its latest row. #}
CREATE TABLE {{ queue }}.registry (
    registry_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('study', 'model')),
    name text NOT NULL,
    study json,
    model bytea,
    cohorts json,
    allow_sql boolean NOT NULL,
    registered_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    registered_by text NOT NULL DEFAULT session_user
);

CREATE TABLE {{ queue }}.job (
    job_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('run', 'score', 'validate')),
    name text NOT NULL,
    registry_id bigint NOT NULL REFERENCES {{ queue }}.registry,
    as_of date,
    only_new boolean NOT NULL,
    recalibrate boolean NOT NULL,
    status text NOT NULL DEFAULT 'queued'
        CHECK (status IN ('queued', 'running', 'succeeded', 'failed')),
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    submitted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    submitted_by text NOT NULL DEFAULT session_user,
    run_id text,
    new_model text
);
CREATE INDEX job_unfinished ON {{ queue }}.job (name, job_id) WHERE status IN ('queued', 'running');

CREATE TABLE {{ queue }}.attempt (
    job_id bigint REFERENCES {{ queue }}.job ON DELETE CASCADE,
    attempt integer,
    worker text NOT NULL,
    stage text,
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at timestamptz,
    error text,
    PRIMARY KEY (job_id, attempt)
);

CREATE VIEW {{ queue }}.job_status AS
SELECT
    j.job_id, j.kind, j.name, j.as_of, j.status, j.attempts, a.stage, a.error, j.run_id,
    j.new_model, j.submitted_by, j.submitted_at, a.started_at, a.finished_at,
    CAST(EXTRACT(epoch FROM a.finished_at - a.started_at) AS double precision) AS seconds
FROM {{ queue }}.job j
LEFT JOIN {{ queue }}.attempt a ON a.job_id = j.job_id AND a.attempt = j.attempts;
