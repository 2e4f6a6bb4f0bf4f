"""From files to documents, and from documents to sentences and tokens."""
