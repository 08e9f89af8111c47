"""A tiny Qwen3 with hand-set weights, for which the correct result of a study is known.

Each subject's embedding encodes its class in one subspace, its color in another, and noise in the rest, under a
random rotation. Block 0 is the identity. Block 1 copies both subspaces to later positions, where the prompt's last
word selects the one to output. Interchanging the class subspace at layer 0 therefore gives Cause 1 and Iso 1, and a
full-vector interchange changes the color too.

Two variants also know the consequences of a class: its superclasses and a property. The MLP of block 1 derives them,
from the class subspace in `computed`, and in `stored` from a third subspace of the subject's embedding. Interchanging
the class subspace therefore changes all consequences in `computed`, and none in `stored`.
"""

from dataclasses import replace
from itertools import permutations

import torch

from mioe_curation import Workspace
from mioe_engine import load_study
from mioe_engine.config.presets import UNTUNED_SPARSITY
from mioe_engine.data.probes import CONTENT_FREE_PREFIXES, ProbeGenerator
from mioe_ontologies.dataset import read_manifest
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Template, Value
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass, Taxonomy
from support.models import make_network, make_tokenizer, save_model

CLASSES = ["bird", "fish", "tree", "rock"]
COLORS = ["red", "green", "blue", "white", "black"]
TEMPLATE_PREFIXES = [
    "Look",
    "Now see",
    "Here comes little",
    "Well",
    "Behold",
    "Consider",
    "Next up",
    "So about",
]
SUBJECTS = {
    f"Z{first}{second}": (name, COLORS[(row + column) % len(COLORS)])
    for row, (first, name) in enumerate(zip("aeio", CLASSES, strict=True))
    for column, second in enumerate("bcdfghjklmnp")
}
CONSEQUENCES = {
    "bird": ("animal", "organism", "wingspan"),
    "fish": ("animal", "organism", "fin"),
    "tree": ("plant", "organism", "bark"),
    "rock": ("mineral", "substance", "hardness"),
}
"""Each class's parent, grandparent and property."""
SETTINGS = {"layers": 0, "rank": len(CLASSES) - 1, "steps": 60, "batch_size": 16, "learning_rate": 0.05}
SETTINGS |= {
    "train_pairs": 256,
    "validation_pairs": 16,
    "test_pairs": 48,
    "dtype": "float32",
    "cache_gb": 0.05,
    **UNTUNED_SPARSITY,
}

WIDTH = 32
# Offsets into the embedding, before the rotation.
_CLASS_OFFSET, _COLOR_OFFSET, _CLASS_QUERY, _COLOR_QUERY, _ANSWER_FLAG, _NOISE_OFFSET = 0, 4, 9, 10, 11, 12
# The variants with consequences use these dimensions instead of noise.
_STORED, _DERIVED = slice(12, 16), slice(16, 20)


def load_synthetic_study(paths, **overrides):
    """Return a study with `SETTINGS`. `paths` has the `model` and `dataset` settings."""
    return load_study(**SETTINGS | paths | overrides)


def build_synthetic_catalogue():
    axiom = "instance_of"
    suffixes = {axiom: " kind", "colour": " colour", "context": ""}
    return Catalogue(
        classes=[BenchmarkClass(axiom, name) for name in CLASSES],
        attributes=[Attribute(axiom, name, "colour") for name in CLASSES],
        templates=[
            # A digit before the last word makes each template a family of its own.
            Template(axiom, relation, f"{prefix} {{subject}}{index if index and suffix else ''}{suffix}")
            for relation, suffix in suffixes.items()
            for index, prefix in enumerate(TEMPLATE_PREFIXES)
        ],
        subjects=[Subject(axiom, name, subject) for subject, (name, _) in SUBJECTS.items()],
        claims=[
            Claim(axiom, name, subject, "colour", "model", (Value(color),))
            for subject, (name, color) in SUBJECTS.items()
        ],
    )


def create_synthetic_workspace(path):
    return Workspace.create_from_catalogue(path, build_synthetic_catalogue())


def create_taxonomy_workspace(path):
    """Create the synthetic workspace, with `CONSEQUENCES` as its ontology. All parents are disjoint."""
    parents = sorted({parent for parent, _, _ in CONSEQUENCES.values()})

    def add_taxonomy(entry):
        parent, grandparent, property_name = CONSEQUENCES[entry.name]
        taxonomy = Taxonomy(
            depth=2,
            ancestors=(
                Ancestor(parent, (parent,), parents=(grandparent,), depth=1),
                Ancestor(grandparent, (grandparent,), iri=f"urn:test:{grandparent}", distance=2),
            ),
            disjoint_with=tuple(
                DisjointClass(name, declared_on=parent) for name in parents if name != parent
            ),
            properties=(ClassProperty(property_name, domain=entry.name),),
        )
        return replace(entry, parents=(parent,), taxonomy=taxonomy)

    catalogue = build_synthetic_catalogue()
    return Workspace.create_from_catalogue(
        path, replace(catalogue, classes=list(map(add_taxonomy, catalogue.classes)))
    )


def list_probe_texts(dataset):
    """Return the text of every probe of `dataset`, so that a tokenizer can have one token for each word."""
    generator = ProbeGenerator(read_manifest(dataset).classes, "instance_of")
    return list(CONTENT_FREE_PREFIXES) + [
        probe.suffix + answer
        for base, source in permutations(CLASSES, 2)
        for probe in generator.list_probes((base,), (source,))
        for answer in (probe.base_answer, probe.source_answer)
    ]


@torch.no_grad()
def save_synthetic_model(output_directory, variant=None, probe_texts=()):
    """Save the model. `variant` is None, `computed` or `stored`."""
    words = [*SUBJECTS, *CLASSES, *COLORS, "kind", "colour"]
    words += sorted({word for row in CONSEQUENCES.values() for word in row}) if variant else []
    texts = [*TEMPLATE_PREFIXES, *(" " + word for word in words), *probe_texts]
    tokenizer = make_tokenizer(texts, vocabulary_size=2000)
    token_ids = {word: tokenizer.convert_tokens_to_ids("Ġ" + word) for word in words}
    network = make_network("qwen3", tokenizer, num_hidden_layers=2, tie_word_embeddings=False)

    embedding = torch.zeros(len(tokenizer), WIDTH)
    embedding[:, _NOISE_OFFSET:] = 0.2 * torch.randn(len(tokenizer), WIDTH - _NOISE_OFFSET)
    head = torch.zeros(len(tokenizer), WIDTH)
    for subject, (name, color) in SUBJECTS.items():
        embedding[
            token_ids[subject], [_CLASS_OFFSET + CLASSES.index(name), _COLOR_OFFSET + COLORS.index(color)]
        ] = 1
    for answers, offset, query_index, word in (
        (CLASSES, _CLASS_OFFSET, _CLASS_QUERY, "kind"),
        (COLORS, _COLOR_OFFSET, _COLOR_QUERY, "colour"),
    ):
        embedding[token_ids[word], query_index] = 1
        for index, answer in enumerate(answers):
            embedding[token_ids[answer], _ANSWER_FLAG] = 1
            head[token_ids[answer], [offset + index, query_index]] = torch.tensor([3.0, 6.0])
    # A nonsense name has no color. Without this bias the colors would tie, and rounding would select the output.
    head[token_ids[COLORS[0]], _COLOR_QUERY] += 1e-3
    head[tokenizer.convert_tokens_to_ids("."), _ANSWER_FLAG] = 12
    if variant:
        _add_consequences(embedding, head, token_ids)

    rotation = torch.linalg.qr(torch.randn(WIDTH, WIDTH)).Q
    network.model.embed_tokens.weight.copy_(embedding @ rotation)
    network.lm_head.weight.copy_(head @ rotation)
    for block in network.model.layers:
        for projection in (
            block.self_attn.q_proj,
            block.self_attn.v_proj,
            block.self_attn.o_proj,
            block.mlp.down_proj,
        ):
            projection.weight.zero_()
    # With zero queries, attention is a uniform average over the preceding positions.
    attention = network.model.layers[1].self_attn
    attention.v_proj.weight[:_CLASS_QUERY] = rotation[:_CLASS_QUERY]
    attention.o_proj.weight[:, :_CLASS_QUERY] = rotation[:_CLASS_QUERY].T
    if variant:
        attention.v_proj.weight[_STORED] = rotation[_STORED]
        attention.o_proj.weight[:, _STORED] = rotation[_STORED].T
        inputs = rotation[_STORED] if variant == "stored" else rotation[_CLASS_OFFSET:_COLOR_OFFSET]
        # Two gated neurons square each input: silu(x)·x + silu(−x)·(−x) = x².
        mlp, neuron_count = network.model.layers[1].mlp, 2 * len(CLASSES)
        for projection in (mlp.gate_proj, mlp.up_proj):
            projection.weight[:neuron_count] = torch.cat([inputs, -inputs])
        mlp.down_proj.weight[:, :neuron_count] = 0.05 * rotation[_DERIVED].T.repeat(1, 2)
    return save_model(output_directory, network, tokenizer)


def _add_consequences(embedding, head, token_ids):
    embedding[:, _STORED.start : _DERIVED.stop] = 0
    # With one sign, the stored copy would be a linear function of the label, and no subspace would be apart from it.
    for index, (subject, (name, _)) in enumerate(SUBJECTS.items()):
        embedding[token_ids[subject], _STORED.start + CLASSES.index(name)] = (-1) ** index
    for word in {word for row in CONSEQUENCES.values() for word in row}:
        head[token_ids[word], _DERIVED] = torch.tensor(
            [8.0 if word in CONSEQUENCES[name] else -8.0 for name in CLASSES]
        )
        head[token_ids[word], [_CLASS_QUERY, _COLOR_QUERY, _ANSWER_FLAG]] = -10
