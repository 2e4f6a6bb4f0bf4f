"""One word's senses in a plot: each use is a point, and uses in one sense lie together.

python examples/senses.py MODEL WORD TEXT.txt PLOT.png
"""

import sys
from itertools import islice

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

import wordvec

MOST_USES, SENSES = 300, 3

folder, word, text, plot = sys.argv[1:]
elmo = wordvec.load(folder)
with open(text, encoding="utf-8") as lines:
    sentences = (elmo.tokenize(line) for line in lines if word in line)
    uses = list(islice((tokens for tokens in sentences if word in tokens), MOST_USES))

places = [tokens.index(word) for tokens in uses]
layers = elmo.layers(uses)  # the top layer knows most about senses
vectors = np.array([layer[-1, at] for layer, at in zip(layers, places, strict=True)])
points = PCA(2).fit_transform(vectors)
groups = KMeans(SENSES, random_state=0).fit(vectors)

figure = Figure(figsize=(9, 6), layout="constrained")
axes = figure.subplots()
for sense, use in enumerate(groups.transform(vectors).argmin(0)):  # each one's most typical use
    context = " ".join(uses[use][max(0, places[use] - 4) : places[use] + 5])
    axes.scatter(*points[groups.labels_ == sense].T, s=14, label=f"… {context} …")
    print(context)
axes.set_title(f"{len(uses)} uses of “{word}”")
figure.legend(loc="outside lower center")
figure.savefig(plot)
