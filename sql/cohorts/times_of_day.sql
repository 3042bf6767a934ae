{# Many sites fill their datetimes with midnight. Finds one record that has a real time. #}
SELECT 1
FROM {{ records }} r
WHERE start_datetime <> CAST(CAST(start_datetime AS DATE) AS TIMESTAMP)
LIMIT 1
