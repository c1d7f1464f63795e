"""LaTeX's commands within a line: formulas, numbers and emphasis."""

from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.colours import css_colour, model_colour
from upscale_audit.papers.reading.latex_lengths import RULE_SIZE
from upscale_audit.papers.reading.latex_output import GROUP, MATH, Commands, Output
from upscale_audit.papers.reading.latex_source import (
    Expander,
    Tokens,
    source_of,
)
from upscale_audit.papers.reading.latex_tables import (
    options_of,
)


class Maths:
    def __init__(self, source: Expander, output: Output) -> None:
        self._source = source
        self._output = output

    def commands(self) -> Commands:
        source, output = self._source, self._output
        return {
            **dict.fromkeys(("\\(", "\\["), (0, self._begin_math)),
            **dict.fromkeys(("\\)", "\\]"), (0, lambda: output.leave(MATH))),
            "$": (0, self._dollar),
            "^": (1, lambda content: self._script(["^"], content)),
            "_": (1, lambda content: self._script(["_"], content)),
            "\\cdot": (0, self._dot),
            **dict.fromkeys(("\\vrule", "\\vbox"), (0, lambda: source.take_text(RULE_SIZE))),
            "\\hbox": (0, self._hbox),
            "\\@math": (0, lambda: output.set_math(is_math=True)),
            "\\@text": (0, lambda: output.set_math(is_math=False)),
            "\\@script": (2, self._script),
            "\\@number": (2, self._number),
        }

    def _hbox(self) -> None:
        self._source.take_text(RULE_SIZE)
        self._source.push(["\\text"] if self._source.peek() == "{" else [])

    def _begin_math(self) -> None:
        self._output.enter(MATH)
        self._output.set_math(is_math=True)

    def _dollar(self) -> None:
        is_closing = self._output.scope.kind == MATH
        is_shown = self._source.waiting[-1:] == ["$"] and not is_closing
        if is_shown:
            self._source.waiting.pop()
            self._source.push([" ", "\\[", *self._source.until(("$", "$")), "\\]", " "])
        elif is_closing:
            self._output.leave_one()
        else:
            self._begin_math()

    def _dot(self) -> None:
        """Print a centred dot. In a formula it multiplies; alone or in braces, it is some journals' decimal point."""
        scope = self._output.scope
        multiplies = scope.is_math and scope.kind != GROUP and len(self._output.pieces) > scope.start
        self._output.pieces.append(" · " if multiplies and self._output.follows_a_digit() else "·")

    def _script(self, mark: Tokens, content: Tokens) -> None:
        text = self._output.text(content)
        self._output.pieces.append("°" if text == "∘" else blocks.script(text, raised=mark == ["^"]))

    def _number(self, given: Tokens, content: Tokens) -> None:
        """Print a number as siunitx does. With no number, the options are set for all that follow."""
        options = self._output.scope.rounding | options_of(source_of(given))
        if not content:
            self._output.scope.rounding = options
        text = self._output.text(content).replace("+-", "±").replace(" ", "")
        self._output.note_rounding(text, options)
        self._output.pieces.append(text)


class Emphasis:
    def __init__(self, source: Expander, output: Output) -> None:
        self._source = source
        self._output = output
        self._colours: dict[str, str | None] = {}

    def commands(self) -> Commands:
        return {
            "\\@style": (1, self._style),
            "\\@unstyle": (1, self._unstyle),
            "\\@colour": (2, self._colour),
            "\\@newcolour": (3, self._new_colour),
        }

    def _style(self, name: Tokens) -> None:
        self._output.scope.styles = tuple(dict.fromkeys((*self._output.scope.styles, source_of(name))))

    def _unstyle(self, name: Tokens) -> None:
        self._output.scope.styles = tuple(style for style in self._output.scope.styles if style != source_of(name))

    def _colour(self, model: Tokens, value: Tokens) -> None:
        self._output.scope.colour = self.colour_of(source_of(model), self._source.text(value))

    def _new_colour(self, name: Tokens, model: Tokens, value: Tokens) -> None:
        self._colours[source_of(name)] = self.colour_of(source_of(model), self._source.text(value))

    def colour_of(self, model: str, value: str) -> str | None:
        """Name a colour. For a mixture such as red!70!black, that is the first part that has a hue."""
        if model and model != "named":
            return model_colour(model, value)
        colours = (self._colours[name] if name in self._colours else css_colour(name) for name in value.split("!"))
        return next(filter(None, colours), None)
