"""Fetches Granite's weights and writes them as llama.cpp reads them: `convert.py FILE`.

llama.cpp's own converter is in no package and needs PyTorch. This one knows a single model.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

REPOSITORY, REVISION = "ibm-granite/granite-4.0-350m", "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
FILES = "config.json tokenizer.json tokenizer_config.json chat_template.jinja model.safetensors"
KINDS = gguf.GGMLQuantizationType


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    types = dict.fromkeys(ids, gguf.TokenType.NORMAL)
    for token in tokenizer["added_tokens"]:
        ids[token["content"]] = token["id"]
        types[token["content"]] = gguf.TokenType["CONTROL" if token["special"] else "USER_DEFINED"]
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")  # llama.cpp's name for this way of splitting text
    writer.add_token_list(tokens)
    writer.add_token_types([types[token] for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def tensors(folder: Path, config: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Named and laid out as Llama's are."""
    head = config["hidden_size"] // config["num_attention_heads"]
    with gguf.utility.SafetensorsLocal(folder / "model.safetensors") as stored:
        for name, tensor in stored.items():
            values = gguf.dequantize(tensor.mmap_bytes(), KINDS.BF16).reshape(tensor.shape)
            if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
                values = values.reshape(-1, 2, head // 2, values.shape[1]).swapaxes(1, 2)
                yield name, values.reshape(tensor.shape)
            elif "input_linear" in name:
                for part, half in zip(("gate", "up"), np.split(values, 2), strict=True):
                    yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
            else:
                yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), values


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "granite")
    describe(writer, config)
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    for name, values in tensors(folder, config):
        kind = KINDS.Q8_0 if values.ndim == 2 else KINDS.F32
        known_as = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(known_as, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    target = Path(sys.argv[1])
    with TemporaryDirectory(dir=target.parent) as folder:
        for file in FILES.split():
            hf_hub_download(REPOSITORY, file, revision=REVISION, local_dir=folder, token=False)
        convert(Path(folder), target)
