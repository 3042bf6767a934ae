{# It runs with its owner's rights, so a submitter needs none on any table. #}
CREATE FUNCTION {{ queue }}.submit(
    kind text,
    name text,
    as_of date DEFAULT NULL,
    only_new boolean DEFAULT false,
    recalibrate boolean DEFAULT false
) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = {{ queue }}, pg_temp
AS $$
DECLARE
    job_kind text := lower(trim(kind));
    needed text := CASE job_kind WHEN 'run' THEN 'study' ELSE 'model' END;
    job_name text := lower(trim(name));
    latest bigint;
    submitted bigint;
BEGIN
    IF job_kind IS NULL OR job_kind NOT IN ('run', 'score', 'validate') THEN
        RAISE 'A job''s kind is run, score or validate.';
    ELSIF job_kind <> 'score' AND (as_of IS NOT NULL OR only_new) THEN
        RAISE 'Only a score job takes as_of or only_new.';
    ELSIF job_kind <> 'validate' AND recalibrate THEN
        RAISE 'Only a validate job takes recalibrate.';
    ELSIF as_of NOT BETWEEN '1900-01-01' AND '2200-01-01' THEN
        RAISE 'as_of must lie between the years 1900 and 2200.';
    END IF;

    SELECT MAX(r.registry_id) INTO latest FROM registry r WHERE r.kind = needed AND r.name = job_name;
    IF latest IS NULL THEN
        -- What was given is not repeated: it could be a URL with a password.
        RAISE 'No % is registered under that name. Registered: %. Add one with `omop-ensemble jobs register`.',
            needed,
            (SELECT COALESCE(string_agg(DISTINCT r.name, ', '), 'none') FROM registry r WHERE r.kind = needed);
    END IF;

    INSERT INTO job (kind, name, registry_id, as_of, only_new, recalibrate)
    VALUES (
        job_kind, job_name, latest, CASE job_kind WHEN 'score' THEN COALESCE(as_of, current_date) END,
        only_new IS TRUE, recalibrate IS TRUE
    )
    RETURNING job_id INTO submitted;
    RETURN submitted;
END
$$;
REVOKE ALL ON FUNCTION {{ queue }}.submit FROM PUBLIC;
