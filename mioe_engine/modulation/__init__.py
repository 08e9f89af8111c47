"""Scalar modulation: steer a model by adding α times a class's concept vector, and measure the effect."""

from typing import TYPE_CHECKING

from mioe_ontologies.common.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from mioe_engine.modulation.concept_vectors import ConceptVectors
    from mioe_engine.modulation.config import Modulation, load_modulation
    from mioe_engine.modulation.lab.session import Lab
    from mioe_engine.modulation.results import ModulationResults, open_modulation
    from mioe_engine.modulation.runner import run_modulation
    from mioe_engine.modulation.store import find_modulation, list_modulations

__all__ = [
    "ConceptVectors",
    "Lab",
    "Modulation",
    "ModulationResults",
    "find_modulation",
    "list_modulations",
    "load_modulation",
    "open_modulation",
    "run_modulation",
]

# Only ConceptVectors, Lab and run_modulation import torch.
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "ConceptVectors": ".concept_vectors",
        "Lab": ".lab.session",
        "Modulation": ".config",
        "ModulationResults": ".results",
        "find_modulation": ".store",
        "list_modulations": ".store",
        "load_modulation": ".config",
        "open_modulation": ".results",
        "run_modulation": ".runner",
    },
)
