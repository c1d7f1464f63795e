"""Parses the text of an expression into a syntax tree of a safe size. Nothing ever compiles or runs it."""

import ast
import re
import warnings

MAX_LENGTH = 1000  # characters
MAX_DEPTH = 100
SYMBOLS = {"≤": "<=", "≥": ">=", "×": "*", "·": "*", "÷": "/", "−": "-", "^": "**"}
QUOTED = re.compile(r"""('[^']*'|"[^"]*")""")
MISTAKES = {
    r"(?<![=<>!])=(?!=|\s*[\[(]?$)": "compare with ==, not =",
    r"%": "a percentage stays as it is printed, so write it without its % sign",
    r"\d,\d{3}\b": "write a number without commas, and put a space after a comma between two numbers",
    r"#": "# has no meaning here",
}


def syntax_tree(text: str) -> tuple[ast.expr, str]:
    """Return the tree, and the source that its positions refer to."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is over {MAX_LENGTH:,} characters long")
    source = _as_python(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"cannot be read: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"is nested over {MAX_DEPTH} deep") from None
    if _is_too_deep(tree):
        raise ValueError(f"is nested over {MAX_DEPTH} deep; sum(a, b, c) takes a long list")
    return tree, source


def _as_python(text: str) -> str:
    """Translate mathematical symbols outside quotes, and report common mistakes."""
    pieces = QUOTED.split(text)
    code = [piece.translate(str.maketrans(SYMBOLS)) for piece in pieces[::2]]
    labels = [piece.replace("\\", "\\\\") for piece in pieces[1::2]]  # A label may contain LaTeX.
    for pattern, advice in MISTAKES.items():
        if any(re.search(pattern, piece) for piece in code):
            raise ValueError(advice)
    pieces[::2] = code
    pieces[1::2] = labels
    return "".join(pieces)


def _is_too_deep(tree: ast.expr) -> bool:
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)
