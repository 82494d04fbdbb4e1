"""The language model's example, on a tiny model with random weights."""

import json

import llama
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

CONFIG = {
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100,
    "max_position_embeddings": 32,
    "eos_token_id": [],
    "tie_word_embeddings": False,
}
SHAPES = {
    "input_layernorm": (16,),
    "self_attn.q_proj": (16, 16),
    "self_attn.k_proj": (8, 16),
    "self_attn.v_proj": (8, 16),
    "self_attn.o_proj": (16, 16),
    "post_attention_layernorm": (16,),
    "mlp.gate_proj": (24, 16),
    "mlp.up_proj": (24, 16),
    "mlp.down_proj": (16, 24),
}
WORDS = [f"w{number}" for number in range(20)]
PROMPT = [3, 1, 4, 1, 5]


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    shapes = {f"model.layers.{n}.{name}": shape for n in range(2) for name, shape in SHAPES.items()}
    shapes |= {"model.embed_tokens": (20, 16), "model.norm": (16,), "lm_head": (20, 16)}
    state = {
        f"{name}.weight": rng.normal(len(shape) == 1, 0.4, shape).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }
    save_file(state, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": WORDS[0]},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    return tmp_path


@pytest.fixture
def model(folder):
    return llama.load_model(folder / "config.json", folder / "model.safetensors")


def test_the_cache_gives_what_reading_all_again_does(model):
    text = [*PROMPT, *llama.generate(model, PROMPT, 12)]
    assert len({*text[5:]}) > 3
    for end in range(5, 17):
        assert np.argmax(llama.Decoder(model, end).read(np.array(text[:end]))) == text[end]
    model.stop_tokens = [text[7]]
    assert [*llama.generate(model, PROMPT, 12)] == text[5 : text.index(text[7], 5)]


def test_it_prints_numpys_text_on_opencl(run_example, folder, model):
    prompt = " ".join(WORDS[token] for token in PROMPT)
    result = run_example("generate", prompt, "--raw", "--tokens", 8, "--weights", folder)
    _, text, _, figures = result.stdout.splitlines()
    assert text.split() == [WORDS[token] for token in llama.generate(model, PROMPT, 8)]
    assert figures.startswith("8 tokens: ") and "tokens/s" in figures


def test_draws_follow_the_seed(model):
    first, again, other = ([*llama.generate(model, PROMPT, 12, 2.0, seed)] for seed in (1, 1, 2))
    assert first == again != other


def test_it_reads_the_config_of_transformers_5(folder, model):
    def load(**rope):
        config = {name: value for name, value in CONFIG.items() if name != "rope_theta"}
        (folder / "config.json").write_text(json.dumps(config | {"rope_parameters": rope}))
        return llama.load_model(folder / "config.json", folder / "model.safetensors")

    assert load(rope_theta=100, rope_type="default").rope_base == model.rope_base
    with pytest.raises(OSError, match="its rope_type is 'llama3'"):
        load(rope_theta=100, rope_type="llama3")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "config.json is not JSON"),
        (json.dumps(CONFIG | {"num_hidden_layers": "2"}), "its num_hidden_layers is '2'"),
    ],
)
def test_a_damaged_config(folder, text, cause):
    (folder / "config.json").write_text(text)
    with pytest.raises(OSError, match=cause):
        llama.load_model(folder / "config.json", folder / "model.safetensors")


@pytest.mark.parametrize(("prompt", "cause"), [([], "is empty"), ([3, 20], "knows only 20")])
def test_a_prompt_that_the_model_cannot_read(model, prompt, cause):
    with pytest.raises(ValueError, match=cause):
        next(llama.generate(model, prompt, 1))


def test_bad_input_is_one_line(refusal, folder):
    assert "takes 32 in all" in refusal("generate", "w1", "--raw", "--weights", folder)
    assert "not text" in refusal("generate", "caf\udce9", "--weights", folder)
    (folder / "config.json").write_text(json.dumps(CONFIG | {"model_type": "gpt2"}))
    assert "its model_type is 'gpt2'" in refusal("generate", "--weights", folder)
    (folder / "tokenizer.json").write_text("{")
    assert "holds no tokenizer" in refusal("generate", "--weights", folder)
