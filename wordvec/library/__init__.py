"""The jobs as Python functions. Each leaves the calling process as it found it."""
