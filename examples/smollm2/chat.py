#!/usr/bin/env python3
"""Takes SmolLM2-135M-Instruct from Hugging Face, and has the simulated chip answer a question.

    chat.py [--question TEXT] [--new N] [--out DIR]

Needs the tilecast module, torch and optimum-onnx.
"""

import argparse
from pathlib import Path

import tilecast
from optimum.exporters.onnx import main_export
from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHIP = Path(__file__).with_name("chip.yaml")
# Smoothing needs only a sample of the kind of text that the model will see.
SAMPLE = [
    {"role": "user", "content": "How do I keep a basil plant alive indoors?"},
    {
        "role": "assistant",
        "content": "Give it 6 hours of sun a day, water it when the soil feels dry, and pinch off its flowers. "
        "It dislikes cold, so keep it away from the window on winter nights.",
    },
    {"role": "user", "content": "Thanks! Now tell me in two sentences why bridges have gaps in them."},
    {"role": "assistant", "content": "Steel and concrete grow when they are warm. The gaps leave them room to move."},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--question", default="What is the capital of France?")
    parser.add_argument("--new", type=int, default=32)
    parser.add_argument("--out", type=Path, default=Path("out/smollm2"))
    options = parser.parse_args()

    folder = options.out / "model"
    if not (folder / "model.onnx").exists():
        main_export(MODEL, folder, task="text-generation-with-past", do_validation=False)
    chat = AutoTokenizer.from_pretrained(folder)
    question = [{"role": "user", "content": options.question}]
    written = tilecast.generate(
        folder / "model.onnx",
        chat.apply_chat_template(question, tokenize=False, add_generation_prompt=True),
        options.new,
        CHIP,
        calib_text=chat.apply_chat_template(SAMPLE, tokenize=False),
        stop=chat.eos_token_id,
        out=options.out / "run",
    )
    figures = written.generation
    print(written.text)
    print(
        f"{figures['tokens_per_second']:,.0f} tokens/s at {figures['token_energy_uj']:,.0f} uJ each, "
        f"with a cache of {figures['kv_bytes']:,} bytes. The report is {options.out / 'run/report.html'}."
    )


if __name__ == "__main__":
    main()
