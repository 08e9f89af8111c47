-- What was imported from Wikidata and Wikipedia is kept, so that the order of imports does not matter.

CREATE TABLE wikidata_terms (
    id VARCHAR NOT NULL,
    from_entity BOOLEAN NOT NULL, -- An entity's own names come before those of a table of labels.
    target VARCHAR NOT NULL, -- Differs from id where the item was merged into another.
    label VARCHAR NOT NULL,
    aliases VARCHAR[] NOT NULL,
    title VARCHAR
);

CREATE TABLE wikidata_parents (
    child VARCHAR NOT NULL,
    parent VARCHAR NOT NULL
);

CREATE TABLE wikidata_entities (
    id VARCHAR NOT NULL,
    revision VARCHAR,
    instance_of VARCHAR[] NOT NULL,
    subclass_of VARCHAR[] NOT NULL,
    statements VARCHAR NOT NULL -- The "claims" object of Wikidata's JSON.
);

CREATE TABLE wikipedia_pages (
    title VARCHAR NOT NULL,
    revision VARCHAR,
    wikitext VARCHAR NOT NULL,
    read_for VARCHAR -- A digest of the subjects and attributes that the page was last read for.
);
