"""Workflow files, and running them: once, every night, or as a job on a cluster."""
