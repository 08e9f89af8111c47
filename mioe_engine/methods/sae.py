"""Sparse autoencoder methods. A linear SVM selects the latents that encode the class."""

import hashlib
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from mioe_engine.config.study import Study
from mioe_engine.core.types import Row, Trial
from mioe_engine.methods.base import Method
from mioe_engine.methods.l1_svm import fit_l1_svm
from mioe_engine.methods.published.dictionary import PublishedDictionary

_L1_COEFFICIENT = 0.5
_WEIGHT_DECAY = 1e-4


class _CachedDictionary(NamedTuple):
    scope: object
    """The trial's axiom and layers."""
    digest: bytes
    """A hash of every input to the dictionary's training."""
    state: dict[str, Tensor]


# Trials that differ only in C, or in how they use the latents, would train identical dictionaries. Such trials run
# consecutively, so only the dictionaries of the latest axiom and layers are cached.
_DICTIONARY_CACHE: deque[_CachedDictionary] = deque(maxlen=8)


class SAE(Method, name="sae"):
    """Decodes the base's latents, with the selected ones from the source. It discards the reconstruction error.

    If the study sets `sae`, `published` is the dictionary. Otherwise `encoder` and `decoder` are trained.
    """

    chosen: Tensor
    """The mask of selected latents. Saved weights store it under this name."""

    def __init__(self, width: int, trial: Trial, study: Study) -> None:
        super().__init__(width, trial, study)
        self.published: PublishedDictionary | None = None
        self.class_weights: dict[int, dict[str, float]] = {}
        """The nonzero SVM weights of each selected latent. Set by `fit_vectors`, and not saved with the weights."""
        if study.sae:
            saes = {(sae.layer, sae.component): sae for sae in study.published_saes}
            sae = saes[self.layer_index, trial.component]
            self.published, latent_count = PublishedDictionary.from_sae(sae), sae.latent_count
        else:
            latent_count = int(dict(trial.variant)["expansion"]) * width
            self.encoder = nn.Linear(width, latent_count)
            self.decoder = nn.Linear(latent_count, width)
        self.register_buffer("chosen", torch.zeros(latent_count, dtype=torch.bool))

    def encode_vectors(self, vectors: Tensor) -> Tensor:
        return self.published.encode_vectors(vectors) if self.published else torch.relu(self.encoder(vectors))

    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        if self.published:
            return self.published.interchange_latents(base, source, self.chosen)
        latents = torch.where(self.chosen, self.encode_vectors(source), self.encode_vectors(base))
        patched: Tensor = self.decoder(latents)
        return patched

    @property
    def rank(self) -> int:
        return int(self.chosen.sum())

    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        self._fit_dictionary(vectors)
        with torch.no_grad():
            if self.published:
                indices, latents = self.published.encode_active_latents(vectors)
            else:
                indices, latents = (
                    torch.arange(len(self.chosen)).to(vectors.device),
                    self.encode_vectors(vectors),
                )
            weights = fit_l1_svm(latents, classes, dict(self.trial.variant)["C"])[:-1]
        is_selected, class_names = weights.any(dim=1), list(dict.fromkeys(classes))
        self.chosen.zero_()[indices[is_selected]] = True
        self.class_weights = {
            index: {name: weight for name, weight in zip(class_names, row, strict=True) if weight}
            for index, row in zip(indices[is_selected].tolist(), weights[is_selected].tolist(), strict=True)
        }

    def _fit_dictionary(self, vectors: Tensor) -> None:
        """Train the encoder and decoder on `vectors`, or load them from `_DICTIONARY_CACHE`."""
        if self.published:
            return
        batch_size, step_count = self.study.sae_batch_size, self.study.sae_steps
        # All batches are sampled up front, so that no step waits for a copy to the device.
        batches = torch.stack([torch.randperm(len(vectors))[:batch_size].clone() for _ in range(step_count)])
        if type(self).__module__ != __name__:
            # A user-defined subclass can depend on inputs that the digest does not cover.
            self._train_dictionary(vectors, batches)
            return
        scope, digest = (self.trial.axiom, self.trial.layers), self._hash_training_inputs(vectors, batches)
        if _DICTIONARY_CACHE and _DICTIONARY_CACHE[-1].scope != scope:
            _DICTIONARY_CACHE.clear()
        if cached := next((entry for entry in _DICTIONARY_CACHE if entry.digest == digest), None):
            self.load_state_dict(cached.state)
            return
        self._train_dictionary(vectors, batches)
        state = {name: tensor.to("cpu", copy=True) for name, tensor in self.state_dict().items()}
        _DICTIONARY_CACHE.append(_CachedDictionary(scope, digest, state))

    def _hash_training_inputs(self, vectors: Tensor, batches: Tensor) -> bytes:
        digest = hashlib.sha256(f"{self.study.sae_learning_rate} {vectors.device} {batches.shape}".encode())
        # The other initial weights are derived from these tensors.
        for tensor in (vectors, batches, self.encoder.weight):
            digest.update(tensor.detach().cpu().contiguous().numpy().data)
        return digest.digest()

    def _train_dictionary(self, vectors: Tensor, batches: Tensor) -> None:
        with torch.no_grad():
            # The mean dominates residual stream vectors. A centered initialization avoids having to learn it.
            mean = vectors.mean(0)
            self.decoder.weight.copy_(self.encoder.weight.T)
            self.encoder.bias.copy_(-self.encoder.weight @ mean)
            self.decoder.bias.copy_(mean)
        learning_rate = self.study.sae_learning_rate
        optimizer = torch.optim.AdamW(
            self.parameters(), lr=learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )
        scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(
            optimizer, len(batches), eta_min=learning_rate / 2
        )
        for indices in batches.to(vectors.device):
            batch = vectors[indices]
            latents = self.encode_vectors(batch)
            loss = mse_loss(self.decoder(latents), batch) + _L1_COEFFICIENT * latents.abs().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            scheduler.step()


class RestoredSAE(SAE, name="sae_restored"):
    """Adds back the base's reconstruction error, so that only the selected latents change the activation."""

    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        return base + super().forward(base, source) - super().forward(base, base)


class ReconstructionSAE(SAE, name="sae_reconstruction"):
    """A control that interchanges no latent. Any drop in its Iso is due to reconstruction error alone."""

    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        self._fit_dictionary(vectors)


def list_selected_latents(patches: Mapping[int, Method]) -> list[Row]:
    """Return a row for each latent that newly fitted `patches` selected, with its classes by descending weight."""
    return [
        {"layer": layer, "latent": index, "classes": names, "weights": [weights[name] for name in names]}
        for layer, patch in patches.items()
        if isinstance(patch, SAE)
        for index, weights in patch.class_weights.items()
        for names in [sorted(weights, key=weights.__getitem__, reverse=True)]
    ]
