from wordvec.reading.documents import read_documents
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import plan_tasks


def batches(path, piece_bytes=1 << 20, extra=(), **settings):
    reading = ReadSettings(**settings)
    tasks = plan_tasks(Inputs.find([str(path)], reading).files, reading, piece_bytes)
    pieces = [piece for task in tasks for piece in task]
    return [batch for piece in pieces for batch in read_documents(piece, reading, extra)]


def rows(path, **settings):
    return [row for b in batches(path, **settings) for row in zip(b.ids, b.texts, strict=True)]


def texts(path, **settings):
    return [text for batch in batches(path, **settings) for text in batch.texts]


def rejects(path, **settings):
    return [reject for batch in batches(path, **settings) for reject in batch.rejects]
