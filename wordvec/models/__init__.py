"""Loaded models as users see them: encoding, pooling, import and export."""
