"""Contextual word vectors from a bidirectional language model."""
