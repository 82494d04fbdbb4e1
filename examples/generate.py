"""Answer a prompt with the pretrained language model SmolLM2, one token at a time.

The model, in llama.py, is written once and names no backend.
"""

from __future__ import annotations

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import command_line
import llama
from resnet import find_model_file

import xpdispatch

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = (
    "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face"
    "<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
)
"""The form of conversation that the model was tuned on."""


def load_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(path))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # New in 1.0.
    except Exception as error:  # Before 1.0 it raises nothing more specific.
        raise OSError(f"{path} holds no tokenizer ({error})") from None


def load(folder: Path | None = None) -> tuple[Any, llama.Model]:
    """Return the tokenizer and the model, from `folder` or else from Hugging Face."""
    tokenizer_file, *model_files = (
        find_model_file(REPOSITORY, name, folder)
        for name in ("tokenizer.json", "config.json", "model.safetensors")
    )
    return load_tokenizer(tokenizer_file), llama.load_model(*model_files)


def main(xp: Any, options: argparse.Namespace) -> None:
    if any("\ud800" <= character <= "\udfff" for character in options.prompt):
        raise ValueError("the prompt has bytes that are not text in this terminal's encoding")
    tokenizer, model = load(options.weights)
    text = options.prompt if options.raw else CHAT.format(options.prompt)
    prompt = list(tokenizer.encode(text).ids)
    model = xpdispatch.to_device(model, options.device)

    tokens, shown, seconds = [], 0, []
    start = time.perf_counter()
    for token in llama.generate(model, prompt, options.tokens, options.temperature, options.seed):
        seconds.append(time.perf_counter() - start)
        tokens.append(token)
        # A character may span several tokens, and reads as U+FFFD until it is whole.
        text = tokenizer.decode(tokens).rstrip("\ufffd")
        print(text[shown:], end="", flush=True)
        shown, start = len(text), time.perf_counter()
    print(tokenizer.decode(tokens)[shown:], end="\n\n")
    if seconds:
        rate = 1 / statistics.median(seconds[1:] or seconds)
        print(
            f"{len(tokens):,} tokens: {rate:,.1f} tokens/s (by the median; the first, with "
            f"the prompt's {len(prompt):,}, took {seconds[0] * 1e3:,.0f} ms)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add, default = parser.add_argument, " (default: %(default)s)"
    add("prompt", nargs="?", default="Why is the sky blue?", help="what to answer" + default)
    add("--raw", action="store_true", help="continue the prompt's text, and do not answer it")
    add("--tokens", type=command_line.positive(int), default=100, help="at most" + default)
    add(
        "--temperature",
        type=command_line.positive(float),
        help="draw tokens at random, more freely the higher it is (default: take the likeliest)",
    )
    add("--seed", type=int, default=0, help="of those draws" + default)
    add("--device", default="opencl", metavar="SPEC", help="such as numpy or opencl:gpu" + default)
    add(
        "--weights",
        type=Path,
        metavar="FOLDER",
        help="download nothing, and read a Llama model's config.json, model.safetensors and "
        "tokenizer.json from this folder",
    )
    parser.set_defaults(compile=False)
    command_line.run(main, parser)
