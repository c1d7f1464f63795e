"""Takes this machine's paths and name out of the files that people share. The terminal still shows them."""

import os
import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)

ELSEWHERE, HOST = "…", "HOST"
# Fields that hold the ledger's words or our fixed terms, which must come through unchanged.
VERBATIM = frozenset(
    {"at", "excuses", "coverage"}
    | {"id", "claim", "statement", "qualifier", "printed", "source", "section", "url", "rests_on", "turns_on"}
    | {"verdict", "status", "outcome", "evidence", "role", "figures_read", "proof", "queries"}
    | {"subject", "margins", "unchecked", "lacking", "choices", "about", "remarks"}
    | {"table", "arithmetic", "expect", "counts", "rounded", "figures", "png"}
)
# A baseline compares these across machines, one of which may be named after a word in them. They lose only paths.
IDENTIFIERS = frozenset({"test", "inputs", "label", "control", "controls", "readings"})
SEPARATOR = r"[/\\]+"  # Python's repr doubles a backslash.
NAME = r"""[^\s/\\'"`:;,<>|()\[\]{}]+"""
OPENING = "|".join(
    [
        rf"file:/+(?:[A-Za-z]:{SEPARATOR})?",
        rf"[A-Za-z]:{SEPARATOR}",
        rf"(?:~|\.\.){SEPARATOR}",
        rf"(?:/|\\\\+)(?={NAME}[/\\])",
        r"""(?<=['"])/(?=\w[^\n/'"]*/)""",  # In quotes, even the first folder may have a space.
    ]
)
PATH = re.compile(rf"(?<![\w./\\)\]…])(?P<opening>{OPENING})(?P<folders>(?:{NAME}{SEPARATOR})*)")
MAX_FOLDER_NAME = 255
# For a folder that is neither in quotes nor on the disk: up to five words, none of which is a file's name. It may take
# a few words of prose, as in "/data/set and/or", which is the lesser harm.
WORD = r"""(?!\S*\.[A-Za-z]\w{0,4}\b)[^\s/\\"`:;<>|]+"""
FOLDER_WITH_SPACES = re.compile(rf"(?:{WORD} ){{0,4}}{WORD}(?<=[\w)\]])")
OTHER_HOME_OR_PARENT = re.compile(r"^~[^/\\]*[/\\]|(?:^|[/\\])\.\.[/\\]")


@dataclass(frozen=True)
class Privacy:
    root: Path  # Paths below it become relative. Any other keeps only its last part.

    def paths(self, text: str) -> str:
        text = _replace_folder(text, self.root, ".")
        text = _replace_folder(text, Path.home(), ELSEWHERE, alone=True)
        return _without_folders(text)

    def text(self, text: str) -> str:
        text = self.paths(text)
        host = platform.node()
        for name in (host, host.partition(".")[0]):
            if len(name) > 1 and not name.isdigit():  # Otherwise a variable or a figure would be taken for it.
                text = re.sub(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", HOST, text)
        return text

    def model(self, model: Model) -> Model:
        fields = {name: value for name, value in model if name not in VERBATIM}
        for name, value in fields.items():
            fields[name] = self._value(value, self.paths if name in IDENTIFIERS else self.text)
        return model.model_copy(update=fields)

    def _value(self, value: Any, clean: Callable[[str], str]) -> Any:
        if isinstance(value, str):
            return clean(value)
        if isinstance(value, BaseModel):
            return self.model(value)
        if isinstance(value, list):
            return [self._value(item, clean) for item in value]
        if isinstance(value, dict):
            shared: dict[str, Any] = {}
            for number, (key, item) in enumerate(value.items(), 1):
                name = self.paths(key)
                shared[f"{name} ({number})" if name in shared else name] = self._value(item, clean)
            return shared
        return value


def has_local_path(name: str) -> bool:
    """Say whether a name holds a path that starts outside the project, on any operating system."""
    return bool(PATH.search(name) or OTHER_HOME_OR_PARENT.search(name))


def _replace_folder(text: str, folder: Path, word: str, *, alone: bool = False) -> str:
    """`alone` leaves the paths below the folder as they are."""
    if folder == folder.parent:
        return text
    pattern = SEPARATOR.join(re.escape(part) for part in re.split(SEPARATOR, str(folder)))
    ending = r"(?![\w/\\-]|\.\w)" if alone else r"(?![\w-]|\.\w| [^\s/\\]+[/\\])"
    return re.sub(rf"(?<![\w./\\]){pattern}{ending}", word, text)


def _without_folders(text: str) -> str:
    kept, position = "", 0
    while found := PATH.search(text, position):
        kept += text[position : found.start()] + f"{ELSEWHERE}/"
        position = _end_of_folders(text, found)
    return kept + text[position:]


def _end_of_folders(text: str, found: re.Match[str]) -> int:
    """Find where a path's last part begins. A space or a bracket may end the path, or be part of a folder's name."""
    start, end = found.span()
    quote = text[start - 1] if start and text[start - 1] in "'\"" else None
    step = re.compile(rf"(?P<odd>(?P<name>[^\n/\\]{{1,{MAX_FOLDER_NAME}}}){SEPARATOR})(?:{NAME}{SEPARATOR})*")
    while more := step.match(text, end):
        is_on_disk = os.path.isdir(os.path.expanduser(text[start : more.end("odd")]))  # noqa: PTH111, PTH112
        is_likely = quote not in more["name"] if quote else FOLDER_WITH_SPACES.fullmatch(more["name"])
        if not (is_on_disk or is_likely):
            break
        end = more.end()
    return end
