"""The stages of a workflow, run on Ray. No other package imports Ray."""
