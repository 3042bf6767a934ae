(
SELECT
    {{ columns | join(", ") }},
    NULLIF(start_datetime, CAST(CAST(start_datetime AS DATE) AS TIMESTAMP)) AS start_datetime
FROM {{ records }} r
)
