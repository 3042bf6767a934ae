{# Only the job's current attempt can end it. Any other gets no row back. #}
WITH ended AS (
    UPDATE {{ queue }}.job
    SET {% block changes %}{% endblock +%}
    FROM {{ queue }}.settings
    WHERE job_id = {{ job_id }} AND attempts = {{ attempt }} AND status = 'running'
    RETURNING job_id, attempts, status
)
UPDATE {{ queue }}.attempt a
SET finished_at = clock_timestamp(), {% block attempt_changes %}{% endblock +%}
FROM ended
WHERE a.job_id = ended.job_id AND a.attempt = ended.attempts
RETURNING ended.status
