"""The precision in which a model computes on a CPU."""

from contextlib import AbstractContextManager
from typing import Any


def has_bfloat16() -> bool:
    """Whether the CPU multiplies in bfloat16, which is then about three times as fast. An older PyTorch cannot say."""
    import torch

    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def prepared(model: Any) -> Any:
    """The model with its weights in the types in which `mixed_precision` uses them. One on a GPU is left as it is."""
    import torch

    if model.device.type != "cpu":
        return model
    # A model may be saved in float16 or bfloat16, in which most CPUs are very slow.
    model.float()
    if has_bfloat16():
        # Autocast would round these weights again for each batch.
        for layer in model.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.bfloat16()
    return model


def mixed_precision() -> AbstractContextManager[Any]:
    """Within a `with` block, multiply matrices in bfloat16 if the CPU can. Sums and norms stay in float32."""
    import torch

    return torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16())
