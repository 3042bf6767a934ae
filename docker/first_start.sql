-- psql runs this once, as the superuser, when the database is first created.
\getenv password POSTGRES_PASSWORD
CREATE ROLE ensemble LOGIN PASSWORD :'password';
GRANT CREATE ON DATABASE omop TO ensemble;

-- It has no password: only pg_cron acts as it.
CREATE ROLE scheduler LOGIN;

CREATE EXTENSION pg_cron;
GRANT USAGE ON SCHEMA cron TO scheduler;
SET ROLE scheduler;
SELECT cron.schedule(
    'nightly-opioid', '0 2 * * *',
    $$SELECT results_jobs.submit('score', 'opioid', only_new => true)$$
);
