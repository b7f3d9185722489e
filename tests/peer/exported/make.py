"""Writes models.npz: small transformers with seeded weights, as their own tools export, fuse and quantize them.

It needs torch, onnxscript, optimum-onnx and onnxruntime. The tests need only the file.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
import transformers as hf
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from optimum.exporters.onnx import onnx_export_from_model

WIDTH, HEADS = 16, 4
BLOCK = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": HEADS, "initializer_range": 0.2}
SIZES = BLOCK | {"intermediate_size": 24}
TEXT = SIZES | {
    "vocab_size": 48,
    "max_position_embeddings": 64,
    "pad_token_id": 0,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
SHORT_NAMES = {
    "vocab_size": 48,
    "n_embd": WIDTH,
    "n_layer": 1,
    "n_head": HEADS,
    "n_positions": 64,
    "initializer_range": 0.2,
}
WRITES, READS = "text-generation-with-past", "feature-extraction"
BY_OPTIMUM = {
    "bert": (hf.BertModel, hf.BertConfig(**TEXT), READS),
    "vit": (
        hf.ViTForImageClassification,
        hf.ViTConfig(**SIZES, image_size=8, patch_size=4, num_labels=9),
        "image-classification",
    ),
    "t5": (
        hf.T5ForConditionalGeneration,
        hf.T5Config(
            vocab_size=48, d_model=WIDTH, d_kv=4, d_ff=24, num_layers=1, num_heads=HEADS, decoder_start_token_id=0
        ),
        "text2text-generation",
    ),
    "gpt2": (hf.GPT2LMHeadModel, hf.GPT2Config(**SHORT_NAMES), WRITES),
    "gptj": (hf.GPTJForCausalLM, hf.GPTJConfig(**SHORT_NAMES, rotary_dim=2), WRITES),
    "bloom": (hf.BloomForCausalLM, hf.BloomConfig(**BLOCK, vocab_size=48), WRITES),
    "llama": (hf.LlamaForCausalLM, hf.LlamaConfig(**TEXT | {"num_hidden_layers": 2}, num_key_value_heads=2), WRITES),
    "mistral": (hf.MistralForCausalLM, hf.MistralConfig(**TEXT, num_key_value_heads=1, sliding_window=4), WRITES),
    "qwen3": (hf.Qwen3ForCausalLM, hf.Qwen3Config(**TEXT, num_key_value_heads=2, head_dim=8), WRITES),
}


class Translator(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 24, batch_first=True, activation="gelu")
        self.decoder = torch.nn.TransformerDecoderLayer(WIDTH, HEADS, 24, batch_first=True)

    def forward(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        mask = torch.nn.Transformer.generate_square_subsequent_mask(y.shape[1])
        return self.decoder(y, self.encoder(x), tgt_mask=mask, tgt_is_causal=True).mean(1)


def export_all(folder: Path) -> None:
    for name, (kind, config, task) in BY_OPTIMUM.items():
        torch.manual_seed(0)
        onnx_export_from_model(kind(config).eval(), folder / name, task=task, do_validation=False)
        for path in (folder / name).glob("*.onnx"):
            path.rename(folder / f"{name}_{path.name}".replace("_model", ""))
    frames = (torch.randn(1, 7, WIDTH), torch.randn(1, 5, WIDTH))
    for opset in (18, 23):
        path = folder / f"torch_{opset}.onnx"
        torch.onnx.export(
            Translator().eval(), frames, path, input_names=["x", "y"], opset_version=opset, external_data=False
        )
    for name, is_multi_head in (("fused_bert", False), ("multi_head_bert", True)):
        options = FusionOptions("bert")
        options.use_multi_head_attention = is_multi_head
        fused = optimize_model(str(folder / "bert.onnx"), "bert", HEADS, WIDTH, optimization_options=options)
        fused.save_model_to_file(str(folder / f"{name}.onnx"))
    for name in ("bert", "gpt2", "fused_bert"):
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT, "MatMulConstBOnly": name != "bert"}
        quantize_dynamic(
            folder / f"{name}.onnx", folder / f"dynamic_{name}.onnx", per_channel=True, extra_options=options
        )


def without_notes(path: Path) -> np.ndarray:
    """An exporter notes where on its own machine each node came from."""
    model = onnx.load(path)
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return np.frombuffer(model.SerializeToString(), np.uint8)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        export_all(Path(scratch))
        models = {path.stem: without_notes(path) for path in sorted(Path(scratch).glob("*.onnx"))}
        np.savez_compressed(Path(__file__).with_name("models.npz"), **models)
