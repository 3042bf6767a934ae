{# Many sites write midnight where they have no time. #}
SELECT
    COUNT(*),
    COUNT(start_datetime),
    COUNT(CASE WHEN start_datetime = CAST(CAST(start_datetime AS DATE) AS TIMESTAMP) THEN 1 END)
FROM {{ records }} r
