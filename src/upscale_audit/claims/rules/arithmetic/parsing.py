"""Turns an expression into the conditions that it puts on printed figures."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

from upscale_audit.claims.rules.arithmetic.names import AXES, MAX_PLACES, Address, FigureNames, address_of
from upscale_audit.claims.rules.arithmetic.syntax import syntax_tree
from upscale_audit.claims.rules.arithmetic.terms import (
    P_VALUES,
    Case,
    Condition,
    Exactness,
    Leaf,
    Operation,
    Term,
    interval,
    leaves,
    number,
    walk,
)
from upscale_audit.claims.rules.schema import SPREAD, Claim
from upscale_audit.claims.rules.tables import cell_name, require_label

EACH = "*"
MAX_POWER = 9
MAX_FIGURES = 20_000  # in all the cases of one expression
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
RELATIONS = {ast.Eq: "==", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
ORDERS = {"increasing": "<=", "decreasing": ">="}
FUNCTIONS = f"sum, mean, min, max, abs, {', '.join(P_VALUES)}, cell, row and column"
TESTS = "==, <, <=, >, >=, increasing(...), decreasing(...), whole(x), possible(share, n) or possible_mean(mean, n)"
NUMBER_IN_TEXT = re.compile(r"(?<![\w.])(?<!\w-)\.?\d")  # but not in a name, such as ResNet-50


class NoFigure(LookupError):
    """A cell or a row that holds only words or dashes."""


def parse(text: str, claim: Claim, claims: Mapping[str, Claim]) -> list[Case]:
    """Return the expression's cases. Raise ValueError or LookupError if it is not valid."""
    tree, source = syntax_tree(text)
    names = FigureNames(claim, claims)
    cases = []
    size = 0
    labels = _labels_for_each(tree, names)
    for chosen in product(*labels.values()):
        parser = Parser(names, source, dict(zip(labels, chosen, strict=True)))
        try:
            case = parser.case(tree)
        except NoFigure:
            if not labels:
                raise
            continue
        # A figure that is already beaten still loses if more rivals are read.
        gaps = parser.gaps if _only_loses_by_rivals(case) else parser.gaps + parser.rivals
        cases.append(replace(case, label=", ".join(chosen), gaps=gaps, rivals=parser.rivals + parser.unordered))
        size += len(case.leaves())
        if size > MAX_FIGURES:
            raise ValueError(f"reads over {MAX_FIGURES:,} figures")
    if not any(leaf.claim for case in cases for leaf in case.leaves()):
        raise ValueError("reads no printed figure, so it checks nothing")
    return cases


def _labels_for_each(tree: ast.expr, names: FigureNames) -> dict[str, list[str]]:
    """Return the rows or columns that '*' runs over: those of the first table in which it is used."""
    labels: dict[str, list[str]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in AXES:
            address = address_of(node, node.func.id)
            _, table = names.table(address.of)
            for axis in (axis for axis, label in address.labels.items() if label == EACH):
                labels.setdefault(axis, list(table.rows) if axis == "row" else table.columns)
    return labels


@dataclass(frozen=True)
class Parser:
    names: FigureNames
    source: str
    each: dict[str, str]  # the row and the column that '*' stands for in this case
    gaps: list[str] = field(default_factory=list)  # the cells without a figure in a sum or a mean
    rivals: list[str] = field(default_factory=list)  # those with a number in their text, in a min or a max
    unordered: list[str] = field(default_factory=list)  # and in increasing or decreasing

    def case(self, node: ast.expr) -> Case:
        match node:
            case ast.Compare(left, operators, others) if all(type(operator) in RELATIONS for operator in operators):
                return self._comparison([left, *others], [RELATIONS[type(operator)] for operator in operators])
            case ast.Call(ast.Name(order), arguments, []) if order in ORDERS:
                terms = self._many(arguments, order)
                if len(terms) < 2:
                    raise NoFigure(f"{order} needs at least two figures")
                return Case([Condition(ORDERS[order], left, right) for left, right in pairwise(terms)])
            case ast.Call(ast.Name("whole"), [argument], []):
                term = self._one(argument)
                return Case([Condition("whole", term)], [(self._text(argument), term)])
            case ast.Call(ast.Name("possible" | "possible_mean" as test), [score, items], []):
                return self._possible(score, items, is_share=test == "possible")
        raise ValueError(f"must be one test: {TESTS}")

    def _comparison(self, nodes: list[ast.expr], relations: list[str]) -> Case:
        sides = [self._one(node) for node in nodes]
        for index, relation in enumerate(relations):
            for alone, other in ((index, index + 1), (index + 1, index)):
                leaf = sides[alone]
                if isinstance(leaf, Leaf):
                    sides[other] = _without(leaf, sides[other], relation)
                    if relation == "==" and (leaf.exactness == "either" or not leaf.claim):
                        sides[alone] = _as_result(leaf, sides[other])
        conditions = [Condition(relation, *pair) for relation, pair in zip(relations, pairwise(sides), strict=True)]
        return Case(conditions, [(self._text(node), side) for node, side in zip(nodes, sides, strict=True)])

    def _possible(self, score_node: ast.expr, items_node: ast.expr, *, is_share: bool) -> Case:
        score, items = _settled(self._one(score_node), "rounded"), _settled(self._one(items_node), "exact")
        score_text, items_text = self._text(score_node), self._text(items_node)
        count = interval(items, {leaf.key: leaf.span(either_is_exact=True) for leaf in leaves(items)})
        if count.low != count.high or count.low < 1 or count.low % 1:
            raise ValueError(f"{items_text} must be an exact count of items, of at least 1")
        if is_share and isinstance(score, Leaf) and (score.figure.number > 1 or score.figure.unit == "%"):
            raise ValueError(
                f"possible takes a share of 1, and {score.name} is {score.figure}. "
                f"Write {score_text} / 100 for a percentage, or use possible_mean for a mean of whole numbers"
            )
        total = Operation("*", (score, items))
        condition = Condition("whole", total, items if is_share else None)
        return Case([condition], [(f"({score_text}) * {items_text}, which must be whole,", total)])

    def _one(self, node: ast.expr) -> Term:
        """Parse a node that stands for a single value."""
        match node:
            case ast.Constant(int() | float()):
                return _constant(self._text(node))
            case ast.Name():
                return self.names.figure(self.names.own, self._text(node))
            case ast.Attribute(figure, "spread") if isinstance(centre := self._one(figure), Leaf) and centre.claim:
                return self.names.figure(self.names.claims[centre.claim], centre.name + SPREAD)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._one(operand)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) as operand):
                return _constant(f"-{self._text(operand)}")
            case ast.UnaryOp(ast.USub(), operand):
                return Operation("-", (number("0"), self._one(operand)))
            case ast.BinOp(base, ast.Pow(), exponent):
                return self._power(base, exponent)
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return Operation(OPERATORS[type(operator)], (self._one(left), self._one(right)))
            case ast.Call(ast.Name("abs"), [argument], []):
                return Operation("abs", (self._one(argument),))
            case ast.Call(ast.Name("sum" | "mean" | "min" | "max" as function), [_, *_] as arguments, []):
                return Operation(function, tuple(self._many(arguments, function)))
            case ast.Call(ast.Name(test), arguments, []) if test in P_VALUES:
                return self._p_value(test, arguments)
            case ast.Call(ast.Name("cell")):
                return self._cell(address_of(node, "cell"))
            case ast.Constant(str(text)) if len(found := self.names.quoted(text)) == 1:
                return found[0]
            case ast.Constant(str()) | ast.Call(ast.Name("row" | "column")) | ast.List():
                raise ValueError(f"{self._text(node)} is several figures; put it in sum, mean, min or max")
        raise ValueError(
            f"{self._text(node)} is not allowed. There are + - * / **, {FUNCTIONS}; another claim's figure is 'ID/NAME'"
        )

    def _many(self, nodes: list[ast.expr], inside: str) -> list[Term]:
        """Parse the arguments of the function `inside`, with each row, column or list expanded."""
        terms: list[Term] = []
        for node in nodes:
            match node:
                case ast.Constant(str(text)):
                    terms += self.names.quoted(text)
                case ast.Call(ast.Name("row" | "column" as function)):
                    terms += self._line(node, address_of(node, function), inside)
                case ast.List([_, *_] as items):
                    terms += self._many(items, inside)
                case _:
                    terms.append(self._one(node))
        return terms

    def _power(self, base: ast.expr, exponent: ast.expr) -> Term:
        written = self._text(exponent)
        if written.removeprefix("-") not in map(str, range(1, MAX_POWER + 1)):
            raise ValueError(f"a power must be a plain whole number, up to {MAX_POWER}, and {written} is not")
        if any(isinstance(node, ast.Pow) for node in ast.walk(base)):
            raise ValueError("a power of a power is not allowed")
        power = Operation("**", (self._one(base), number(written.removeprefix("-"))))
        return Operation("/", (number("1"), power)) if written.startswith("-") else power

    def _p_value(self, test: str, arguments: list[ast.expr]) -> Term:
        if len(arguments) != 1 + P_VALUES[test]:
            raise ValueError(f"write {test}({', '.join(['statistic', *['df'] * P_VALUES[test]])})")
        statistic, *degrees = map(self._one, arguments)
        return Operation(test, (_settled(statistic, "rounded"), *(_settled(term, "exact") for term in degrees)))

    def _labels(self, address: Address) -> dict[str, str]:
        return {axis: self.each[axis] if label == EACH else label for axis, label in address.labels.items()}

    def _cell(self, address: Address) -> Leaf:
        claim, table = self.names.table(address.of)
        labels = self._labels(address)
        require_label("row", labels["row"], table.rows)
        require_label("column", labels["column"], table.columns)
        name = cell_name(**labels)
        if name not in table.figures:
            raise NoFigure(f"the cell {name} holds no figure")
        return self.names.figure(claim, name)

    def _line(self, call: ast.Call, address: Address, inside: str) -> list[Leaf]:
        """Return the figures of a row or a column, as an argument of the function `inside`."""
        claim, table = self.names.table(address.of)
        ((axis, label),) = self._labels(address).items()
        require_label(axis, label, table.rows if axis == "row" else table.columns)
        across, known = ("column", table.columns) if axis == "row" else ("row", list(table.rows))
        names = {other: cell_name(**{axis: label, across: other}) for other in address.select(across, known)}
        lacking = {other: table.cells[name] for other, name in names.items() if name not in table.figures}
        if inside in ("sum", "mean"):
            self.gaps.extend(lacking)
        else:
            unread = [other for other, text in lacking.items() if NUMBER_IN_TEXT.search(text)]
            (self.unordered if inside in ORDERS else self.rivals).extend(unread)
        if len(lacking) == len(names):
            raise NoFigure(f"{self._text(call)} holds no figure")
        return [self.names.figure(claim, name) for other, name in names.items() if other not in lacking]

    def _text(self, node: ast.expr) -> str:
        return self.source.encode()[node.col_offset : node.end_col_offset].decode()


def _constant(text: str) -> Leaf:
    leaf = number(text)
    if abs(leaf.figure.places) > MAX_PLACES:
        raise ValueError(f"{leaf.name} has an exponent beyond {MAX_PLACES}")
    return leaf


def _as_result(leaf: Leaf, other_side: Term) -> Leaf:
    """Settle a number that stands alone beside ==. If the other side is seldom whole, the number was rounded."""
    figures = [part for part in leaves(other_side) if not _is_percent_factor(part)]
    exactness = {figure.exactness for figure in figures}
    is_quotient = _divides(other_side) and "rounded" not in exactness
    if leaf.claim is None:
        # A number in the expression is exact, unless it may have been copied from the paper.
        may_be_rounded = leaf.figure.places or is_quotient
        return replace(leaf, exactness="either") if may_be_rounded else leaf
    is_p_value = isinstance(other_side, Operation) and other_side.name in P_VALUES
    # A rounded share times a count stays unsettled, since that is how an impossible count is found.
    if is_quotient or is_p_value or exactness == {"rounded"}:
        return replace(leaf, exactness="rounded")
    return leaf


def _is_percent_factor(leaf: Leaf) -> bool:
    return leaf.claim is None and leaf.figure.number == 100


def _divides(term: Term) -> bool:
    return any(isinstance(part, Operation) and part.name in ("/", "mean") for part in walk(term))


def _only_loses_by_rivals(case: Case) -> bool:
    """Whether it says just that one figure is the greatest, or the least."""
    first, *others = case.conditions
    if others or first.right is None:
        return False
    for alone, best, greater in ((first.left, first.right, ">"), (first.right, first.left, "<")):
        if isinstance(alone, Leaf) and isinstance(best, Operation) and best.name in ("min", "max"):
            if not all(isinstance(operand, Leaf) for operand in best.operands):
                return False
            if first.relation == "==":
                return alone.key in {leaf.key for leaf in leaves(best)}
            return first.relation.startswith(greater) == (best.name == "max")
    return False


def _without(leaf: Leaf, other: Term, relation: str) -> Term:
    """Remove `leaf` from the other side: a total is not part of its own sum, and the best need not beat itself."""
    functions = {"==": ("sum", "mean"), "<": ("min", "max"), ">": ("min", "max")}.get(relation, ())
    if not isinstance(other, Operation) or not leaf.claim:
        return other
    if other.name in ("*", "/") and any(isinstance(part, Leaf) and not part.claim for part in other.operands):
        return replace(other, operands=tuple(_without(leaf, part, relation) for part in other.operands))
    if other.name not in functions:
        return other
    if rest := tuple(operand for operand in other.operands if operand != leaf):
        return replace(other, operands=rest)
    raise NoFigure(f"{leaf.name} is compared only with itself")


def _settled(term: Term, exactness: Exactness) -> Term:
    """Give each unsettled whole number in the term the exactness that its position implies."""
    if isinstance(term, Operation):
        return replace(term, operands=tuple(_settled(operand, exactness) for operand in term.operands))
    return replace(term, exactness=exactness) if term.exactness == "either" else term
