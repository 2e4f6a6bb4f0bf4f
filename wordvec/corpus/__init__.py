"""Tokenized text on disk: shards of windows, and vocabularies counted from them."""
