"""A sentence encoder: any ONNX model that turns a text into a vector of its meaning. It runs on this machine."""

import hashlib
import io
import json
import os
import zipfile
from collections import OrderedDict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from analytics.contract.plugin import UnusableData

MAX_TOKENS = 128
MAX_BYTES = 1_000_000_000
_MAX_CHARACTERS = 20 * MAX_TOKENS
_MAX_REMEMBERED = 250_000
# Where a model's folder may keep each part, best first: quantised weights are smaller and quicker.
_PLACES = {
    "pooling.json": ["1_Pooling/config.json"],
    "model.onnx": ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"],
    "tokenizer.json": ["tokenizer.json"],
}
_REQUIRED = ("model.onnx", "tokenizer.json")


class Encoder:
    """A model's files as one archive, which is known by its SHA-256."""

    def __init__(self, name: str, archive: bytes) -> None:
        self.name = name
        self.archive = archive
        self.known: OrderedDict[str, np.ndarray] = OrderedDict()
        """The latest texts' vectors, by `text_key`. A caller may add those that it kept from an earlier run."""

    @staticmethod
    def load(source: "str | os.PathLike[str] | Encoder") -> "Encoder":
        """Read a folder, or else the model of that name on the Hugging Face hub, which is fetched only once."""
        if isinstance(source, Encoder):
            return source
        is_folder = Path(source).is_dir()
        folder = Path(source).resolve() if is_folder else _from_hub(str(source))
        name = folder.name if is_folder else str(source)
        files = {part: folder / place for part, place in _choose(name, _places_in(folder)).items()}
        if sum(file.stat().st_size for file in files.values()) > MAX_BYTES:
            raise UnusableData(f"“{name}” is larger than 1 GB. Use a smaller or a quantised model.")
        return _pack(name, tuple((part, file, file.stat().st_mtime_ns) for part, file in files.items()))

    def __deepcopy__(self, memo: Any) -> "Encoder":
        """scikit-learn's `clone` copies parameters, and a copy would have to encode every text again."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.name, self.archive)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """Return a vector of length 1 for each text, from its first `MAX_TOKENS` tokens."""
        return np.array([self.vector(text) for text in texts], np.float32)

    def vector(self, text: str) -> np.ndarray:
        """Return one text's vector in half precision, as it is remembered."""
        key = text_key(text)
        if (vector := self.known.get(key)) is None:
            vector = self.known[key] = self.run(text)
            if len(self.known) > _MAX_REMEMBERED:
                self.known.popitem(last=False)
        return vector

    def run(self, text: str) -> np.ndarray:
        """Work one text's vector out, without remembering it."""
        # One text at a time: in a batch, a quantised model's answer depends on the other texts.
        session, tokenizer, takes_first_token = self._runtime
        tokens = tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode())
        offered = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {each.name: np.array([offered[each.name]], np.int64) for each in session.get_inputs()}
        # A model that pools for itself has an output with one vector for the text, beside one for each token.
        [output] = min(session.run(None, inputs), key=np.ndim)
        if output.ndim == 2:
            output = output[0] if takes_first_token else output.mean(axis=0)
        return (output / np.linalg.norm(output)).astype(np.float16)

    @cached_property
    def _runtime(self) -> tuple[Any, Any, bool]:
        # onnxruntime reports its use to its maker, unless it is told not to before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # No thread pool, so a process that has used it can still fork.
        with zipfile.ZipFile(io.BytesIO(self.archive)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        session = onnxruntime.InferenceSession(parts["model.onnx"], options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_str(parts["tokenizer.json"].decode())
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        pooling = json.loads(parts.get("pooling.json", "{}"))
        return session, tokenizer.compile(), bool(pooling.get("pooling_mode_cls_token"))


def text_key(text: str) -> str:
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


@lru_cache(maxsize=2)
def _pack(name: str, files: tuple[tuple[str, Path, int], ...]) -> Encoder:
    """Unchanged files give the same object, so a second fit finds the first one's vectors."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for part, file, _modified in files:
            # A bare ZipInfo has a fixed date, so the same files always give the same hash.
            archive.writestr(zipfile.ZipInfo(part), file.read_bytes())
    encoder = Encoder(name, content.getvalue())
    try:
        encoder.vector("A trial.")
    except Exception as error:  # onnxruntime's errors have no common class.
        raise UnusableData(f"“{name}” does not run as a sentence encoder: {error}") from error
    return encoder


def _places_in(folder: Path) -> set[str]:
    return {place for places in _PLACES.values() for place in places if (folder / place).is_file()}


def _choose(name: str, present: Collection[str]) -> dict[str, str]:
    """Return where each part is, among the files that are `present`."""
    parts = {part: place for part, places in _PLACES.items() for place in places[::-1] if place in present}
    if missing := [part for part in _REQUIRED if part not in parts]:
        raise UnusableData(
            f"“{name}” has no {' and no '.join(missing)}, so it is not an ONNX sentence model."
        )
    return parts


def _from_hub(name: str) -> Path:
    """Return the model's folder in the hub's local cache, after fetching the model if it is not there."""
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    try:
        kept = try_to_load_from_cache(name, "tokenizer.json")
        if isinstance(kept, str) and _places_in(Path(kept).parent) & {*_PLACES["model.onnx"]}:
            return Path(kept).parent
        # The tokenizer comes last, so a download that broke off is not mistaken for a whole one.
        fetched = [hf_hub_download(name, place) for place in _choose(name, list_repo_files(name)).values()]
    except UnusableData:
        raise
    except Exception as error:  # The hub's client also passes on those of its HTTP library.
        raise UnusableData(f"“{name}” is no folder, and the hub did not give it: {error}") from error
    return Path(fetched[-1]).parent
