{# Of ATLAS's initial events, those that meet its first `rules` inclusion rules. #}
SELECT COUNT(*), COUNT(DISTINCT q.person_id)
FROM qualified_events q
LEFT JOIN (
    SELECT person_id, event_id, COUNT(DISTINCT inclusion_rule_id) AS rules_met
    FROM inclusion_events
    WHERE inclusion_rule_id < {{ rules }}
    GROUP BY person_id, event_id
) i ON i.person_id = q.person_id AND i.event_id = q.event_id
WHERE COALESCE(i.rules_met, 0) = {{ rules }}
