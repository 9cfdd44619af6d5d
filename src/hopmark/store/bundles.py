"""What a bundle says of itself."""

from datetime import datetime

from hopmark.store.stored import StoredFile

MANIFEST = "hopmark-bundle.json"
CHECKSUMS = "SHA256SUMS"
"""Of every other file, as `sha256sum` writes them."""


class Manifest(StoredFile):
    created: datetime
    masked: bool
    software: dict[str, str]
    """The versions of Hopmark and of the packages that decide the bytes of a report."""
