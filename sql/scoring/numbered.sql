SELECT *, ROW_NUMBER() OVER (ORDER BY entry_id) - 1 AS place FROM {{ entries }}
