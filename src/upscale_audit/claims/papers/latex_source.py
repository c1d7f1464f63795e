"""Gathers a LaTeX paper's files into one source, and sets aside what a parser must not take for markup."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.claims.papers.files import MOST_TEXT, read_text

NOT_MARKUP = re.compile(
    r"""(?P<comment>%.*(?:\n[ \t]*(?![ \t\n]))?)
    | \\begin\{(?P<verbatim>[vV]erbatim\*?|lstlisting|minted|alltt|S(?:in|out)put|Code(?:In|Out)put|Code)\}
    | \\begin\{(?P<unseen>comment|tikzpicture|picture|filecontents\*?|thebibliography|CCSXML)\}
    | (?P<never>\\iffalse\b)
    | \\(?:verb\*?|lstinline)(?P<bar>[^\w\s{\[])(?P<literal>.*?)(?P=bar)
    | \\(?:url|path|doi|lstinline|mintinline\{\w+\})\{(?P<address>[^{}]*)\}
    | (?P<link>\\href\{[^{}]*\})
    | \\(?:input|include|subfile)(?:\s*\{(?P<file>[^{}\#]+)\}|[ ]+(?P<bare_file>[\w./-]+))
    | \\(?:sub)?import\{(?P<folder>[^{}]+)\}\{(?P<imported>[^{}]+)\}
    | \\(?:(?:re)?newcommand|providecommand|DeclareRobustCommand)\*?\s*\{?\s*\\(?P<name>[A-Za-z@]+)\s*\}?\s*
      (?:\[(?P<count>\d)\]\s*)?(?:\[(?P<default>[^\]]*)\]\s*)?(?=\{)
    | \\[gex]?def\s*\\(?P<def_name>[A-Za-z@]+)\s*(?P<parameters>(?:\#\d)*)\s*(?=\{)
    | (?P<environment>\\(?:re)?newenvironment\*?\s*\{[^{}]*\}(?:\s*\[[^\]]*\])*\s*(?=\{))
    | \\.""",
    re.VERBOSE,
)
LISTING_OPTIONS = re.compile(r"\A[\[{].*")
BRACE = re.compile(r"\\.|%.*|[{}]")
CONDITION = re.compile(r"\\\\|\\%|%.*|\\(?P<word>if(?!f\b|thenelse)[a-z]*|else|fi)\b")
MOST_DEPTH = 20


@dataclass(frozen=True)
class Definition:
    name: str
    count: int  # of its arguments
    default: str | None  # for the first, which is then optional
    body: str


@dataclass
class Source:
    """In the gathered text, \\auditdefine{N}, \\auditcode{N} and \\auditliteral{N} stand for what was set aside."""

    folder: Path
    definitions: list[Definition] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)
    size: int = 0

    def gather(self, path: Path, within: tuple[Path, ...] = ()) -> str:
        if path.resolve() in within or len(within) > MOST_DEPTH:
            raise InputError(f"{path}: inputs itself, or lies more than {MOST_DEPTH} inputs deep")
        text = read_text(path)
        self.size += len(text)
        if self.size > MOST_TEXT:
            raise InputError(f"{path}: makes the paper too large: the limit is {MOST_TEXT // 10**6} MB in all")
        return self._scan(text, (*within, path.resolve()))

    def _scan(self, text: str, within: tuple[Path, ...]) -> str:
        pieces, position = [], 0
        while found := NOT_MARKUP.search(text, position):
            replacement, end = self._replace(found, within)
            pieces += [text[position : found.start()], replacement]
            position = end
        return "".join(pieces) + text[position:]

    def _replace(self, found: re.Match[str], within: tuple[Path, ...]) -> tuple[str, int]:
        """What stands in its place, and where the text goes on."""
        text, end = found.string, found.end()
        if environment := found["verbatim"] or found["unseen"]:
            closing = f"\\end{{{environment}}}"
            stop = text.find(closing, end)
            if stop < 0:
                raise InputError(f"{within[-1]}: {found[0]} is never ended")
            listing = text[end:stop] if environment.startswith("verbatim") else LISTING_OPTIONS.sub("", text[end:stop])
            return self._literal("code", listing) if found["verbatim"] else "", stop + len(closing)
        if name := found["name"] or found["def_name"]:
            stop = end_of_group(text, end)
            count = int(found["count"] or 0) or (found["parameters"] or "").count("#")
            body = re.sub(r"(?<!\\)%.*\n?[ \t]*", "", text[end + 1 : stop - 1])
            self.definitions.append(Definition(name, count, found["default"], body))
            return f"\\auditdefine{{{len(self.definitions) - 1}}}", stop
        if found["environment"]:
            return "", end_of_group(text, end_of_group(text, end))
        if found["never"]:
            return "", _end_of_false(text, end)
        if name := found["file"] or found["bare_file"] or found["imported"]:
            return self._input(Path(found["folder"] or "", name.strip()), within), end
        if literal := found["literal"] or found["address"]:
            return self._literal("literal", literal), end
        return "" if found["comment"] or found["link"] else found[0], end

    def _literal(self, kind: str, text: str) -> str:
        self.literals.append(text)
        return f"\\audit{kind}{{{len(self.literals) - 1}}}"

    def _input(self, name: Path, within: tuple[Path, ...]) -> str:
        if name.stem == "glyphtounicode":  # It comes with TeX, and templates input it.
            return ""
        bases = (self.folder, within[-1].parent)
        candidates = [(base / f"{name}{suffix}").resolve() for base in bases for suffix in (".tex", "")]
        inside = [path for path in candidates if path.is_relative_to(self.folder)]
        if path := next((path for path in inside if path.is_file()), None):
            return re.sub(r"\\(?:begin|end)\{document\}", "", self.gather(path, within))
        fault = "does not exist" if inside == candidates else "lies outside the paper's folder, and so is not read"
        raise InputError(f"{within[-1]}: its input {name} {fault}; put it in {self.folder}, or give the PDF")


def end_of_group(text: str, start: int) -> int:
    depth = 0
    for found in BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if found[0] == "}" and depth <= 0:
            return found.end()
    raise InputError(f"a brace is never closed: {text[start : start + 40]}")


def _end_of_false(text: str, start: int) -> int:
    depth = 1
    for found in CONDITION.finditer(text, start):
        word = found["word"] or ""
        if word in ("else", "fi") and depth == 1:
            return found.end()
        if word.startswith("if"):
            depth += 1
        elif word == "fi":
            depth -= 1
    return start
