SELECT * FROM {{ entries }} WHERE index_datetime IS NOT NULL
