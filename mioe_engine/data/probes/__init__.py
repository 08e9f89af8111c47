"""Forced-choice probes of what an ontology entails about a subject. No probe is ever trained on."""

from mioe_engine.data.probes.generator import ProbeGenerator
from mioe_engine.data.probes.types import PROBE_KINDS, Probe, ProbeKind
from mioe_engine.data.probes.wording import CONTENT_FREE_PREFIXES, build_prefix

__all__ = ["CONTENT_FREE_PREFIXES", "PROBE_KINDS", "Probe", "ProbeGenerator", "ProbeKind", "build_prefix"]
