"""Embeddings in the form of OpenAI's API."""

import re
from base64 import b64encode
from typing import Literal

import numpy as np
from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, field_validator

from wordvec.errors import UserError
from wordvec.models.embedder import Embedder
from wordvec.serving.replies import Reply

MOST_TEXTS = 2048
_MODEL_ID = re.compile(r"[0-9a-f]{16}")


class EmbeddingsRequest(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    input: list[str] = Field(min_length=1, max_length=MOST_TEXTS)
    """Texts, or a single one."""
    model: str = ""
    """Any name. With a model's id, the request is refused once another model is served."""
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None
    input_type: Literal["query", "document"] = "query"
    """`document` gives the vectors that `embed` stores."""

    @field_validator("input", mode="before")
    @classmethod
    def _as_a_list(cls, value: object) -> object:
        if isinstance(value, list) and value and isinstance(value[0], int | list):
            raise ValueError("send texts, not the token numbers of another model")
        return [value] if isinstance(value, str) else value


class Embedding(Reply):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str
    """In base64, the bytes of little-endian float32 numbers."""


class Usage(Reply):
    prompt_tokens: int
    total_tokens: int


class EmbeddingsReply(Reply):
    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str
    """The id of the model that made them."""
    usage: Usage


def embeddings(request: EmbeddingsRequest, model: Embedder) -> EmbeddingsReply:
    id_ = model.model.manifest.id
    if _MODEL_ID.fullmatch(request.model) and request.model != id_:
        raise HTTPException(404, f"the model {request.model} is not served; the rows' is {id_}.")
    if request.dimensions not in {None, model.dim}:
        raise UserError(f"dimensions: this model's vectors have {model.dim} numbers.")
    encode = model.encode if request.input_type == "query" else model.encode_documents
    data = [
        Embedding(index=index, embedding=_written(vector, request.encoding_format))
        for index, vector in enumerate(encode(request.input))
    ]
    tokens = len(model.tokenizer.tokenize(request.input).ids)
    usage = Usage(prompt_tokens=tokens, total_tokens=tokens)
    return EmbeddingsReply(data=data, model=id_, usage=usage)


def _written(vector: np.ndarray, format_: str) -> list[float] | str:
    if format_ == "base64":
        return b64encode(vector.astype("<f4").tobytes()).decode()
    return list(vector.tolist())
