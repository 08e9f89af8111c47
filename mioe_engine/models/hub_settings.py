"""Process-wide settings that limit Hub requests to the files of the model that a study names."""

import os

from huggingface_hub import constants


def configure_hub_client() -> None:
    # With telemetry, the client also fetches /api/agent-harnesses to build its User-Agent.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    # The client passes this timeout to poll(), which raises OverflowError from 2**31 milliseconds.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 2**31 // 1000 - 1)


def disable_hub_kernels() -> None:
    """Call this before importing pyvene or a model's module."""
    from transformers.utils import import_utils  # A dry run does not import transformers.

    # Some architectures download a kernel in their constructor, and run it.
    os.environ["USE_HUB_KERNELS"] = "NO"
    # pyvene imports GPT-Neo, whose module downloads a flash-attention kernel regardless of USE_HUB_KERNELS.
    import_utils.is_flash_attn_kernel_fallback_available = lambda fa_version: False
