"""The settings of `serve`."""

from pydantic import Field

from wordvec.settings import Settings

TOKEN_VARIABLE = "WORDVEC_TOKEN"
"""The token is no flag, as every user of a machine can read the flags of its processes."""


class ServeSettings(Settings):
    host: str = "127.0.0.1"
    """The address to listen on. Any but a loopback one needs a token in WORDVEC_TOKEN."""
    port: int = Field(8000, ge=0, le=65535)
    """0 takes any free port."""
    link_prefix: str | None = Field(None, pattern=r"^(https?://|/)")
    """Link each hit to this address followed by its id, such as https://example.org/docs/."""
