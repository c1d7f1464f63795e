"""LaTeX's source as a stream of tokens, with its files gathered, its macros expanded and its conditions decided.

This follows TeX (The TeXbook, chapters 7 and 20), but category codes never change, and a run of letters is one token.
"""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading.files import MAX_TEXT, read_text
from upscale_audit.papers.reading.latex_macros import PROTECTED, TEMPLATES

Tokens = list[str]

# A token that opens with one of these characters, which no paper holds, is no markup of the paper's.
LITERAL = "\x01"  # text to print as it stands
LISTING = "\x02"  # a block of such text
UNREAD = "\x03"  # says what was left out
BUILT_IN = "\x04"  # a command in its first meaning, whatever the paper has made of it
GAP = "\x05"  # the spaces after a command's name
BLANKS = (" ", GAP)
RESERVED = re.compile("[\x01-\x07]")
LEXEME = re.compile(
    r"""(?P<plain>[^\W\d_]+|-{2,3}|``|''|\#+\d|[^\\%\s])
    | (?P<space>[ \t\n]+)
    | (?P<comment>%.*(?:\n[ \t]*(?![ \t\n]))?)
    | \\begin\{(?P<environment>[vV]erbatim\*?|lstlisting|minted|alltt|S(?:in|out)put|Code(?:In|Out)put|Code
        |comment|filecontents\*?|CCSXML)\}(?P<content>(?s:.*?))(?:(?P<ended>\\end\{(?P=environment)\})|\Z)
    | \\(?:verb\*?|lstinline)(?P<bar>[^\w\s{\[])(?P<literal>.{0,999}?)(?P=bar)
    | \\(?:url|path|doi|lstinline|mintinline\{\w+\})\{(?!\#\d)(?P<address>[^{}]*)\}
    | (?P<link>\\href\{[^{}]*\})
    | (?P<end>(?<![^\n])\\endinput\b)
    | (?P<command>\\[A-Za-z@]+)(?P<gap>[ \t]*\n(?![ \t]*\n)[ \t]*|[ \t]+)?
    | (?P<symbol>\\?(?s:.))""",
    re.VERBOSE,
)
LISTING_OPTIONS = re.compile(r"\A[\[{].*")
FILE_CONTENTS = re.compile(r"(?:\[[^\]]*\])?\{(?P<name>[^{}]*)\}.*\n")
LENGTH = re.compile(r"[\d.]+ ?(?:pt|em|ex|mm|cm|in|bp|mu)\b")
COMPARISON = re.compile(r"\s*(-?\d{1,9})\s*([<=>])\s*(-?\d{1,9})\s?")
RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
SWITCH = re.compile(r"\\(?P<name>[A-Za-z@][\w@-]+)(?P<state>true|false)")
NEW_COMMANDS = ("\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareRobustCommand")
DOCUMENT_COMMANDS = tuple(f"\\{verb}DocumentCommand" for verb in ("New", "Renew", "Provide", "Declare"))
DEFS = ("\\def", "\\gdef", "\\edef", "\\xdef")
DEFINERS = (*NEW_COMMANDS, *DOCUMENT_COMMANDS, *DEFS)
UNDECIDED = "the text under"
MAX_DEPTH = 20  # of files that input others
MAX_STEPS = 3_000_000  # tokens that macros may add and conditions may skip


@dataclass(frozen=True)
class Parameter:
    kind: str  # as xparse names them: m (mandatory), d (optional, in delimiters), t (a flag), u (until), g (a group)
    marks: tuple[str, ...] = ()
    default: tuple[str, ...] = ("\\NoValue",)


@dataclass(frozen=True)
class Macro:
    parameters: tuple[Parameter, ...]
    body: tuple[str, ...]
    opening: tuple[str, ...] = ()  # what \def wants before the first argument


MANDATORY, OPTIONAL = Parameter("m"), Parameter("d", ("[", "]"))


def is_command(token: str) -> bool:
    return token.startswith("\\")


def source_of(tokens: Tokens) -> str:
    return RESERVED.sub("", "".join(tokens).replace(GAP, " ")).strip()


class TokenStack:
    """Tokens that wait to be read, with TeX's ways to take an argument from them."""

    def __init__(self, tokens: Tokens) -> None:
        self.waiting = tokens[::-1]
        self._steps = 0

    def push(self, tokens: Tokens | tuple[str, ...]) -> None:
        self.waiting += tokens[::-1]

    def peek(self) -> str:
        """Return the next token that is no space."""
        return next((token for token in reversed(self.waiting) if token not in BLANKS), "")

    def skip_blanks(self) -> None:
        while self.waiting and self.waiting[-1] in BLANKS:
            self.waiting.pop()

    def take(self, token: str) -> bool:
        if self.peek() != token:
            return False
        self.skip_blanks()
        self.waiting.pop()
        return True

    def take_text(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Take text that TeX reads without braces, such as a length."""
        found = pattern.match("".join(self.waiting[:-40:-1]).replace(GAP, " "))
        left = found.end() if found else 0
        while left > 0:
            token = self.waiting.pop()
            if len(token) > left:
                self.waiting.append(token[left:])
            left -= len(token)
        return found

    def argument(self) -> Tokens:
        """Take a group without its braces, or else one character or command."""
        self.skip_blanks()
        if not self.waiting or self.waiting[-1] == "}":
            return []
        token = self.waiting.pop()
        if token == "{":
            return self.until(("}",))
        if token.isalpha() and len(token) > 1:
            self.waiting.append(token[1:])
            return [token[0]]
        return [token]

    def optional(self, opening: str = "[", closing: str = "]") -> Tokens | None:
        return self.until((closing,)) if self.take(opening) else None

    def until(self, marks: tuple[str, ...]) -> Tokens:
        """Take tokens up to the marks, outside any group. If they never come, take none, so that no text is lost."""
        depth, waiting, wanted = 0, self.waiting, list(marks[::-1])
        for index in range(len(waiting) - 1, -1, -1):
            token = waiting[index]
            first = index + 1 - len(marks)
            if not depth and token == marks[0] and waiting[first : index + 1] == wanted:
                taken = waiting[:index:-1]
                del waiting[first:]
                return taken
            depth += (token == "{") - (token == "}")
            if depth < 0:
                break
        self.charge(len(waiting), "an argument that is never closed")
        return []

    def arguments(self, parameters: tuple[Parameter, ...]) -> list[Tokens]:
        return [self._argument_for(parameter) for parameter in parameters]

    def charge(self, steps: int, culprit: str) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise InputError(f"its markup, such as {culprit}, expands to over {MAX_STEPS:,} tokens; give the PDF")

    def _argument_for(self, parameter: Parameter) -> Tokens:
        match parameter.kind:
            case "t":
                return ["\\BooleanTrue" if self.take(parameter.marks[0]) else "\\BooleanFalse"]
            case "u":
                return self.until(parameter.marks)
            case "d":
                given = self.optional(*parameter.marks)
                return list(parameter.default) if given is None else given
            case "g" if self.peek() != "{":
                return list(parameter.default)
        return self.argument()


def tokenise(text: str, files: dict[str, str] | None = None) -> Tokens:
    """Cut source into tokens. `files` gains the files that the text writes with `filecontents`."""
    tokens: Tokens = []
    for found in LEXEME.finditer(RESERVED.sub("", text)):
        if found.lastgroup == "plain":
            tokens.append(found[0])
        elif found["space"]:
            tokens.append("\\par" if found[0].count("\n") > 1 else " ")
        elif found["command"]:
            tokens += [found["command"], GAP] if found["gap"] else [found["command"]]
        elif found["symbol"]:
            tokens.append("\\ " if found[0] in ("\\\n", "\\\t", "\\") else found[0])
        elif found["environment"]:
            tokens += _verbatim(found, {} if files is None else files)
        elif found["link"]:
            tokens += ["\\href", "{", "}"]
        elif found["end"]:
            break
        elif not found["comment"]:
            tokens.append(LITERAL + (found["literal"] or found["address"] or ""))
    return tokens


def _verbatim(found: re.Match[str], files: dict[str, str]) -> Tokens:
    name, content = found["environment"], found["content"]
    if not found["ended"]:
        raise InputError(f"\\begin{{{name}}} is never ended")
    if name.startswith("filecontents") and (file := FILE_CONTENTS.match(content)):
        files[file["name"]] = content[file.end() :]
    if name.startswith(("comment", "filecontents", "CCSXML")):
        return []
    return [LISTING + (content if name.startswith("verbatim") else LISTING_OPTIONS.sub("", content))]


@cache
def parameters_of(signature: str) -> tuple[Parameter, ...] | None:
    """Parse a signature in xparse's notation, such as "s O{1} m". Return None if it has a kind that we do not read."""
    stack, parameters = TokenStack(tokenise(signature)), []
    while stack.peek():
        kind = source_of(stack.argument())
        if kind in "+!":
            continue
        if kind not in "mvoOstdDrRgGu":
            return None
        marks = {"o": ("[", "]"), "s": ("*",)}.get(kind.lower(), ())
        for _ in range({"d": 2, "r": 2, "t": 1, "u": 1}.get(kind.lower(), 0)):
            marks += tuple(stack.argument())
        parameter = Parameter({"o": "d", "r": "d", "s": "t", "v": "m"}.get(kind.lower(), kind.lower()), marks)
        if (parameter.kind == "d" and len(marks) != 2) or (parameter.kind in "tu" and not marks):
            return None
        parameters.append(replace(parameter, default=tuple(stack.argument())) if kind.isupper() else parameter)
    return tuple(parameters)


@cache
def _built_in(name: str) -> Macro:
    signature, body = TEMPLATES[name]
    tokens = (BUILT_IN + token if is_command(token) else token for token in tokenise(body) if token != GAP)
    return Macro(parameters_of(signature) or (), tuple(tokens))


class Expander(TokenStack):
    """Expands macros and conditions, so that `next` gives only tokens to print.

    `folder` is None for a formula, which may read no file.
    """

    def __init__(self, folder: Path | None) -> None:
        super().__init__([])
        self.macros: dict[str, Macro] = {}
        self.environments: set[str] = set()  # those that the paper defines
        self.in_math = False
        self._folder = folder
        self._open_files: list[Path] = []
        self._written_files: dict[str, str] = {}
        self._size = 0
        self._shadowed: list[dict[str, Macro]] = [{}]  # for each open group
        self._is_global = False
        self._primitives: dict[str, Callable[[str], None]] = {
            **dict.fromkeys((*NEW_COMMANDS, *DOCUMENT_COMMANDS), self._new_command),
            **dict.fromkeys(DEFS, self._def),
            **dict.fromkeys(("\\newenvironment", "\\renewenvironment", "\\NewDocumentEnvironment"), self._environment),
            **dict.fromkeys(("\\input", "\\include", "\\subfile"), self._input),
            **dict.fromkeys(("\\usepackage", "\\RequirePackage"), self._package),
            **dict.fromkeys(("\\else", "\\or"), self._else),
            "\\unless": self._unless,
            "\\fi": lambda _: None,
            "\\let": self._let,
            "\\newif": self._new_switch,
            "\\global": self._global,
            "\\csname": self._csname,
            "\\expandafter": self._expand_after,
            "\\ifstrequal": self._if_same_text,
            "\\ifthenelse": self._if_then_else,
            "\\@ifnextchar": self._if_next,
            "\\@endfile": self._end_file,
        }

    def next(self) -> str:
        """Return the next token to print, or an empty one at the end."""
        while self.waiting:
            token = self.waiting.pop()
            if token[0] not in ("\\", BUILT_IN) or not self._expand(token):
                return token.removeprefix(BUILT_IN)
        return ""

    def text(self, tokens: Tokens) -> str:
        """Expand tokens into plain text, for a name, a count or a file."""
        return source_of(self._expanded(tokens))

    @contextmanager
    def only(self, tokens: Tokens) -> Iterator[None]:
        """Make the stream hold only these tokens for a while."""
        waiting, self.waiting = self.waiting, tokens[::-1]
        yield
        self.waiting = waiting

    def arguments_of(self, signature: str) -> list[Tokens]:
        """Take the arguments that a signature in xparse's notation describes."""
        return self.arguments(parameters_of(signature) or ())

    def open_group(self) -> None:
        self._shadowed.append({})

    def close_group(self) -> None:
        """Restore the macros that a group redefined. New ones stay: it may be an unknown command's argument."""
        self.macros.update(self._shadowed.pop())

    def open_file(self, path: Path) -> None:
        if path.resolve() in self._open_files or len(self._open_files) > MAX_DEPTH:
            raise InputError(f"{path.name} inputs itself, or lies more than {MAX_DEPTH} inputs deep")
        self._open_files.append(path.resolve())
        self.push([*tokenise(self._read(path), self._written_files), "\\@endfile"])

    def file_text(self, name: str) -> str | None:
        if name in self._written_files:
            return self._written_files[name]
        path = self._find(name, ("",))
        return self._read(path) if path else None

    def _expanded(self, tokens: Tokens) -> Tokens:
        with self.only(tokens):
            return list(iter(self.next, ""))

    def _expand(self, token: str) -> bool:
        """Expand a token by one step. Return False if it is for the printer."""
        name = token.removeprefix(BUILT_IN)
        if macro := self.macros.get(token) or (_built_in(name) if name in TEMPLATES else None):
            self._call(name, macro)
        elif name in self._primitives:
            self._primitives[name](name)
        elif self._is_condition(token, self.peek()):
            self._branch(name, self._decide(name))
        elif switch := SWITCH.fullmatch(name):  # Its \newif may lie in the publisher's class.
            self._set_switch(f"\\if{switch['name']}", switch["state"])
        else:
            return False
        return True

    def _call(self, name: str, macro: Macro) -> None:
        for token in macro.opening:
            self.take(token)
        arguments = self.arguments(macro.parameters)
        tokens: Tokens = []
        for token in macro.body:
            if token.startswith("##"):
                tokens.append(token[1:])
            elif token[0] == "#" and token[1:].isdecimal() and 0 < int(token[1]) <= len(arguments):
                tokens += arguments[int(token[1]) - 1]
            else:
                tokens.append(token)
        self.charge(len(tokens) + 10, name)
        self.push(tokens)

    # Definitions

    def _define(self, name: str, macro: Macro) -> None:
        is_global, self._is_global = self._is_global, False
        if name in PROTECTED or name in self._primitives or not is_command(name):
            return
        if name in self.macros and not is_global:
            self._shadowed[-1].setdefault(name, self.macros[name])
        body = list(macro.body)
        for index, token in enumerate(body):
            if token == name and not {*DEFINERS, "\\let", "\\ifx"} & set(body[max(index - 2, 0) : index]):
                body[index] = BUILT_IN + name if name in TEMPLATES else f"{UNREAD}the macro {name}, which calls itself"
        self.macros[name] = replace(macro, body=tuple(body))

    def _name(self) -> str:
        tokens = [token for token in self.argument() if token not in BLANKS]
        return tokens[0].removeprefix(BUILT_IN) if tokens else ""

    def _counted_parameters(self) -> tuple[Parameter, ...]:
        count, default = source_of(self.optional() or []), self.optional()
        parameters = [MANDATORY] * (int(count) if re.fullmatch(r"\d", count) else 0)
        if parameters and default is not None:
            parameters[0] = replace(OPTIONAL, default=tuple(default))
        return tuple(parameters)

    def _macro(self, name: str, *, has_signature: bool) -> Macro:
        parameters = parameters_of(source_of(self.argument())) if has_signature else self._counted_parameters()
        body = tuple(self.argument())
        if parameters is None:
            return Macro((), (f"{UNREAD}what {name} prints, since its arguments are of an unusual kind",))
        return Macro(parameters, body)

    def _new_command(self, command: str) -> None:
        self.take("*")
        name = self._name()
        macro = self._macro(name, has_signature=command in DOCUMENT_COMMANDS)
        if name not in self.macros or not command.lower().startswith("\\provide"):
            self._define(name, macro)

    def _environment(self, command: str) -> None:
        self.take("*")
        name = source_of(self.argument())
        opening = self._macro(name, has_signature=command == "\\NewDocumentEnvironment")
        closing = Macro((), tuple(self.argument()))
        if f"\\{name}" not in PROTECTED:
            self.environments.add(name)
            self._define(f"\\{name}", opening)
            self._define(f"\\end{name}", closing)

    def _def(self, command: str) -> None:
        name = self._name()
        marks: list[Tokens] = [[]]  # before the first argument, and after each
        for token in self.until(("{",)):
            if token[0] == "#":
                marks.append([])
            elif token != GAP:
                marks[-1].append(token)
        body = self.until(("}",))
        parameters = tuple(Parameter("u", tuple(mark)) if mark else MANDATORY for mark in marks[1:])
        body = self._expanded(body) if command in ("\\edef", "\\xdef") else body
        self._is_global |= command in ("\\gdef", "\\xdef")
        self._define(name, Macro(parameters, tuple(body), tuple(marks[0])))

    def _let(self, _: str) -> None:
        name = self._name()
        self.take("=")
        other = self._name()
        if other in ("\\undefined", "\\@undefined"):
            self.macros.pop(name, None)
        else:
            self._define(name, self._meaning(other))

    def _meaning(self, token: str) -> Macro:
        return self.macros.get(token) or Macro((), (BUILT_IN + token if is_command(token) else token or GAP,))

    def _global(self, _: str) -> None:
        self._is_global = self.peek() in (*DEFS, "\\let")

    def _csname(self, _: str) -> None:
        pieces = []
        while (token := self.next()) not in ("\\endcsname", ""):
            pieces.append(token)
        self.push(["\\" + source_of(pieces)])

    def _expand_after(self, _: str) -> None:
        first = self._name()
        self.skip_blanks()
        if self.waiting and not self._expand(second := self.waiting.pop()):
            self.push([second])
        self.push([first] if first else [])

    # Conditions

    def _new_switch(self, _: str) -> None:
        self._set_switch(self._name(), "false")

    def _set_switch(self, name: str, state: str) -> None:
        self._define(name, self._meaning(f"\\if{state}"))

    def _is_condition(self, token: str, following: str) -> bool:
        """Tell whether a token opens a condition that ends in \\fi, and not one with branches in braces."""
        if macro := self.macros.get(token):
            return macro.body in ((f"{BUILT_IN}\\iftrue",), (f"{BUILT_IN}\\iffalse",))
        name = token.removeprefix(BUILT_IN)
        if not name.startswith("\\if") or name == "\\iff" or name in TEMPLATES or name in self._primitives:
            return False
        return following != "{" or name in ("\\if", "\\iftrue", "\\iffalse", "\\ifmmode")

    def _decide(self, name: str) -> bool | None:
        match name:
            case "\\iftrue" | "\\iffalse":
                return name == "\\iftrue"
            case "\\ifmmode":
                return self.in_math
            case "\\if":
                return self._character() == self._character()
            case "\\ifx":
                first, second = self._name(), self._name()
                both_undefined = not any(self._is_defined(one) for one in (first, second))
                return both_undefined or self._meaning(first) == self._meaning(second)
            case "\\ifdefined":
                return self._is_defined(self._name())
            case "\\ifnum":
                return self._compare()
        return None

    def _is_defined(self, token: str) -> bool:
        return token in self.macros or token in TEMPLATES or token in PROTECTED or not is_command(token)

    def _character(self) -> str:
        while (token := self.next()) == GAP:
            pass
        if token.isalpha() and len(token) > 1:
            self.push([token[1:]])
        return token[:1]  # All commands are alike to \if.

    def _compare(self) -> bool | None:
        pieces = []
        while re.fullmatch(rf"[-\d<=> {GAP}]", token := self.next()):
            pieces.append(token)
            if token == " " and COMPARISON.fullmatch(source_of(pieces)):
                break
            if self.peek() in ("\\else", "\\fi"):
                break
        else:
            self.push([token] if token else [])
        return _holds(source_of(pieces))

    def _branch(self, name: str, holds: bool | None) -> None:
        """Skip a false branch. An undecided condition is false, as a switch is until it is set."""
        if not holds:
            skipped = self._skip(("\\else", "\\fi"))
            self.push(undecided(name, skipped) if holds is None else [])

    def _unless(self, _: str) -> None:
        name = self._name()
        holds = self._decide(source_of(list(self._meaning(name).body)))
        self._branch(name, None if holds is None else not holds)

    def _else(self, _: str) -> None:
        self._skip(("\\fi",))

    def _skip(self, ends: tuple[str, ...]) -> Tokens:
        """Skip to one of the ends, and return what was skipped. If no end comes, nothing is."""
        depth, waiting = 0, self.waiting
        for index in range(len(waiting) - 1, -1, -1):
            token = waiting[index]
            name = token.removeprefix(BUILT_IN)
            if name in ends and not depth:
                skipped = waiting[:index:-1]
                del waiting[index:]
                return skipped
            if name == "\\fi":
                depth -= 1
            elif name.startswith("\\if") and waiting[index + 1 : index + 2] != ["\\newif"]:
                depth += self._is_condition(token, waiting[index - 1])
        self.charge(len(waiting), "a condition that is never ended")
        return []

    def _if_same_text(self, _: str) -> None:
        first, second, same, other = (self.argument() for _ in range(4))
        self.push(same if source_of(first) == source_of(second) else other)

    def _if_next(self, _: str) -> None:
        token, same, other = self._name(), self.argument(), self.argument()
        self.push(same if self.peek() == token else other)

    def _if_then_else(self, name: str) -> None:
        test = TokenStack([token.removeprefix(BUILT_IN) for token in self.argument()])
        then, otherwise = self.argument(), self.argument()
        negated = test.take("\\not") or test.take("\\NOT")
        holds: bool | None
        if test.take("\\boolean"):
            switch = self.macros.get(f"\\if{self.text(test.argument())}")
            holds = switch == self._meaning("\\iftrue") if switch else None
        elif test.take("\\equal"):
            holds = self.text(test.argument()) == self.text(test.argument())
        elif test.take("\\isempty"):
            holds = not test.argument()
        else:
            holds = _holds(self.text(test.waiting[::-1]))
            test.waiting.clear()
        if holds is None or test.peek():
            self.push([*undecided(name, then), *otherwise])
        else:
            self.push(then if holds != negated else otherwise)

    # Files

    def _input(self, _: str) -> None:
        bare = None if self.peek() == "{" else self.take_text(re.compile(r" *([\w./-]+)"))
        name = bare[1] if bare else self.text(self.argument())
        written = self._written_files.get(name) or self._written_files.get(f"{name}.tex")
        if written:
            self.charge(len(written) + 10, name)
            self.push(tokenise(written))
        elif path := self._find(name, (".tex", "")):
            self.open_file(path)
        elif Path(name).stem != "glyphtounicode" and not name.endswith(".bbl"):  # TeX's own, and the references
            self.push([f"{UNREAD}the input {Path(name).name}, which is not in the paper's folder"])

    def _end_file(self, _: str) -> None:
        del self._open_files[-1:]

    def _package(self, _: str) -> None:
        self.optional()
        for name in self.text(self.argument()).split(","):
            if path := self._find(name.strip(), (".sty",)):
                self.push(_plain_definitions(tokenise(self._read(path))))

    def _find(self, name: str, suffixes: tuple[str, ...]) -> Path | None:
        """Find a file, but never outside the paper's folder, since its text would reach the ledger."""
        if self._folder is None or len(name) > 200 or "\0" in name:
            return None
        bases = (self._folder, *(path.parent for path in self._open_files[-1:]))
        paths = ((base / f"{name}{suffix}").resolve() for base in bases for suffix in suffixes)
        return next((path for path in paths if path.is_relative_to(self._folder) and path.is_file()), None)

    def _read(self, path: Path) -> str:
        text = read_text(path)
        self._size += len(text)
        if self._size > MAX_TEXT:
            raise InputError(f"{path.name} makes the paper too large: the limit is {MAX_TEXT // 10**6} MB in all")
        return text


def _holds(comparison: str) -> bool | None:
    found = COMPARISON.fullmatch(comparison)
    return bool(RELATIONS[found[2]](int(found[1]), int(found[3]))) if found else None


def undecided(name: str, skipped: Tokens) -> Tokens:
    """Return a notice of what a condition has hidden, if that could hold a figure."""
    has_figures = re.search(r"\d", LENGTH.sub("", source_of(skipped)))
    return [f"{UNREAD}{UNDECIDED} {name}, which may be switched on or off"] if has_figures else []


def _plain_definitions(tokens: Tokens) -> Tokens:
    """Keep only a style file's new macros and colours. The rest rebuilds LaTeX's own, with code we cannot run."""
    statements: list[Tokens] = [[]]
    depth = 0
    for token in tokens:
        is_name = bool(statements[-1]) and statements[-1][0] in DEFINERS and set(statements[-1][1:]) <= {GAP, "*"}
        if not depth and is_command(token) and not is_name:
            statements.append([])
        statements[-1].append(token)
        depth = max(depth + (token == "{") - (token == "}"), 0)
    kept = []
    for statement in statements[1:]:
        commands = [token for token in statement if is_command(token)]
        is_new = commands[0] in DEFINERS and len(commands) > 1 and commands[1] not in TEMPLATES
        if (is_new or commands[0] in ("\\definecolor", "\\colorlet")) and "@" not in "".join(commands):
            kept += statement
    return kept
