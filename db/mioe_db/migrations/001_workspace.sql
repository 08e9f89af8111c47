-- No keys are declared: DuckDB's indexes slow bulk loads, and every insert is an anti-join under one writer.

CREATE TABLE settings (key VARCHAR NOT NULL, value VARCHAR NOT NULL);

CREATE TABLE classes (
    axiom VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    labels VARCHAR[] NOT NULL,
    iri VARCHAR,
    qid VARCHAR,
    parents VARCHAR[] NOT NULL,
    overlap_names VARCHAR[] NOT NULL,
    schema_org VARCHAR,
    wordnet VARCHAR
);

CREATE TABLE attributes (
    axiom VARCHAR NOT NULL,
    class_name VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    pid VARCHAR,
    inverse BOOLEAN NOT NULL,
    infobox_fields VARCHAR[] NOT NULL,
    fast_changing BOOLEAN NOT NULL
);

CREATE TABLE templates (
    axiom VARCHAR NOT NULL,
    relation VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    class_name VARCHAR,
    subject VARCHAR,
    source VARCHAR NOT NULL,
    credit VARCHAR
);

CREATE TABLE subjects (
    axiom VARCHAR NOT NULL,
    class_name VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    qid VARCHAR,
    wikipedia VARCHAR,
    source VARCHAR NOT NULL
);

CREATE TABLE removed_subjects (axiom VARCHAR NOT NULL, class_name VARCHAR NOT NULL, name VARCHAR NOT NULL);

-- kind is 'subject' or 'template'; name is the subject's name or the template's text.
-- Rows outlive what they name, so that whatever comes back has its old part.
CREATE TABLE splits (kind VARCHAR NOT NULL, axiom VARCHAR NOT NULL, name VARCHAR NOT NULL, part VARCHAR NOT NULL);

-- The last four columns follow from the claims alone. Decisions never touch them.
CREATE TABLE facts (
    id BIGINT NOT NULL,
    axiom VARCHAR NOT NULL,
    class_name VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    attribute VARCHAR NOT NULL,
    status VARCHAR NOT NULL DEFAULT 'missing',
    values_json VARCHAR NOT NULL DEFAULT '[]',
    sources_json VARCHAR NOT NULL DEFAULT '[]',
    evidence VARCHAR NOT NULL DEFAULT ''
);

-- A source's current claim on a fact is the one with the highest id.
CREATE TABLE claims (
    id BIGINT NOT NULL,
    fact_id BIGINT NOT NULL,
    source VARCHAR NOT NULL,
    values_json VARCHAR NOT NULL,
    raw VARCHAR NOT NULL,
    revision VARCHAR,
    reference VARCHAR,
    stored_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

-- The log. A batch is what one command or keystroke decided; `evidence` is the digest that the person saw.
CREATE TABLE decisions (
    batch BIGINT NOT NULL,
    fact_id BIGINT NOT NULL,
    action VARCHAR NOT NULL,
    values_json VARCHAR NOT NULL,
    sources_json VARCHAR NOT NULL,
    reference VARCHAR,
    evidence VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

CREATE TABLE undos (batch BIGINT NOT NULL, made_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())));
