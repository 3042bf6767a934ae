{# Which covariates of an analysis any entry has. #}
SELECT DISTINCT
    {{ "concept_id" if "concept_id" in analysis.split_by else 0 }} AS concept_id,
    {{ "detail_id" if "detail_id" in analysis.split_by else 0 }} AS detail_id
FROM ({{ rows }}) m
