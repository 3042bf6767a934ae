{# The oldest unfinished job of each name, so that a retry never replaces a later job's risks.
   A running one is listed too, since its worker may have died. #}
SELECT job_id
FROM (
    SELECT DISTINCT ON (name) job_id, due_at
    FROM {{ queue }}.job
    WHERE status IN ('queued', 'running')
    ORDER BY name, job_id
) oldest
WHERE due_at <= clock_timestamp()
ORDER BY job_id
