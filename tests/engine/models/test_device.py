"""Device and default model selection, with simulated CUDA devices."""

import pytest
import torch

from mioe_engine.models import device
from mioe_ontologies.errors import ConfigError

DRIVER_ERROR = RuntimeError("The NVIDIA driver on your system is too old (found version 12020).\nTraceback")
KERNEL_ERROR = torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")


@pytest.fixture
def simulate_cards(monkeypatch):
    """Return a function that installs one card per argument: the error that it raises, or None."""

    def install_cards(*errors):
        def create_tensor(size, device):
            if error := errors[torch.device(device).index]:
                raise error
            return torch.zeros(size)

        monkeypatch.setattr(device, "_GPU_DRIVER_PATHS", [__file__])
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(errors))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch, "ones", create_tensor)

    device._log_once.cache_clear()
    return install_cards


@pytest.mark.parametrize(("error", "cause"), [(DRIVER_ERROR, "too old"), (KERNEL_ERROR, "no kernel image")])
def test_select_device_auto_logs_cause_and_selects_cpu(simulate_cards, caplog, error, cause):
    simulate_cards(error)
    assert [device.select_device("auto") for _ in range(2)] == ["cpu", "cpu"]
    (message,) = caplog.messages
    assert message.startswith("Using the CPU")
    assert cause in message
    assert "Traceback" not in message


@pytest.mark.parametrize(
    ("errors", "name", "expected"),
    [
        ((), "auto", "cpu"),
        ((KERNEL_ERROR, None), "auto", "cuda:1"),
        ((None,), "cuda", "cuda:0"),
        ((DRIVER_ERROR,), "cpu", "cpu"),
    ],
)
def test_select_device_without_fallback_logs_nothing(simulate_cards, caplog, errors, name, expected):
    simulate_cards(*errors)
    assert device.select_device(name) == expected
    assert not caplog.messages


@pytest.mark.parametrize("name", ["cuda", "cuda:0"])
def test_select_device_rejects_requested_unusable_card(simulate_cards, name):
    simulate_cards(DRIVER_ERROR, None)
    with pytest.raises(ConfigError, match=f"device is '{name}'.*too old.*set device to cpu"):
        device.select_device(name)


@pytest.mark.parametrize(("free_gb", "expected"), [(79, "8B"), (30, "4B"), (12, "1.7B"), (3, "0.6B")])
def test_select_default_model_uses_free_memory(monkeypatch, free_gb, expected):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gb * 10**9, 80 * 10**9))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 0)
    assert device.select_default_model("cuda:0") == f"Qwen/Qwen3-{expected}"
