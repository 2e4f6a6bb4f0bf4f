"""Other tools' files of word vectors: word2vec, GloVe, fastText, TensorBoard's projector."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.cbow import fasttext
from wordvec.cbow.archives import open_vectors
from wordvec.errors import UserError
from wordvec.reading.streams import as_text, open_bytes
from wordvec.storage.files import replacing, write_text

VECTORS_TSV, METADATA_TSV, _CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d+)[ \t]+(\d+)\s*")
_SEPARATORS = re.compile(r"[ \t\n\r\x0b\x0c]")
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_UNDECODED, _UNDECODED_BYTE = "surrogateescape", re.compile("[\udc80-\udcff]")
_SHORTEST_CUT = 40  # bytes; at the end of a shorter word, a bad one means another encoding
_BLOCK_ROWS = 4096

_Rows = tuple[list[str], np.ndarray]


class Vectors(NamedTuple):
    words: list[str]
    values: np.ndarray
    cut_words: int = 0
    """How many were left out because they end inside a character."""


def read_vectors_file(path: Path, encoding: str = "utf-8") -> Vectors:
    """Any of the formats. Words may repeat."""
    if path.is_dir():
        return _read_projector(path, encoding)
    with open_vectors(path) as stream:
        first_line = stream.readline(100)
        header = _HEADER.fullmatch(first_line)
        binary = header is not None and not _holds_numbers(stream.readline(1 << 20), int(header[2]))
    if _PICKLE.match(first_line):
        raise UserError(
            f"{path} is a pickle, as gensim's save() writes, and opening one can run any code. "
            "If you trust it, convert it in gensim: "
            "Word2Vec.load(PATH).wv.save_word2vec_format('out.bin', binary=True), "
            "or with KeyedVectors.load(PATH) if it holds only vectors."
        )
    with open_vectors(path) as stream:
        if first_line.startswith(fasttext.MAGIC):
            spellings, values = fasttext.read_fasttext(path, stream)
            words = [spelling.decode(encoding, _UNDECODED) for spelling in spellings]
        elif header and binary:
            stream.readline()
            words, values = _read_binary(path, stream, int(header[1]), int(header[2]), encoding)
        else:
            words, values = _read_text(path, as_text(stream, encoding, _UNDECODED))
        return _checked(path, _without_cut_words(words, values, encoding))


def _without_cut_words(words: list[str], values: np.ndarray, encoding: str) -> Vectors:
    """The word2vec tool cuts a long word after a number of bytes. Other bad bytes are an error."""
    cut = [row for row, word in enumerate(words) if not word.isascii() and _is_cut(word, encoding)]
    if not cut:
        return Vectors(words, values)
    whole = np.delete(np.arange(len(words)), cut)
    return Vectors([words[row] for row in whole.tolist()], values[whole], len(cut))


def _is_cut(word: str, encoding: str) -> bool:
    if not _UNDECODED_BYTE.search(word):
        return False
    data = word.encode(encoding, _UNDECODED)
    codecs.getincrementaldecoder(encoding)().decode(data, final=len(data) < _SHORTEST_CUT)
    return True


def _holds_numbers(line: bytes, dim: int) -> bool:
    """Whether the line after the header is text: a word, then numbers written out."""
    return re.search(rb"^\s*$|([ \t][-+.,\deE]+){%d}\s*$" % min(dim, 2), line[-100:]) is not None


def _checked(path: Path, vectors: Vectors) -> Vectors:
    if not vectors.values.size:
        raise UserError(f"{path} holds no word vectors.")
    finite = np.isfinite(vectors.values).all(1)
    if not finite.all():
        raise UserError(f"{path}: the vector of '{vectors.words[finite.argmin()]}' is not finite.")
    return vectors


def _read_binary(path: Path, stream: IO[bytes], count: int, dim: int, encoding: str) -> _Rows:
    words: list[str] = []
    values = bytearray()
    data, at = b"", 0
    while len(words) < count:
        space = data.find(b" ", at)
        if space < 0 or space + 4 * dim >= len(data):
            if not (more := stream.read(1 << 22)):
                raise UserError(f"{path} is cut short: it holds {len(words)} of {count} vectors.")
            data, at = data[at:] + more, 0
            continue
        words.append(data[at:space].lstrip(b"\n").decode(encoding, _UNDECODED))
        at = space + 1 + 4 * dim
        values += data[space + 1 : at]
    if (data[at:] + stream.read(100)).strip():
        raise UserError(f"{path} is not word2vec text, and as binary it does not match its header.")
    return words, np.frombuffer(values, "<f4").reshape(count, dim)


def _read_text(path: Path, text: IO[str]) -> _Rows:
    lines = (
        (n, line.rstrip(" \t\n").replace("\t", " "))
        for n, line in enumerate(text, 1)
        if line.strip(" \t\n")
    )
    first = next(lines, (1, ""))
    header = _HEADER.fullmatch(first[1].encode(errors="replace"))
    dim = int(header[2]) if header else len(first[1].split(" ")) - 1
    words, values = [], bytearray()
    for number, line in lines if header else chain([first], lines):
        word, *numbers = line.rsplit(" ", dim)  # a few of GloVe's words hold spaces
        try:
            if len(numbers) != dim or (" " in word and _is_number(word.rpartition(" ")[2])):
                raise ValueError
            values += np.array(numbers, np.float32).tobytes()
        except ValueError:
            _is_cut(line, "utf-8")  # if the encoding is the cause, that is what it raises
            raise UserError(f"{path}, line {number}: expected a word and {dim} numbers.") from None
        words.append(word)
    if header and len(words) != int(header[1]):
        raise UserError(f"{path} holds {len(words)} vectors, but its header says {int(header[1])}.")
    return words, np.frombuffer(values, np.float32).reshape(len(words), dim)


def _is_number(text: str) -> bool:
    return re.fullmatch(r"-?\d*\.\d+(e[-+]?\d+)?", text) is not None


def _read_projector(folder: Path, encoding: str) -> Vectors:
    with open_bytes(folder / METADATA_TSV) as stream:
        labels = [line.rstrip("\n") for line in as_text(stream, encoding) if line != "\n"]
    if labels and "\t" in labels[0]:  # only a file of several columns has a header
        labels = [label.split("\t")[0] for label in labels[1:]]
    with open_bytes(folder / VECTORS_TSV) as stream:
        rows = io.StringIO(
            "".join(f"_\t{line}" for line in as_text(stream, encoding) if line.strip())
        )
    values = _read_text(folder / VECTORS_TSV, rows)[1]
    if len(labels) != len(values):
        raise UserError(f"{folder} holds {len(labels)} labels for {len(values)} vectors.")
    return _checked(folder, Vectors(labels, values))


def writable_words(words: Sequence[str]) -> list[str]:
    """These formats end a word at white space, so that becomes `_`. Words stay distinct."""
    taken, result = set(words), []
    for word in words:
        name = _SEPARATORS.sub("_", word) or "_"
        while name != word and name in taken:
            name += "_"
        taken.add(name)
        result.append(name)
    return result


def _number_rows(values: np.ndarray, separator: str) -> Iterator[str]:
    """Each number in the shortest form that reads back as the same float32."""
    for start in range(0, len(values), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        edges = np.arange(0, block.size + 1, block.shape[1], dtype=np.int32)
        numbers = pa.ListArray.from_arrays(edges, pa.array(block.ravel()).cast(pa.string()))
        yield from pc.binary_join(numbers, separator).to_pylist()


def write_vectors_file(path: Path, vectors: Vectors, format_: str) -> None:
    words, values = writable_words(vectors.words), vectors.values
    if format_ == "projector":
        _write_projector(path, words, values)
        return
    with replacing(path) as partial, partial.open("wb") as file:
        if format_ != "glove":
            file.write(f"{len(words)} {values.shape[1]}\n".encode())
        binary = format_ == "word2vec-binary"
        rows = (
            (row.astype("<f4").tobytes() for row in values)
            if binary
            else map(str.encode, _number_rows(values, " "))
        )
        file.writelines(
            word.encode() + b" " + row + b"\n" for word, row in zip(words, rows, strict=True)
        )


def _write_projector(folder: Path, words: list[str], values: np.ndarray) -> None:
    with replacing(folder / VECTORS_TSV) as partial, partial.open("w", encoding="ascii") as file:
        file.writelines(f"{row}\n" for row in _number_rows(values, "\t"))
    write_text(folder / METADATA_TSV, "".join(f"{word}\n" for word in words))
    fields = f'tensor_name: "words" tensor_path: "{VECTORS_TSV}" metadata_path: "{METADATA_TSV}"'
    write_text(folder / _CONFIG, f"embeddings {{ {fields} }}\n")
