{% extends "jobs/end.sql" %}
{% block changes %}
status = 'succeeded', run_id = {{ db.literal(run_id) }}, new_model = {{ db.literal(new_model) }}
{% endblock %}
{% block attempt_changes %}stage = NULL{% endblock %}
