"""From a document's text to sentences, tokens and search terms."""
