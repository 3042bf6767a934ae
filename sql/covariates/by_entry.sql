{# For Spark's executors: each entry with its row of the matrix, which may be empty. #}
SELECT /*+ REPARTITION({{ partitions }}) */
    e.person_id AS subject_id,
    e.index_date AS cohort_start_date,
    COALESCE(m.cells, ARRAY()) AS cells
FROM oe_population e
LEFT JOIN (
    SELECT row_id, COLLECT_LIST(STRUCT(place, value)) AS cells
    FROM oe_cells JOIN oe_columns USING (analysis, concept_id, detail_id)
    GROUP BY row_id
) m ON m.row_id = e.row_id
