-- The functions behind the audit trail and record numbers. They run with the rights of the tables' owner,
-- so the application's role needs no right to write the trail or to create a sequence.

CREATE OR REPLACE FUNCTION qms_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on % is refused: quality records and their trail are kept', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'restrict_violation';
END $$;

-- The one way in which a record leaves its table: its import, named in qms.withdrawing, is being withdrawn under a signature.
-- The argument says whether the trail holds the table's rows. The hashes of their deliveries guard the others.
CREATE OR REPLACE FUNCTION qms_only_withdrawn() RETURNS trigger LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    import_number text := current_setting('qms.withdrawing', true);
    is_allowed boolean := TG_TABLE_NAME <> 'records_signature' AND EXISTS (
        SELECT FROM files_import JOIN records_signature ON (record_table, record_id) = ('files_import', files_import.id)
        WHERE number = import_number AND status = 'undoing' AND code = 'import.withdrawn'
    );
BEGIN
    IF is_allowed AND TG_ARGV[0]::boolean THEN
        is_allowed := NOT EXISTS (
            SELECT FROM old_rows WHERE NOT EXISTS (
                SELECT FROM records_auditentry AS made
                WHERE (made.row_id, made.table_name, made.operation) = (old_rows.id, TG_TABLE_NAME::text, 'INSERT')
                AND (made.reason = import_number OR EXISTS (
                    SELECT FROM records_auditentry AS owner WHERE owner.reason = import_number
                    AND (owner.row_id, owner.table_name, owner.operation) = (made.owner_id, made.owner_table, 'INSERT')
                )) OFFSET 0
            )
        );
    END IF;
    IF NOT is_allowed THEN
        RAISE EXCEPTION 'DELETE on % is refused: quality records and their trail are kept', TG_TABLE_NAME
            USING ERRCODE = 'restrict_violation';
    END IF;
    RETURN NULL;
END $$;

-- Arguments: the columns left out, then the table and the column of the record that this one is part of.
CREATE OR REPLACE FUNCTION qms_audit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp SET timezone = 'UTC' SET extra_float_digits = 1 SET jit = off AS $$
DECLARE
    left_out text[] := TG_ARGV[0];
    owner_table text := nullif(TG_ARGV[1], '');
    who text := coalesce(nullif(current_setting('qms.actor', true), ''), 'database:' || session_user);
    why text := coalesce(current_setting('qms.reason', true), '');
    is_bulk boolean;
BEGIN
    IF TG_OP = 'INSERT' THEN
        is_bulk := owner_table IS NOT NULL AND EXISTS (SELECT FROM new_rows OFFSET 999);
    END IF;
    IF is_bulk THEN
        -- The same entries as below, for a fifth less: JSON is made quickest from columns in the order of its keys.
        EXECUTE format($query$
            INSERT INTO records_auditentry
                (at, actor, reason, operation, table_name, row_id, owner_table, owner_id, new)
            SELECT statement_timestamp(), $1, $2, 'INSERT', $3, id, $4, %I, to_jsonb(added.*)
            FROM (SELECT %s FROM new_rows) AS added
        $query$, TG_ARGV[2], (
            SELECT string_agg(quote_ident(attname), ', ' ORDER BY length(attname), attname) FROM pg_attribute
            WHERE attrelid = TG_RELID AND attnum > 0 AND NOT attisdropped AND attname <> ALL (left_out)
        )) USING who, why, TG_TABLE_NAME, owner_table;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO records_auditentry
            (at, actor, reason, operation, table_name, row_id, owner_table, owner_id, new)
        SELECT statement_timestamp(), who, why, TG_OP, TG_TABLE_NAME, id,
            coalesce(owner_table, r ->> 'record_table', ''), (r ->> TG_ARGV[2])::bigint, r
        FROM (
            -- Taking nothing out of it would still copy each row.
            SELECT id, CASE left_out WHEN '{}' THEN to_jsonb(new_rows) ELSE to_jsonb(new_rows) - left_out END AS r
            FROM new_rows OFFSET 0
        ) AS added;
    ELSIF TG_OP = 'DELETE' THEN
        INSERT INTO records_auditentry
            (at, actor, reason, operation, table_name, row_id, owner_table, owner_id, old)
        SELECT statement_timestamp(), who, why, TG_OP, TG_TABLE_NAME, id,
            coalesce(owner_table, r ->> 'record_table', ''), (r ->> TG_ARGV[2])::bigint, r
        FROM (SELECT id, to_jsonb(old_rows) - left_out AS r FROM old_rows OFFSET 0) AS removed;
    ELSE
        -- Planned anew each time: a plan kept from a one-row update would join a large one in quadratic time.
        EXECUTE $query$
            INSERT INTO records_auditentry
                (at, actor, reason, operation, table_name, row_id, owner_table, owner_id, old, new)
            SELECT statement_timestamp(), $1, $2, 'UPDATE', $3, id,
                coalesce($4, after ->> 'record_table', ''), (after ->> $5)::bigint, old_values, new_values
            FROM (
                SELECT id, to_jsonb(old_rows) AS before, to_jsonb(new_rows) - $6 AS after
                FROM old_rows JOIN new_rows USING (id) OFFSET 0
            ) AS pairs, LATERAL (
                SELECT jsonb_object_agg(key, before -> key) AS old_values,
                    jsonb_object_agg(key, value) AS new_values
                FROM jsonb_each(after) WHERE value::text <> (before -> key)::text
            ) AS difference
            WHERE new_values IS NOT NULL
        $query$ USING who, why, TG_TABLE_NAME, owner_table, TG_ARGV[2], left_out;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION qms_next_numbers(series text, how_many integer) RETURNS SETOF bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    sequence_name text := quote_ident('number_' || series);
BEGIN
    IF to_regclass(sequence_name) IS NULL THEN
        BEGIN
            EXECUTE 'CREATE SEQUENCE ' || sequence_name;
        EXCEPTION WHEN duplicate_table OR unique_violation THEN
            -- Another transaction drew the year's first number. Reading the catalogue makes its sequence visible.
            PERFORM FROM pg_sequence LIMIT 1;
        END;
    END IF;
    RETURN QUERY SELECT nextval(sequence_name::regclass) FROM generate_series(1, how_many);
END $$;

-- Postgres does this by itself, but only within a minute or so. Only a table's owner may ask for it.
-- A small sample will do until then. With the columns named, Postgres does not take it for its own full one.
CREATE OR REPLACE FUNCTION qms_renew_statistics(tables regclass[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp SET default_statistics_target = 10 AS $$
DECLARE
    grown regclass;
BEGIN
    FOR grown IN
        SELECT oid FROM pg_class
        WHERE oid = ANY (tables) AND pg_stat_get_mod_since_analyze(oid) > 5000 + reltuples / 2
    LOOP
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s (%s)', grown, (
            SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
            WHERE attrelid = grown AND attnum > 0 AND NOT attisdropped
        ));
    END LOOP;
END $$;

-- An entry is written once, and sealed once.
CREATE OR REPLACE TRIGGER qms_keep
BEFORE DELETE OR TRUNCATE
    OR UPDATE OF id, at, actor, reason, operation, table_name, row_id, owner_table, owner_id, old, new
ON records_auditentry FOR EACH STATEMENT EXECUTE FUNCTION qms_refuse();

CREATE OR REPLACE TRIGGER qms_keep_seal BEFORE UPDATE ON records_auditentry
FOR EACH ROW WHEN (OLD.position IS NOT NULL) EXECUTE FUNCTION qms_refuse();

CREATE OR REPLACE TRIGGER qms_keep BEFORE UPDATE OR TRUNCATE ON records_chunk
FOR EACH STATEMENT EXECUTE FUNCTION qms_refuse();
