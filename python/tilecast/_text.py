"""Text for `generate`, through Hugging Face's tokenizers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from ._core import InputError
from ._request import File, ModelSource
from ._results import Result, Tables


class Tokenizer(Protocol):
    """A tokenizers.Tokenizer. Only those who give text need that package."""

    def encode(self, sequence: str, /) -> Any: ...
    def decode(self, ids: Sequence[int], /) -> str: ...


def open_tokenizer(tokenizer: Tokenizer | File | None, model: ModelSource) -> Tokenizer:
    if tokenizer is None:
        if not isinstance(model, str | os.PathLike):
            raise InputError("text needs a tokenizer; give one with tokenizer=")
        tokenizer = Path(model).with_name("tokenizer.json")
    if not isinstance(tokenizer, str | os.PathLike):
        return tokenizer
    import tokenizers

    try:
        opened: Tokenizer = tokenizers.Tokenizer.from_file(os.fspath(tokenizer))
    except Exception as error:  # The package has no class of its own for its errors.
        raise InputError(f"{os.fspath(tokenizer)}: {error}; give a tokenizer.json with tokenizer=") from None
    return opened


class Written(Result):
    """What `generate` gives: a Result, with the new tokens and their text. A run without values has no tokens."""

    generation: dict[str, Any]

    def __init__(self, folder: Path, summary: str, tokenizer: Tokenizer | None) -> None:
        super().__init__(folder, summary, Tables(folder))
        self.tokens: list[int] = self.generation["tokens"]
        #: None if no tokenizer was used.
        self.text: str | None = None if tokenizer is None else tokenizer.decode(self.tokens)
