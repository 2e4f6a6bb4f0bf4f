"""AllenNLP's own ELMo code on today's torch, for `elmo_speed`.

Its release pins a torch of 2022, so it is installed without its dependencies:

    pip install --no-deps --target SITE allennlp==2.10.1

Only the modules that compute are loaded from there. The rest of the framework is left empty.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

FRAMEWORK = ("allennlp.common", "allennlp.data")
COMPUTING = "allennlp.data.token_indexers.elmo_indexer"
MEANINGS = {"cached_path": str, "ConfigurationError": ValueError}


class Blank:
    """Stands for any class of the framework."""

    @staticmethod
    def register(*_, **__):
        return lambda registered: registered


def blank(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return MEANINGS.get(name) or type(name, (Blank,), {})


class Importer:
    """Runs no package's `__init__`, as those import everything."""

    def __init__(self, site):
        self.site = site

    def find_spec(self, name, *_):
        folder = Path(self.site, *name.split("."))
        is_package = name.startswith("allennlp") and folder.is_dir()
        if not is_package and (name == COMPUTING or not name.startswith(FRAMEWORK)):
            return None
        spec = ModuleSpec(name, self)
        spec.submodule_search_locations = [str(folder)] if is_package else None
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        if module.__name__.startswith(FRAMEWORK):
            module.__getattr__ = blank


class Peer:
    def __init__(self, site):
        sys.meta_path.insert(0, Importer(site))
        self.BiLm = import_module("allennlp.modules.elmo")._ElmoBiLm
        losses = import_module("allennlp.modules.sampled_softmax_loss")
        self.SampledSoftmaxLoss = losses.SampledSoftmaxLoss
        self._spell = import_module(COMPUTING).ELMoCharacterMapper().convert_word_to_char_ids

    def char_ids(self, sentences):
        spelt = [torch.tensor(list(map(self._spell, words))) for words in sentences]
        return pad_sequence(spelt, batch_first=True)
