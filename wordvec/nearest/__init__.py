"""Finding the best of many vectors exactly, without reading all of their bytes."""
