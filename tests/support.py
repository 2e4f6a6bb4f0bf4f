"""Made-up text with topics, and the jobs' work done in this process, without Ray."""

import json
import multiprocessing
import os
import pickle
import random
from pathlib import Path

import pytest

import wordvec
from wordvec.collection.build import Build
from wordvec.collection.collection import CollectionManifest
from wordvec.collection.settings import EmbedSettings
from wordvec.corpus.build import PrepareTask, build_corpus
from wordvec.corpus.corpus import CorpusManifest
from wordvec.jobs.train import recipe_class
from wordvec.models.opening import finish
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import PIECE_BYTES, plan_tasks
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.storage.token_rules import TokenRules
from wordvec.training.group import Group
from wordvec.training.workspace import Workspace
from wordvec.tuning.recipe import TuneRecipe
from wordvec.tuning.settings import TuneSettings

ROOT = Path(__file__).parents[1]
TOPICS = {
    "sea": "ship sail harbour wave anchor sailor tide mast deck storm".split(),
    "food": "bread butter soup onion oven salt flour spoon cheese pepper".split(),
    "music": "violin chord melody drum choir piano tempo flute song concert".split(),
    "城市": "北京 上海 广州 天津 南京 街道 地铁 市民 交通 公园".split(),
}


def outside_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the outside data {name} is not in ../shared/data")
    return path


def sentence(rng, topic):
    a, b, c, d = rng.sample(TOPICS[topic], 4)
    if topic == "城市":
        return f"{a}和{b}的{c}在{d}。"
    return f"The {a} and the {b} are with a {c} of {d}."


def documents(count, seed=0, sentences=2):
    rng = random.Random(seed)
    topics = (list(TOPICS)[number % len(TOPICS)] for number in range(count))
    return [
        {
            "id": f"{number:04d}",
            "topic": topic,
            "text": " ".join(sentence(rng, topic) for _ in range(sentences)),
        }
        for number, topic in enumerate(topics)
    ]


def knows_the_topics(model):
    vectors = wordvec.load(model.folder)
    return all(
        {word for word, _ in vectors.most_similar(words[0], 3)} < set(words)
        for words in TOPICS.values()
    )


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_pieces(folder, rows, count):
    """Files with an unread column that makes each large enough to be a task of its own."""
    padding = {"padding": " " * (count * PIECE_BYTES // 4 // len(rows))}
    return [
        write_jsonl(folder / f"{number}.jsonl", [row | padding for row in rows[number::count]])
        for number in range(count)
    ]


def run_here(tasks, **_):
    for task in tasks:
        task()


def prepare_here(source, out, piece_bytes=PIECE_BYTES, run=run_here, **reading):
    reading = ReadSettings(**reading)

    def build(inputs):
        pieces = plan_tasks(inputs.files, reading, piece_bytes)
        tasks = [PrepareTask(out, piece, reading, TokenRules(version=2)) for piece in pieces]
        return build_corpus(output, tasks, key_of(inputs.files), run)

    with writing(out, CorpusManifest) as output:
        return Inputs.find([str(source)], reading).read(build)


def planned(corpus, out, settings, parent=None):
    kind = TuneRecipe if isinstance(settings, TuneSettings) else recipe_class(settings)
    recipe = kind.plan(corpus, settings, parent)
    workspace = Workspace(corpus, out, recipe.key)
    recipe.prepare(workspace, run_here)
    return recipe, workspace


def _train(group, recipe, workspace):
    return recipe.train(workspace, group)


def train_here(corpus, out, settings, parent=None, workers=1):
    """On the GPU only where the settings ask for it."""
    device = "cuda" if settings.device == "cuda" else "cpu"
    with writing(out, ModelManifest) as output:
        plan = planned(corpus, out, settings, parent)
        manifest = in_group(workers, out, _train, *plan, device=device)[0]
        model = finish(ModelFolder(out, manifest), corpus, device)
        output.commit(model.manifest)
    return model


def embed_here(model, source, out, run=run_here, reading=None, **settings):
    """`source` is one INPUT, or a list of them."""
    patterns = list(map(str, source if isinstance(source, list) else [source]))
    inputs = Inputs.find(patterns, reading or ReadSettings())
    with writing(out, CollectionManifest) as output:

        def build(now):
            return Build(output, model, str(model.folder), now, EmbedSettings(**settings))

        return inputs.read(lambda now: build(now).run(run, "cpu")).collection


def _member(group, file, work, arguments):
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    os.environ["NCCL_HOSTID"] = str(group.rank)  # as if on several machines, so one GPU serves all
    with group.meeting_at(file):
        return pickle.dumps(work(group, *arguments))


def in_group(size, folder, work, *arguments, device="cpu"):
    """What `work(group, *arguments)` gives on each of `size` processes."""
    if size == 1:
        return [work(Group(device=device), *arguments)]
    file = str(folder / f".meeting-{random.SystemRandom().random()}")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "tests.support"])
    with context.Pool(size) as pool:
        members = [(Group(rank, size, device), file, work, arguments) for rank in range(size)]
        return list(map(pickle.loads, pool.starmap_async(_member, members, 1).get(180)))
