"""Measurements against the peers. Run each from the checkout: `python -m benchmarks.NAME`."""
