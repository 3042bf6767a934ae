{# The groups of each concept that the population has. Which ancestors make a group is as in
   OHDSI's FeatureExtraction (Apache-2.0). #}
{% set clinical_finding = 441840 %}
{% set specific_though_high = [
    72404, 76784, 137977, 192671, 258449, 313878, 375258, 433595, 433736, 433778, 434157, 434621,
    437312, 438555, 439847, 441408, 4145627, 4171917, 4299449, 40483532,
] %}
{% set generic_names = [
    "Disease of%", "Disorder of%", "Finding of%", "Injury of%", "%finding", "%by body site",
    "%by mechanism", "%by site", "%of anatomical site", "%of body region",
    "%of specific body structure%",
] %}
SELECT DISTINCT a.descendant_concept_id AS concept_id, a.ancestor_concept_id AS group_id
FROM {{ cdm.table("concept_ancestor", "ancestor_concept_id", "descendant_concept_id") }} a
JOIN {{ cdm.table("concept", "concept_id", "concept_name", "domain_id", "vocabulary_id",
                  "concept_class_id", "standard_concept", "concept_code") }} c
    ON c.concept_id = a.ancestor_concept_id
WHERE a.descendant_concept_id IN (
        SELECT r.concept_id FROM {{ records }} r
        WHERE r.person_id IN (SELECT person_id FROM oe_population)
    )
{% if domain.startswith("drug") %}
    AND (
        (c.vocabulary_id = 'ATC' AND LENGTH(c.concept_code) IN (1, 3, 4, 5))
        OR (c.domain_id = 'Drug' AND c.standard_concept = 'S'
            {{ "AND c.concept_class_id = 'Ingredient'" if domain == "drug_era" else "" }})
    )
{% else %}
    AND c.domain_id = 'Condition'
    AND c.concept_id IN (
        SELECT descendant_concept_id
        FROM {{ cdm.table("concept_ancestor", "ancestor_concept_id", "descendant_concept_id",
                          "min_levels_of_separation") }} f
        WHERE ancestor_concept_id = {{ clinical_finding }}
            AND (min_levels_of_separation >= 3
                OR descendant_concept_id IN ({{ specific_though_high | join(", ") }}))
    )
    {% for pattern in generic_names %}
    AND c.concept_name NOT LIKE {{ db.literal(pattern) }}
    {% endfor %}
{% endif %}
