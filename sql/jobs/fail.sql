{% extends "jobs/end.sql" %}
{% block changes %}
status = CASE WHEN {{ retry != "never" }} AND attempts < max_attempts THEN 'queued' ELSE 'failed' END
{% if retry == "later" %}
, due_at = clock_timestamp() + retry_delay * attempts
{% endif %}
{% endblock %}
{% block attempt_changes %}error = {{ db.literal(error) }}{% endblock %}
