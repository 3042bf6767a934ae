GRANT USAGE ON SCHEMA {{ queue }} TO {{ role }};
GRANT EXECUTE ON FUNCTION {{ queue }}.submit TO {{ role }};
GRANT SELECT ON {{ queue }}.settings, {{ queue }}.job_status, {{ queue }}.attempt TO {{ role }};
