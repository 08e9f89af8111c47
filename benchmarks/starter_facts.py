"""Validates the catalogue's identifiers and starter facts against Wikidata extracts and WordNet.

python benchmarks/starter_facts.py WIKIDATA_DIRECTORY [--catalogue DIR] [--details]

WIKIDATA_DIRECTORY contains labels.tsv.gz, properties.tsv, entities.tsv.gz, claims.tsv.gz and two tables of
subclass edges.
"""

import argparse
import csv
import io
from collections import Counter, defaultdict
from pathlib import Path

from mioe_curation.comparison import compare
from mioe_curation.dates import Date
from mioe_curation.sources.wordnet.relations import RELATIONS
from mioe_curation.sources.wordnet.synsets import find_members, find_synset, find_unique_match
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.common.bounded_io import read_text
from mioe_ontologies.model import Value

MEMBERSHIP_PROPERTIES = {"instance_of": "P31", "subclass_of": "P279"}
OPEN_ENDED_PROPERTIES = {"P279", "P31", "P527"}
"""Open-ended properties (subclass, instance, part), for which two correct lists can be disjoint."""
YEARS_BY_PRECISION = {"8": 10, "7": 100, "6": 1000}


def read_tsv(path):
    return csv.DictReader(io.StringIO(read_text(path)), delimiter="\t", quoting=csv.QUOTE_NONE)


class WikidataExtract:
    def __init__(self, directory):
        self.labels = {row["qid"]: row["label"] for row in read_tsv(directory / "labels.tsv.gz")}
        self.labels |= {row["pid"]: row["label"] for row in read_tsv(directory / "properties.tsv")}
        self.entities = {row["qid"]: row for row in read_tsv(directory / "entities.tsv.gz")}
        self.qid_by_title = {row["enwiki"]: qid for qid, row in self.entities.items() if row["enwiki"]}
        self.qids_by_label = defaultdict(list)
        for qid, row in self.entities.items():
            self.qids_by_label[row["label"]].append(qid)
        self.claims, self.inverse_links = defaultdict(list), defaultdict(list)
        for row in read_tsv(directory / "claims.tsv.gz"):
            self.claims[row["subject"], row["pid"]].append(row)
            self.inverse_links[row["value"], row["pid"]].append(row["subject"])
        self.parents = defaultdict(set)
        for name in ("subclass_edges.tsv", "subclass_edges_wikc.tsv.gz"):
            for child, parent, *_ in map(dict.values, read_tsv(directory / name)):
                self.parents[child].add(parent)

    def find_qid(self, subject, class_qid):
        """Return the QID of `subject` by article title, or else as the only member of `class_qid` with its name."""
        if subject.wikipedia in self.qid_by_title:
            return self.qid_by_title[subject.wikipedia]
        candidate_qids = {*self.qids_by_label[subject.name], *self.qids_by_label[subject.wikipedia]}
        members = [qid for qid in candidate_qids if class_qid in self.find_classes(qid, subject.axiom)]
        return members[0] if len(members) == 1 else None

    def find_classes(self, qid, axiom):
        classes, frontier = set(), {row["value"] for row in self.claims[qid, MEMBERSHIP_PROPERTIES[axiom]]}
        while frontier:
            classes |= frontier
            frontier = {parent for child in frontier for parent in self.parents[child]} - classes
        return classes

    def get_values(self, qid, attribute):
        if attribute.inverse:
            values = map(self.create_item_value, self.inverse_links[qid, attribute.pid])
        else:
            values = map(self.parse_value, self.claims[qid, attribute.pid])
        return tuple(value for value in values if value.text)

    def create_item_value(self, qid):
        aliases = self.entities.get(qid, {}).get("aliases", "")
        return Value(self.labels.get(qid, ""), tuple(filter(None, aliases.split("|"))))

    def parse_value(self, row):
        if row["value_type"] == "item":
            return self.create_item_value(row["value"])
        if row["value_type"] == "time":
            year = int(row["value"][0] + row["value"][1:].partition("-")[0])
            return Value(Date(year, span=YEARS_BY_PRECISION.get(row["time_precision"], 1)).text)
        return Value(f"{row['value'].lstrip('+')} {self.labels.get(row['unit'], row['unit'])}".strip())


def check_identifiers(catalogue, wikidata):
    ids_and_names = {(benchmark_class.qid, benchmark_class.name) for benchmark_class in catalogue.classes} | {
        (attribute.pid, attribute.name) for attribute in catalogue.attributes if attribute.pid
    }
    mismatches = sorted((key, name) for key, name in ids_and_names if wikidata.labels.get(key) != name)
    print(
        f"{len(ids_and_names) - len(mismatches)} of {len(ids_and_names)} QIDs and PIDs "
        "have the catalogue's name as their label."
    )
    for key, name in mismatches:
        print(f"  {key} {name}: {wikidata.labels.get(key, 'NOT IN THE EXTRACT')}")


def iter_comparable_claims(catalogue, wikidata):
    """Yield (source, attribute, claim, values) for each starter claim that Wikidata or WordNet also covers."""
    classes = {
        (benchmark_class.axiom, benchmark_class.name): benchmark_class
        for benchmark_class in catalogue.classes
    }
    attributes = {
        (attribute.axiom, attribute.class_name, attribute.name): attribute
        for attribute in catalogue.attributes
    }
    members = {
        key: find_members(find_synset(benchmark_class.wordnet), benchmark_class.axiom)
        for key, benchmark_class in classes.items()
        if benchmark_class.wordnet
    }
    matches_by_subject = {}
    for subject in catalogue.subjects:
        key = subject.axiom, subject.class_name
        synset = find_unique_match(subject, members.get(key, set()))
        matches_by_subject[*key, subject.name] = wikidata.find_qid(subject, classes[key].qid), synset
    for claim in catalogue.claims:
        attribute = attributes[claim.axiom, claim.class_name, claim.attribute]
        qid, synset = matches_by_subject[claim.axiom, claim.class_name, claim.subject]
        if qid and (values := wikidata.get_values(qid, attribute)):
            yield "Wikidata", attribute, claim, values
        for relation in RELATIONS:
            if (
                synset
                and relation.matches_attribute(attribute)
                and (values := tuple(relation.read_values(synset)))
            ):
                yield "WordNet", attribute, claim, values


def check_facts(catalogue, wikidata, details):
    outcome_counts = defaultdict(Counter)
    for source, attribute, claim, values in iter_comparable_claims(catalogue, wikidata):
        comparison = compare(attribute.type, claim.values, values)
        outcome = "agree" if comparison.outcome == "match" else comparison.outcome
        attribute_group = "kinds and parts" if attribute.pid in OPEN_ENDED_PROPERTIES else "other attributes"
        for key in ((source, attribute_group), ("All", "attributes")):
            outcome_counts[key][outcome] += 1
        if details and outcome == "conflict":
            starter_text, source_text = (
                "; ".join(value.text for value in side[:6]) for side in (claim.values, values)
            )
            print(f"  {source}, {claim.subject}, {claim.attribute}: {starter_text} | {source_text}")
    print(f"{len(catalogue.claims):,} starter facts")
    for key, counts in sorted(outcome_counts.items()):
        compared_count = counts["agree"] + counts["conflict"]
        rate = f"{counts['agree']:,} of {compared_count:,} agree ({counts['agree'] / compared_count:.1%})"
        print(f"{', '.join(key)}: {rate}; {counts['undecidable']} more cannot be compared")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wikidata", type=Path)
    parser.add_argument("--catalogue", type=Path)
    parser.add_argument("--details", action="store_true", help="list each disagreement")
    arguments = parser.parse_args()
    inputs = load_catalogue(arguments.catalogue), WikidataExtract(arguments.wikidata)
    check_identifiers(*inputs)
    check_facts(*inputs, arguments.details)
