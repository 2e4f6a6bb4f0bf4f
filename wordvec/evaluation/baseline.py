"""The trivial baseline of a probe: always answer with a word's most frequent label."""

from collections import Counter, defaultdict
from collections.abc import Sequence


def most_frequent_label(train: Sequence[tuple[str, str]], test: Sequence[tuple[str, str]]) -> float:
    """Accuracy on (word, label) pairs. An unseen word gets the most frequent label of all."""
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, label in train:
        seen[word][label] += 1
    overall = Counter(label for _, label in train)
    right = sum(seen.get(word, overall).most_common(1)[0][0] == label for word, label in test)
    return right / len(test)
