"""Finding a model's files, in a folder or on the Hugging Face hub."""

import logging
from contextlib import suppress
from pathlib import Path

import httpx
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tokenizers import CompiledTokenizer, Tokenizer

from memstream.errors import Misconfigured

logger = logging.getLogger(__name__)


def locate(model: str, file: str, option: str) -> Path:
    """The hub is asked only for a file that is not yet cached."""
    if Path(model).is_dir():
        if not Path(model, file).is_file():
            raise Misconfigured(f"{option}: {model} has no {file}")
        return Path(model, file)
    try:
        with suppress(LocalEntryNotFoundError):
            return Path(hf_hub_download(model, file, local_files_only=True))
        logger.info("downloading %s of %s", file, model)
        return Path(hf_hub_download(model, file))
    except (OSError, ValueError, httpx.HTTPError) as error:
        raise Misconfigured(
            f"cannot download {file} of {model} from huggingface.co ({type(error).__name__}); check the name, or give"
            f" {option} a folder that holds the model"
        ) from error


def load_tokenizer(model: str, option: str) -> CompiledTokenizer:
    return Tokenizer.from_file(locate(model, "tokenizer.json", option)).compile()
