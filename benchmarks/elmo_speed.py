"""ELMo against AllenNLP 2.10.1: values in both directions of conversion, then tokens/s.

SITE is where AllenNLP is installed; see `allennlp_elmo.py`.
"""

import shutil
from functools import partial

import h5py
import numpy as np
import torch

import wordvec as api
from benchmarks.allennlp_elmo import Peer
from benchmarks.harness import THREADS, arguments, print_table, timed, wordvec
from wordvec.elmo.products import product
from wordvec.elmo.settings import preset
from wordvec.models.units import Units
from wordvec.text.tokenizer import Tokenizer

SAMPLE_TOKENS = {"small": 8000, "original": 2500}  # for the peer, whose rate is steady
TRAINING_STEPS = 3


def read_sentences(text, tokens):
    with text.open() as file:
        units = Units.cut(file.readlines(8 * tokens), Tokenizer(), "sentence", sentences=True)
    windows = units.windows.starting_in(0, tokens)
    words = np.array(units.tokens.types, object)[windows.tokens]
    return [list(sentence) for sentence in np.split(words, windows.bounds[1:-1])]


def sorted_batches(sentences, size, tokens):
    """Evenly spaced batches of the sorted sentences, with about `tokens` tokens in all."""
    ordered = sorted(sentences, key=len)
    batches = [ordered[first : first + size] for first in range(0, len(ordered), size)]
    step = max(1, min(len(batches) // 4, sum(map(len, sentences)) // tokens))
    return batches[step // 2 :: step]


def count(batches):
    return sum(len(sentence) for batch in batches for sentence in batch)


@torch.no_grad()
def deviation(peer, files, model, sentences):
    theirs = peer.BiLm(*map(str, files)).eval()(peer.char_ids(sentences))["activations"]
    layers = model.layers(sentences)
    errors = (
        np.abs(torch.stack(theirs)[:, row, 1 : 1 + ours.shape[1]].numpy() - ours).max()
        for row, ours in enumerate(layers)
    )
    return float(max(errors)), float(np.mean(np.abs(np.concatenate(layers, 1)[1]) == 3))


def values(peer, files, work, sentences):
    """Some projections are enlarged, so that the clipping is reached."""
    with h5py.File(files[1], "r+") as file:
        for direction in range(2):
            cell = file[f"RNN_{direction}/RNN/MultiRNNCell/Cell0/LSTMCell"]
            cell["W_P_0"][:, :4] *= 20
            cell["B"][: len(cell["B"]) * 3 // 4 : 16] = 4
    wordvec("import", files[0].parent, "--out", work / "model", "--initial-state", "zeros")
    wordvec("export", work / "model", "--format", "elmo-hdf5", "--out", work / "export")
    exported = work / "export" / "options.json", work / "export" / "weights.hdf5"
    model = api.load(work / "model", device="cpu")
    (into, clipped), (out, _) = (deviation(peer, f, model, sentences) for f in (files, exported))
    return {"error, import": into, "error, export": out, "share clipped": clipped}


@torch.no_grad()
def inference(peer, files, model, size, sentences, device):
    network = peer.BiLm(*map(str, files)).eval().to(device)

    def rate(batch_size):
        batches = sorted_batches(sentences, batch_size, SAMPLE_TOKENS[size])
        ids = [peer.char_ids(batch).to(device) for batch in batches]
        return count(batches) / timed(lambda: [network(i)["activations"][-1].cpu() for i in ids])

    theirs = max(map(rate, (32, 64, 128) if device == "cpu" else (128, 512, 2048)))
    api.load(model, device=device).layers(sentences[:8])  # compiles
    ours = count([sentences]) / timed(partial(api.load(model, device=device).layers, sentences))
    shape, peak = preset(size).architecture, 0
    for m, k, n in ((200, 256, 4096), (512, 1024, 4096), (4096, 4096, 4096)):
        a, b = torch.randn(m, k, device=device), torch.randn(n, k, device=device).T
        best = min(timed(lambda a=a, b=b: product(a, b)[0, 0].item()) for _ in range(5))
        peak = max(peak, 2 * m * k * n / best)
    products = ours * 2 * 2 * shape.layers * 9 * shape.cells * shape.projection
    return {
        "wordvec": ours,
        "AllenNLP": theirs,
        "ratio": ours / theirs,
        "LSTM products, % of the peak": 100 * products / peak,
    }


def training(peer, files, work, text, sentences):
    """`small` on the CPU, with the same sampled softmax, tokens a step and optimizer."""
    (part := work / "part.txt").write_text(text.read_text()[:4_000_000].rpartition("\n")[0])
    wordvec("prepare", part, "--out", work / "corpus")
    flags = ["--size", "small", "--max-minutes", 0.7, "--device", "cpu"]
    ours = wordvec("train", "elmo", work / "corpus", "--out", work / "trained", *flags)
    words, usual = int(ours["metrics"]["vocabulary"]), preset("small")
    network = peer.BiLm(*map(str, files), requires_grad=True).train()
    softmax = peer.SampledSoftmaxLoss(words, 128, usual.negatives).train()
    optimizer = torch.optim.Adam([*network.parameters(), *softmax.parameters()])

    def step(batch):
        network._elmo_lstm.reset_states()
        output = network(peer.char_ids(batch))
        hidden = torch.cat(output["activations"][-1][output["mask"]].chunk(2, 1))
        optimizer.zero_grad()
        softmax(hidden, torch.randint(words, (len(hidden),))).backward()
        optimizer.step()

    size = usual.batch_tokens * len(sentences) // count([sentences])
    batches = sorted_batches(sentences, size, TRAINING_STEPS * usual.batch_tokens)
    theirs = count(batches) / timed(lambda: list(map(step, batches)))
    rate = ours["tokens_per_second"]
    return {"wordvec": rate, "AllenNLP": theirs, "ratio": rate / theirs}


def untrained_files(size, work, text):
    """Options and weights in the published format, after a step too small to matter."""
    work.mkdir(parents=True)
    (few := work / "few.txt").write_text("\n".join(text.read_text()[:3000].split("\n")[:-1]))
    wordvec("prepare", few, "--out", work / "few")
    flags = ["--size", size, "--epochs", 1, "--learning-rate", 1e-9, "--device", "cpu"]
    wordvec("train", "elmo", work / "few", "--out", work / "untrained", *flags)
    wordvec("export", work / "untrained", "--format", "elmo-hdf5", "--out", work / "files")
    options, weights = work / "files" / "options.json", work / "files" / "weights.hdf5"
    rng = np.random.default_rng(0)

    def vary_bias(_, array):
        """Untrained biases are constants, and would hide one that is read into the wrong place."""
        if isinstance(array, h5py.Dataset) and array.ndim == 1:
            array[:] += rng.normal(0, 0.1, len(array)).astype(np.float32)

    with h5py.File(weights, "r+") as file:
        file.visititems(vary_bias)
    return options, weights


def main():
    parser = arguments(__doc__)
    parser.add_argument("site", help="where AllenNLP is installed")
    parser.add_argument("--tokens", type=int, default=200_000)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sizes", nargs="+", choices=SAMPLE_TOKENS, default=list(SAMPLE_TOKENS))
    args = parser.parse_args()
    torch.set_num_threads(THREADS)
    text = args.corpora / "en.txt"
    peer, sentences = Peer(args.site), read_sentences(text, args.tokens)
    for size in args.sizes:
        shutil.rmtree(work := args.work / size, ignore_errors=True)
        files = untrained_files(size, work, text)
        print_table({size: values(peer, files, work, sentences[:6])})
        rates = inference(peer, files, work / "model", size, sentences, args.device)
        print_table({f"{size} inference": rates})
        if size == "small":
            print_table({"small training": training(peer, files, work, text, sentences)})


if __name__ == "__main__":
    main()
