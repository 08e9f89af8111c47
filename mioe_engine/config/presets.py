"""Named configurations. Explicit settings override a preset's values."""

from typing import Any

UNTUNED_SPARSITY: dict[str, Any] = {"dbm_l1": 1e-3, "mdbm_l1": 0.0, "svm_c": 1.0}
"""One value for each sparsity setting, for a study that does not select them. The L1 coefficients are the paper's."""

PRESETS: dict[str, dict[str, Any]] = {
    "quick": {},
    "recommended": {
        "method": "mdas",
        "layers": "44%",
        "window": "12%",
        "seeds": 3,
        "controls": ["none", "full", "random", "permuted_labels", "held_out_classes"],
    },
    "paper": {
        **UNTUNED_SPARSITY,
        "method": ["sae", "dbm", "mdbm", "das", "mdas"],
        "layers": "all",
        "rank": [1024, 2048],
        "also": [
            {"method": ["das", "mdas"], "layers": "spread", "window": 2, "rank": 512},
            {"method": ["das", "mdas"], "layers": "spread", "window": 4, "rank": [256, 512]},
        ],
        "max_subjects": None,
        "max_templates": None,
        "max_prompt_tokens": 48,
        "max_answer_tokens": 3,
        "train_pairs": "paper",
        "steps": None,
        "epochs": 6,
        "batch_size": 128,
        "learning_rate": 1e-4,
        "mask_learning_rate": 1e-4,
        "schedule": "constant",
        "sae_learning_rate": 1e-4,
        "sae_expansion": [2, 4],
        "svm_c": [0.1, 1, 10, 1000],
        # The paper's values for these three are unknown.
        "sae_steps": 5000,
        "validation_pairs": 2048,
        "test_pairs": 2048,
    },
    "demo": {
        **UNTUNED_SPARSITY,
        "model": "HuggingFaceTB/SmolLM2-135M",
        "method": ["sae", "dbm", "mdbm", "das", "mdas"],
        "also": [{"method": "mdas", "window": 4}],
        "max_subjects": 20,
        "max_attributes": 3,
        "max_templates": 3,
        "train_pairs": 1024,
        "validation_pairs": 0,
        "test_pairs": 72,
        "steps": 50,
        "batch_size": 16,
        "learning_rate": 1e-2,
        "sae_steps": 200,
    },
}

_PAPER_PAIR_COUNTS = {
    ("Qwen3-4B", "instance_of"): (54_184, 68_936),
    ("Qwen3-4B", "subclass_of"): (44_864, 21_448),
    ("Qwen3-8B", "instance_of"): (55_888, 70_872),
    ("Qwen3-8B", "subclass_of"): (43_552, 31_720),
}


def get_paper_pair_counts(model_name: str, axiom: str) -> tuple[int, int]:
    """Return the paper's Cause and Iso training pair counts. Models not in the paper use those of Qwen3-8B."""
    return _PAPER_PAIR_COUNTS["Qwen3-4B" if "qwen3-4b" in model_name.lower() else "Qwen3-8B", axiom]
