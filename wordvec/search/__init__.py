"""Ranking a collection's rows for a query."""
