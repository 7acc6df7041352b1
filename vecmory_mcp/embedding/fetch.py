"""Brings a model from the Hugging Face hub or a folder into the data folder."""

import hashlib
import json
import logging
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from vecmory_mcp import home
from vecmory_mcp.embedding import files
from vecmory_mcp.embedding.embedder import Embedder
from vecmory_mcp.errors import ModelError, describe

ALIASES = {
    "default": files.DEFAULT,
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"  # the default's weights, published as int8 ONNX
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_SHA256 = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_DEFAULT_TOKENS = 256
_PUBLISHED = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLINGS: dict[str, files.Pooling] = {"mean_tokens": "mean", "mean": "mean"}
_POOLINGS |= {"cls_token": "cls", "cls": "cls"}

Finder = Callable[[str], Path | None]


def fetch(name: str, data: Path) -> files.Spec:
    """Put a model's files in the data folder and prove that they run."""
    name, find = _source(name)
    try:
        home.make_folder(data / "models")
        with tempfile.TemporaryDirectory(dir=data / "models") as scratch:
            folder = Path(scratch)
            spec = _copy_published(name, find, folder) or _export(name, find, folder)
            spec = replace(spec, id=_identify(spec, folder))
            Embedder(spec, folder).embed(["A first sentence."])
            home.make_folder(spec.folder(data))
            for file in (files.ONNX, files.TOKENIZER):
                (folder / file).chmod(0o600)
                (folder / file).replace(spec.folder(data) / file)
    except ModelError:
        raise
    except Exception as error:  # the hub's client and PyTorch raise many kinds
        raise ModelError(
            f"could not get the model {name} ({describe(error)}); "
            "check the name and the network, or give `vecmory model use` a folder"
        ) from error
    return spec


def _source(name: str) -> tuple[str, Finder]:
    if name.lower() not in ALIASES and (folder := Path(name).expanduser()).is_dir():
        return str(folder.resolve()), lambda file: next(folder.glob(file), None)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise ModelError(f"{name} is neither a folder nor the name of a model on the hub")
    name = ALIASES.get(name.lower(), name if "/" in name else f"sentence-transformers/{name}")
    if name in (files.DEFAULT, _DEFAULT_REPOSITORY):
        return files.DEFAULT, _download_default
    return name, partial(_download, name)


def _download_default(file: str) -> Path:
    """A file of the default model, exactly as it was when vecmory was tuned with it."""
    from huggingface_hub import errors

    path = None
    with suppress(errors.HfHubHTTPError):
        path = _download(_DEFAULT_REPOSITORY, file, _DEFAULT_REVISION)
    # Some mirrors serve only the main branch. The digest decides either way.
    path = path or _download(_DEFAULT_REPOSITORY, file)
    if path is None:
        raise ModelError(f"the hub has no {file} for {_DEFAULT_REPOSITORY}; check HF_ENDPOINT")
    if _sha256(path).hex() != _DEFAULT_SHA256[file]:
        raise ModelError(
            f"{path.resolve()} is not the published {file}, so it was not used; delete it, "
            "check any proxy or HF_ENDPOINT, and run `vecmory model use default`"
        )
    return path


def _download(repository: str, file: str, revision: str = "main") -> Path | None:
    """Never with the person's saved token, which a public model does not need."""
    import huggingface_hub as hub
    from huggingface_hub import errors, utils

    if isinstance(cached := hub.try_to_load_from_cache(repository, file, revision=revision), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        utils.disable_progress_bars()  # type: ignore[attr-defined]
    try:
        # This fails at once without a network, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), token=False)
        return Path(hub.hf_hub_download(repository, file, revision=revision, token=False))
    except errors.HfHubHTTPError as error:
        if error.response.status_code == HTTPStatus.NOT_FOUND:
            return None
        raise


def _copy_published(name: str, find: Finder, folder: Path) -> files.Spec | None:
    if name == files.DEFAULT:
        pooling: files.Pooling | None = "mean"
        tokens = _DEFAULT_TOKENS
    else:
        pooling = _pooling(find)
        tokens = _json(find, "sentence_bert_config.json").get("max_seq_length") or _DEFAULT_TOKENS
    onnx = next(filter(None, map(find, _PUBLISHED)), None) if pooling else None
    if not (pooling and onnx and (tokenizer := find(files.TOKENIZER))):
        return None
    shutil.copyfile(onnx, folder / files.ONNX)
    shutil.copyfile(tokenizer, folder / files.TOKENIZER)
    return files.Spec(name, "", tokens, pooling)


def _pooling(find: Finder) -> files.Pooling | None:
    """How token vectors become one, or None if that takes more than we can do by ourselves."""
    steps = {module["type"].rpartition(".")[2] for module in _json(find, "modules.json")}
    config = _json(find, "1_Pooling/config.json")
    modes = [key.removeprefix("pooling_mode_") for key, on in config.items() if on is True]
    modes = [m for m in modes if m != "include_prompt"] or [config.get("pooling_mode", "mean")]
    plain = steps <= {"Transformer", "Pooling", "Normalize"} and len(modes) == 1
    return _POOLINGS.get(str(modes[0])) if plain else None


def _export(name: str, find: Finder, folder: Path) -> files.Spec:
    if not (find("modules.json") or find("config.json")):
        raise ModelError(f"{name} holds no sentence-transformers model; check the name")
    try:
        from vecmory_mcp.embedding.export import export
    except ImportError as error:
        raise ModelError(
            f"{name} has no ONNX file, and exporting one needs the `models` extra; "
            'install it with `pip install ".[models]"` in your clone of vecmory'
        ) from error
    return files.Spec(name, "", export(name, folder), "built-in")


def _identify(spec: files.Spec, folder: Path) -> str:
    digest = hashlib.sha256(f"{spec.max_tokens} {spec.pooling}".encode())
    for name in (files.ONNX, files.TOKENIZER):
        digest.update(_sha256(folder / name))
    label = re.sub(r"[^\w.-]", "-", Path(spec.name).name, flags=re.ASCII)
    return f"{label}-{digest.hexdigest()[:12]}"


def _sha256(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _json(find: Finder, file: str) -> Any:
    return json.loads(path.read_bytes()) if (path := find(file)) else {}
