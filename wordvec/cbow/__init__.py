"""Static word vectors: CBOW, skip-gram and subwords."""
