WITH started AS (
    UPDATE {{ queue }}.job
    SET status = 'running', attempts = attempts + 1
    WHERE job_id = {{ job_id }} AND status = 'queued' AND due_at <= clock_timestamp()
    RETURNING job_id, attempts, kind, name, registry_id, as_of, only_new, recalibrate
), logged AS (
    INSERT INTO {{ queue }}.attempt (job_id, attempt, worker)
    SELECT job_id, attempts, {{ db.literal(worker) }} FROM started
)
SELECT * FROM started
