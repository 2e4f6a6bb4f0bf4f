"""From token vectors to text vectors, their stored collections, and search."""
