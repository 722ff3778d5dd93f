"""The peer: the same backbone on CTranslate2 int8, prompted, with no controls.

python benchmarks/peer.py FOLDER IN.jsonl BEAM > OUT.jsonl

FOLDER holds the converted backbone; it is made if it does not exist.
"""

import json
import os
import shutil
import sys
from pathlib import Path

BACKBONE = "google/flan-t5-small"


def convert(folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from huggingface_hub import hf_hub_download

    TransformersConverter(BACKBONE).convert(str(folder), quantization="int8")
    shutil.copy(hf_hub_download(BACKBONE, "spiece.model"), folder)


def prompt(source: str | dict) -> str:
    if isinstance(source, str):
        return f"Write a headline for this article: {source}"
    fields = "; ".join(f"{name}: {value}" for name, value in source.items())
    return f"Write a sentence about this person: {fields}"


def translate(folder: Path, rows: list[dict], beam: int) -> list[str]:
    # Its converters import these if they are installed. Someone who only translates has neither.
    sys.modules["torch"] = sys.modules["transformers"] = None
    from ctranslate2 import Translator
    from sentencepiece import SentencePieceProcessor

    cores = len(os.sched_getaffinity(0))
    translator = Translator(str(folder), compute_type="int8", inter_threads=cores, intra_threads=1)
    pieces = SentencePieceProcessor(model_file=str(folder / "spiece.model"))
    results = translator.translate_batch(
        [[*pieces.encode(prompt(row["source"]), out_type=str)[:511], "</s>"] for row in rows],
        beam_size=beam,
        max_batch_size=128 if beam == 1 else 32,
        max_decoding_length=32 if isinstance(rows[0]["source"], str) else 64,
    )
    return [pieces.decode(result.hypotheses[0]) for result in results]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if not folder.exists():
        convert(folder)
    with Path(sys.argv[2]).open() as lines:
        for text in translate(folder, list(map(json.loads, lines)), int(sys.argv[3])):
            print(json.dumps({"text": text}))
