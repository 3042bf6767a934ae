{# Every n-th entry. #}
(
SELECT * FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY entry_id) AS place FROM {{ entries }}) e
WHERE place % {{ n }} = 0
)
