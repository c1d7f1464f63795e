"""The kinds of checksum that publishers give."""

import hashlib
from pathlib import Path

from pooch.hashes import hash_matches


def matches(path: Path, checksum: str | None) -> bool:
    """Whether the file has the checksum, written as "sha256:...", "md5:..." or "git-blob:...". None matches any."""
    if checksum and checksum.startswith("git-blob:"):
        content = path.read_bytes()
        return checksum == "git-blob:" + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    return bool(hash_matches(path, checksum))
