"""Making a model good at search, and aligning it with the one before."""
