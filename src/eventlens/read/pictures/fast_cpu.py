"""SigLIP's picture tower with less arithmetic, for processors without bfloat16.

Its matrices are multiplied as bytes, and patches that have grown alike are merged.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

MERGES = (0, 0, 0, 0, 0, 0, 8, 16, 16, 16, 16, 0)
"""How many of the 196 patches go in each layer. Early layers still need every one."""


class ByteLinear(nn.Module):
    """A linear layer in 8 bits, with a scale for each patch and for each output.

    A few channels are far larger than the rest and would take all the range. Each loses its usual
    value in `sample`, and the inputs take over half of its weights' size, after SmoothQuant (Xiao
    et al., 2023). The sample's spread is no guide: channels that are quiet there fire on photos.
    """

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        centre = sample.flatten(0, -2).median(0).values
        self.gain = layer.weight.norm(dim=0).sqrt() + 1e-6
        self.shift = -centre * self.gain
        self.bias = layer(centre)
        weight = layer.weight / self.gain
        # Seven bits, as processors without VNNI add two products in 16.
        self.steps = weight.abs().amax(1).clamp(1e-12) / 63
        levels = (weight / self.steps[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)

    def forward(self, inputs: Tensor) -> Tensor:
        even = torch.addcmul(self.shift, inputs, self.gain)
        step = torch.maximum(even.amax(-1, True), -even.amin(-1, True)).clamp_(1e-12) / 127
        levels = even.div_(step).add_(128.5).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32,
            "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.bias, sums, step, out=sums)


@torch.inference_mode()
def quantize(tower: Any) -> None:
    """Replace the encoder's linear layers, each as a made-up picture reaches it."""
    seeded = torch.Generator().manual_seed(0)
    # Noise at every scale, as photographs have.
    octaves = [torch.randn(1, 3, side, side, generator=seeded) for side in (3, 7, 14, 28, 56, 112)]
    picture = sum(functional.interpolate(one, 224, mode="bicubic") for one in octaves) / 4
    samples: dict[nn.Module, Tensor] = {}
    layers = {n: m for n, m in tower.encoder.named_modules() if isinstance(m, nn.Linear)}
    for layer in layers.values():
        layer.register_forward_pre_hook(lambda layer, inputs: samples.update({layer: inputs[0]}))
    tower(pixel_values=picture)
    for name, layer in layers.items():
        tower.encoder.set_submodule(name, ByteLinear(layer, samples[layer]))


def run(tower: Any, pixels: Tensor) -> Tensor:
    """The pooled output, with token merging (Bolya et al., 2023)."""
    # A few pictures at a time stay in the processor's cache.
    return torch.cat([_run_few(tower, few) for few in pixels.split(4)])


def _run_few(tower: Any, pixels: Tensor) -> Tensor:
    patches = tower.embeddings(pixels).contiguous()
    sizes = torch.ones_like(patches[..., :1])
    for layer, merges in zip(tower.encoder.layers, MERGES, strict=True):
        attention, normed = layer.self_attn, layer.layer_norm1(patches)
        query, key, value = (
            project(normed).unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        # A merged patch draws the attention of all that it stands for.
        mixed = functional.scaled_dot_product_attention(query, key, value, sizes.log().mT[:, None])
        patches += attention.out_proj(mixed.transpose(1, 2).flatten(2))
        if merges:
            patches, sizes = _merge(patches, sizes, key.transpose(1, 2).flatten(2), merges)
        patches += layer.mlp.fc2(functional.gelu(layer.mlp.fc1(layer.layer_norm2(patches))))
    copies = sizes.flatten().long()
    whole = patches.flatten(0, 1).repeat_interleave(copies, 0).unflatten(0, (len(pixels), -1))
    return tower.head(tower.post_layernorm(whole))


def _merge(patches: Tensor, sizes: Tensor, keys: Tensor, merges: int) -> tuple[Tensor, Tensor]:
    """Average the even patches that are most like an odd one into it."""
    keys = functional.normalize(keys, dim=-1)
    likeness, partner = (keys[:, ::2] @ keys[:, 1::2].mT).max(-1, keepdim=True)
    order = likeness.argsort(1, descending=True)
    sums = torch.cat([patches * sizes, sizes], -1)
    even = sums[:, ::2].take_along_dim(order, 1)
    targets = partner.take_along_dim(order[:, :merges], 1).expand(-1, -1, sums.shape[-1])
    odd = sums[:, 1::2].scatter_add(1, targets, even[:, :merges])
    sums = torch.cat([even[:, merges:], odd], 1)
    return sums[..., :-1] / sums[..., -1:], sums[..., -1:]
