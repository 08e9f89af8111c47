"""Matching the published SAEs under `Study.sae` to a study's model and trials."""

import re
from collections.abc import Sequence
from pathlib import Path

from mioe_engine.config.method_traits import get_method_traits
from mioe_engine.config.study import Study
from mioe_engine.core.iteration import group_by
from mioe_engine.core.published_sae import PublishedSAE
from mioe_engine.core.types import COMPONENTS, Component, ModelInfo, Trial
from mioe_engine.methods.published.sae_config import SAEConfig
from mioe_engine.methods.published.sae_files import (
    compute_sae_digest,
    count_weight_bytes,
    find_sae_directories,
)
from mioe_ontologies.errors import ConfigError

_LAYER_NORM_ARCHITECTURES = frozenset(
    {"gpt2", "gpt_neo", "gpt_neox", "gptj", "gpt_bigcode", "opt", "bloom", "phi", "stablelm"}
)
"""The models whose writing weights TransformerLens can center. It ignores the option for a model with RMSNorm."""
_MODEL_ALIASES = {"gpt2small": "gpt2"}


class SAECatalogue:
    """The configurations of the SAEs under `path`. Only the weights of the SAEs that trials use are read."""

    def __init__(self, path: Path, model: ModelInfo) -> None:
        self._path, self._model = path, model
        self._configs = {
            directory: SAEConfig.from_directory(directory) for directory in find_sae_directories(path)
        }
        self._directories_by_site = group_by(self._configs, lambda directory: self._configs[directory].site)
        self._unusable_directories = self._directories_by_site.pop(None, [])
        if not self._directories_by_site:
            raise ConfigError(f"--sae {path} holds no usable SAE. {self._describe_unusable_hooks()}")
        self.layers_by_component: dict[Component, list[int]] = {
            component: sorted(site[0] for site in self._directories_by_site if site and site[1] == component)
            for component in COMPONENTS
        }

    def attach_saes(self, study: Study, trials: Sequence[Trial]) -> Study:
        """Validate and hash the SAEs that `trials` need, and return `study` with them attached."""
        sae_trials = [trial for trial in trials if get_method_traits(trial.method).uses_sae]
        if not sae_trials:
            raise ConfigError(
                f"No trial uses the SAEs in {self._path}. Add sae or sae_restored to --method, or omit --sae."
            )
        sites = sorted({(layer, trial.component) for trial in sae_trials for layer in trial.layers})
        directories = {site: self._find_directory(*site) for site in sites}
        saes = {site: self._describe_sae(*site, directory) for site, directory in directories.items()}
        max_latent_count = max(
            sum(saes[layer, trial.component].latent_count for layer in trial.layers) for trial in sae_trials
        )
        return study.attach_saes(list(saes.values()), count_weight_bytes(self._model.width, max_latent_count))

    def list_notes(self, saes: Sequence[PublishedSAE]) -> list[str]:
        """Return the warnings about `saes`, which `attach_saes` selected."""
        notes, model = [], self._model
        for config in (self._configs[Path(sae.directory)] for sae in saes):
            if config.model_name and _normalize_name(config.model_name) != _normalize_name(model.name):
                notes.append(
                    f"An SAE was trained on {config.model_name}, but the study's model is {model.name}. Unless "
                    "they are the same model, add the control sae_reconstruction to measure how well it transfers."
                )
            if config.center_writing_weights is None and model.architecture in _LAYER_NORM_ARCHITECTURES:
                notes.append(
                    "An SAE's cfg.json does not set center_writing_weights, so its input is not centered. If it was "
                    "trained with that TransformerLens option, set it in model_from_pretrained_kwargs."
                )
        return list(dict.fromkeys(notes))

    def _find_directory(self, layer: int, component: Component) -> Path:
        directories = self._directories_by_site.get((layer, component), [])
        if not directories:
            choices = " or ".join(
                f"--component {name} --layers {','.join(map(str, layers))}"
                for name, layers in self.layers_by_component.items()
                if layers
            )
            hook_clause = f" {self._describe_unusable_hooks()}" if self._unusable_directories else ""
            raise ConfigError(
                f"--sae {self._path} has no SAE for component {component} of layer {layer}. Use {choices}. "
                f"The hook resid_pre of block N is the output of layer N - 1.{hook_clause}"
            )
        if len(directories) > 1:
            raise ConfigError(
                f"{directories[0]} and {directories[1]} both hold an SAE for component {component} of layer "
                f"{layer}. Pass as --sae a directory with one SAE for each layer; it may hold symbolic links."
            )
        config, model = self._configs[directories[0]], self._model
        if config.d_in != model.width:
            raise ConfigError(
                f"The SAE in {directories[0]} has d_in={config.d_in}, but {model.name} has a hidden size of "
                f"{model.width}. Set --model to {config.model_name or 'the model that the SAE was trained on'}."
            )
        return directories[0]

    def _describe_sae(self, layer: int, component: Component, directory: Path) -> PublishedSAE:
        config = self._configs[directory]
        return PublishedSAE(
            layer,
            component,
            str(directory),
            config.hook_name,
            config.architecture,
            config.d_sae,
            compute_sae_digest(directory, config),
            bool(config.center_writing_weights) and self._model.architecture in _LAYER_NORM_ARCHITECTURES,
        )

    def _describe_unusable_hooks(self) -> str:
        directory = self._unusable_directories[0]
        return (
            f"The SAE in {directory} has the hook {self._configs[directory].hook_name!r}, which mioe cannot patch. "
            "Use SAEs for resid_post, resid_pre after block 0, mlp_out or attn_out."
        )


def _normalize_name(model_name: str) -> str:
    """Drop the organization, letter case and punctuation, in which TransformerLens's names differ from the hub's."""
    name = re.sub(r"[\W_]", "", Path(model_name).name.casefold())
    return _MODEL_ALIASES.get(name, name)
