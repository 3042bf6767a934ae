CREATE VIEW {{ queue }}.covariate_drift AS
SELECT
    j.job_id, j.name, j.as_of, s.covariate_id, s.covariate_name, s.weight, s.is_lacking,
    s.training_prevalence, s.prevalence, s.training_mean, s.mean, s.standardised_difference
FROM {{ queue }}.job j
JOIN {{ store.table("covariate_shift") }} s ON s.run_id = j.run_id
WHERE j.kind = 'score';

{% set metrics = ["auroc", "calibration_intercept", "calibration_slope"] %}
{# A row for each finished score job, about its recommended model. #}
CREATE VIEW {{ queue }}.monitoring AS
SELECT
    j.job_id, j.name, j.as_of, j.run_id, u.model_id, m.model,
    COALESCE(r.entries, 0) AS entries, r.training_mean_risk, r.mean_risk, r.stability_index,
    c.largest_difference, c.lacking_weight,
    COALESCE(g.entries, 0) AS matured_entries, g.cases AS matured_cases
{% for metric in metrics %}
    , f.{{ metric }}, f.{{ metric }}_low, f.{{ metric }}_high
{% endfor %}
FROM {{ queue }}.job j
JOIN {{ store.table("model_use") }} u ON u.run_id = j.run_id
JOIN {{ store.table("model") }} m ON m.run_id = j.run_id AND m.recommended
LEFT JOIN {{ store.table("risk_shift") }} r ON r.run_id = j.run_id
LEFT JOIN {{ store.table("subgroup") }} g ON g.run_id = j.run_id AND g.subgroup = 'all'
LEFT JOIN (
    SELECT
        run_id,
        MAX(ABS(standardised_difference)) AS largest_difference,
        SUM(CASE WHEN is_lacking THEN weight ELSE 0 END) AS lacking_weight
    FROM {{ store.table("covariate_shift") }}
    GROUP BY run_id
) c ON c.run_id = j.run_id
LEFT JOIN (
    SELECT
        run_id, model,
{% for metric in metrics %}
        MAX(value) FILTER (WHERE metric = '{{ metric }}') AS {{ metric }},
        MAX(ci_low) FILTER (WHERE metric = '{{ metric }}') AS {{ metric }}_low,
        MAX(ci_high) FILTER (WHERE metric = '{{ metric }}') AS {{ metric }}_high{{ "," if not loop.last }}
{% endfor %}
    FROM {{ store.table("metric") }}
    WHERE split = 'monitor' AND subgroup = 'all'
    GROUP BY run_id, model
) f ON f.run_id = j.run_id AND f.model = m.model
WHERE j.kind = 'score';
