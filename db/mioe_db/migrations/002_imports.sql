-- origin is the file's absolute path, or a URL; digest is the SHA-256 of its decompressed bytes.
CREATE TABLE ontologies (
    id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    counts_json VARCHAR NOT NULL
);

-- datatype is set exactly when the object is a literal. Blank nodes start with '_:'.
CREATE TABLE triples (
    ontology_id INTEGER NOT NULL,
    subject VARCHAR NOT NULL,
    predicate VARCHAR NOT NULL,
    object VARCHAR NOT NULL,
    datatype VARCHAR,
    language VARCHAR
);

-- The source under which each table's claims went in, so that a renamed copy cannot verify its original.
CREATE TABLE table_sources (digest VARCHAR NOT NULL, source VARCHAR NOT NULL);
