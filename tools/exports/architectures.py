"""Tiny architectures with random weights, each with its dynamic axes and the sizes to record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import timm
import torch
import torchvision
import transformers

Sizes = dict[str, int]


@dataclass(frozen=True)
class Architecture:
    build: Callable[[], torch.nn.Module]
    inputs: dict[str, tuple[torch.dtype, tuple[int | str, ...]]]
    sizes: Sequence[Sizes]  # The first is traced.
    doubtful: Sequence[Sizes] = ()

    def shapes(self, sizes: Sizes) -> dict[str, list[int]]:
        return {
            name: [sizes[dim] if isinstance(dim, str) else dim for dim in dims]
            for name, (_, dims) in self.inputs.items()
        }


class Adapter(torch.nn.Module):
    """Gives a model positional tensor inputs and plain tensor outputs."""

    def __init__(self, inner: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.inner, self.call = inner, call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.inner, *inputs)


class ConvGru(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = torch.nn.Conv1d(8, 16, 5, stride=2)
        self.gru = torch.nn.GRU(16, 12, num_layers=2, bidirectional=True, batch_first=True)
        self.up = torch.nn.ConvTranspose1d(24, 4, 4, stride=2, padding=1)

    def forward(self, features: torch.Tensor) -> Any:
        states, _ = self.gru(self.down(features).relu().transpose(1, 2))
        return self.up(states.transpose(1, 2))


def grid(names: str, *rows: tuple[int, ...]) -> list[Sizes]:
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def transformer(kind: str, **config: Any) -> Any:
    return transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, **config), attn_implementation="eager"
    )


SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
TEXT = SMALL | {"vocab_size": 99, "max_position_embeddings": 64}
ENCODER_DECODER = {"d_model": 32} | {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in (("layers", 1), ("attention_heads", 4), ("ffn_dim", 48))
}
TOKENS = (torch.int64, ("batch", "tokens"))


def encoder(kind: str, **config: Any) -> Architecture:
    return Architecture(
        lambda: Adapter(transformer(kind, **config), lambda model, ids, mask: model(ids, attention_mask=mask)[0]),
        {"input_ids": TOKENS, "attention_mask": TOKENS},
        grid("batch tokens", (2, 19), (1, 1), (3, 40)),
        grid("batch tokens", (1, 65), (2, 200)),
    )


def decoder(kind: str, heads: int, **config: Any) -> Architecture:
    """A decoder of two layers whose key-value cache has `heads` heads of 8 channels."""

    def call(model: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        hidden = model(ids, attention_mask=mask, past_key_values=cache, use_cache=True)[0]
        return hidden, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    past = (torch.float32, ("batch", heads, "past", 8))
    return Architecture(
        lambda: Adapter(transformer(kind, **config), call),
        {"input_ids": TOKENS, "attention_mask": (torch.int64, ("batch", "total"))}
        | {f"past_{part}{layer}": past for layer in range(2) for part in ("key", "value")},
        grid("batch tokens past total", (2, 5, 7, 12), (1, 1, 20, 21), (3, 9, 1, 10), (1, 6, 0, 6)),
        grid("batch tokens past total", (2, 5, 7, 9)),
    )


def vision(build: Callable[[], Any], call: Callable[..., Any] = lambda model, image: model(image)) -> Architecture:
    return Architecture(
        lambda: Adapter(build(), call),
        {"image": (torch.float32, ("batch", 3, "height", "width"))},
        grid("batch height width", (2, 128, 192), (1, 97, 131), (3, 64, 64), (1, 192, 128)),
        grid("batch height width", (1, 3, 64), (1, 64, 2)),
    )


def first_output(model: Any, tensor: torch.Tensor) -> Any:
    return model(tensor)[0]


def interpolated(model: Any, image: torch.Tensor) -> Any:
    return model(image, interpolate_pos_encoding=True)[0]


def deeplab() -> Any:
    segmentation = torchvision.models.segmentation.deeplabv3
    backbone = torchvision.models.mobilenet_v3_small(width_mult=0.5, dilated=True).features
    return segmentation.DeepLabV3(
        torchvision.models._utils.IntermediateLayerGetter(backbone, {"12": "out"}),
        segmentation.DeepLabHead(backbone[-1].out_channels, 5, (2, 4)),
    )


def detr() -> Any:
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1] * 4, out_features=["stage4"]
    )
    return transformer("detr", backbone_config=backbone, num_queries=7, **ENCODER_DECODER)


ARCHITECTURES = {
    "distilbert": encoder(
        "distilbert", dim=32, n_layers=2, n_heads=4, hidden_dim=48, vocab_size=99, max_position_embeddings=64
    ),
    "roberta": encoder("roberta", **TEXT),
    "deberta_v2": encoder(
        "deberta-v2", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"], **TEXT
    ),
    "bart": Architecture(
        lambda: Adapter(
            transformer("bart", vocab_size=99, max_position_embeddings=64, **ENCODER_DECODER),
            lambda model, ids, targets: model(ids, decoder_input_ids=targets, use_cache=False)[0],
        ),
        {"input_ids": TOKENS, "decoder_ids": (torch.int64, ("batch", "targets"))},
        grid("batch tokens targets", (2, 19, 7), (1, 3, 1), (3, 8, 30)),
        grid("batch tokens targets", (1, 65, 4), (1, 4, 65)),
    ),
    "gpt_neox_kv": decoder("gpt_neox", 4, **TEXT),
    "qwen2_kv": decoder("qwen2", 2, num_key_value_heads=2, **TEXT),
    "gemma_kv": decoder("gemma", 1, num_key_value_heads=1, head_dim=8, **TEXT),
    "bloom_kv": decoder("bloom", 4, hidden_size=32, n_layer=2, n_head=4, vocab_size=99),
    "opt_kv": decoder("opt", 4, ffn_dim=48, word_embed_proj_dim=32, **TEXT),
    "clip_vision": vision(
        lambda: transformer("clip_vision_model", image_size=64, patch_size=16, **SMALL), interpolated
    ),
    "vit": vision(lambda: transformer("vit", image_size=64, patch_size=8, **SMALL), interpolated),
    "convnext": vision(lambda: timm.create_model("convnext_atto", depths=(1, 1, 1, 1), dims=(8, 16, 24, 32))),
    "mobilevit": vision(
        lambda: transformer("mobilevit", hidden_sizes=[16, 16, 16], neck_hidden_sizes=[8, 8, 16, 16, 16, 24, 32]),
        first_output,
    ),
    "segformer": vision(
        lambda: transformer("segformer", depths=[1] * 4, hidden_sizes=[8, 16, 20, 32], decoder_hidden_size=16),
        first_output,
    ),
    "densenet": vision(lambda: torchvision.models.DenseNet(4, (2, 2, 2), 8, num_classes=5)),
    "googlenet": vision(lambda: torchvision.models.GoogLeNet(5, aux_logits=False, init_weights=False)),
    "deeplabv3": vision(deeplab, lambda model, image: model(image)["out"]),
    "regnet": vision(
        lambda: transformer("regnet", embedding_size=8, hidden_sizes=[8, 16, 32], depths=[1, 1, 2], groups_width=8),
        first_output,
    ),
    "detr": vision(detr, first_output),
    "mpnet": encoder("mpnet", **TEXT),
    "modernbert": encoder("modernbert", local_attention=8, pad_token_id=0, **TEXT),
    "t5_encoder": Architecture(
        lambda: Adapter(transformer("t5", vocab_size=99, d_model=32, d_kv=8, num_layers=2).encoder, first_output),
        {"input_ids": TOKENS},
        grid("batch tokens", (2, 19), (1, 1), (3, 200)),
    ),
    "phi_kv": decoder("phi", 4, **TEXT),
    "dinov2": vision(lambda: transformer("dinov2", image_size=64, patch_size=8, **SMALL), first_output),
    "swin": vision(lambda: torchvision.models.SwinTransformer([4, 4], 8, [2, 1], [2, 2], [4, 4], num_classes=5)),
    "shufflenet": vision(lambda: torchvision.models.ShuffleNetV2([2, 2, 2], [8, 16, 32, 48, 64], 5)),
    "poolformer": vision(lambda: transformer("poolformer", depths=[1] * 4, hidden_sizes=[8] * 4), first_output),
    "pvt_v2": vision(lambda: timm.create_model("pvt_v2_b0", depths=(1, 1, 1, 1))),
    "hubert": Architecture(
        lambda: Adapter(transformer("hubert", conv_dim=[16] * 7, num_conv_pos_embeddings=16, **SMALL), first_output),
        {"audio": (torch.float32, ("batch", "samples"))},
        grid("batch samples", (2, 4000), (1, 801), (3, 16001)),
        grid("batch samples", (1, 399), (1, 9)),
    ),
    "conv_gru": Architecture(
        lambda: Adapter(ConvGru(), lambda model, features: model(features)),
        {"features": (torch.float32, ("batch", 8, "frames"))},
        grid("batch frames", (2, 30), (1, 5), (3, 47)),
        grid("batch frames", (1, 4), (2, 1)),
    ),
}
