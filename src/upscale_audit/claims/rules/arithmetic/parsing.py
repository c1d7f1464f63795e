"""From an expression to the conditions that it puts on printed figures."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

from upscale_audit.claims.rules.arithmetic.kinds import as_result, declared_kind
from upscale_audit.claims.rules.arithmetic.names import MOST_PLACES, Names
from upscale_audit.claims.rules.arithmetic.syntax import read
from upscale_audit.claims.rules.arithmetic.terms import (
    Case,
    Condition,
    Kind,
    Leaf,
    Operation,
    Term,
    interval,
    leaves,
    number,
)
from upscale_audit.claims.rules.schema import SPREAD, Claim
from upscale_audit.claims.rules.tables import cell_name, require_label

EACH = "*"
HIGHEST_POWER = 9
MOST_FIGURES = 20_000  # in all the cases of one expression
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
RELATIONS = {ast.Eq: "==", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
ORDERS = {"increasing": "<=", "decreasing": ">="}
AXES = {"cell": ("row", "column"), "row": ("row",), "column": ("column",)}
FUNCTIONS = "sum, mean, min, max, abs, cell, row and column"
TESTS = "==, <, <=, >, >=, increasing(...), decreasing(...), whole(x), possible(share, n) or possible_mean(mean, n)"


class NoFigure(LookupError):
    """A cell or a row that holds only words or dashes."""


def parse(text: str, claim: Claim, claims: Mapping[str, Claim]) -> list[Case]:
    """Raises ValueError or LookupError, with the cause."""
    tree, source = read(text)
    names, cases, size = Names(claim, claims), [], 0
    labels = _labels_for_each(tree, names)
    for chosen in product(*labels.values()):
        parser = Parser(names, source, dict(zip(labels, chosen, strict=True)))
        try:
            case = parser.case(tree)
        except NoFigure:
            if not labels:
                raise
            continue
        cases.append(replace(case, label=", ".join(chosen), gaps=parser.gaps))
        size += len(case.leaves())
        if size > MOST_FIGURES:
            raise ValueError(f"reads over {MOST_FIGURES:,} figures")
    if not any(leaf.claim for case in cases for leaf in case.leaves()):
        raise ValueError("reads no printed figure, so it checks nothing")
    return cases


def _labels_for_each(tree: ast.expr, names: Names) -> dict[str, list[str]]:
    """The rows, or the columns, that '*' runs over: those of the first table in which it is used."""
    labels: dict[str, list[str]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in AXES:
            given, of, _ = _address(node, node.func.id)
            _, table = names.table(of)
            for axis in (axis for axis, label in given.items() if label == EACH):
                labels.setdefault(axis, list(table.rows) if axis == "row" else table.columns)
    return labels


def _address(call: ast.Call, function: str) -> tuple[dict[str, str], str | None, list[str]]:
    """The labels by axis, the claim that holds the table, and the labels to leave out."""
    axes, options = AXES[function], {keyword.arg: keyword.value for keyword in call.keywords}
    allowed = ("of",) if function == "cell" else ("of", "but")
    if len(call.args) != len(axes) or any(option not in allowed for option in options):
        raise ValueError(f"{function} takes its {' and '.join(axes)} in quotes, and may take {'=, '.join(allowed)}=")
    but = options.get("but", ast.List([]))
    left_out = but.elts if isinstance(but, ast.List | ast.Tuple) else [but]
    of = _label(options["of"]) if "of" in options else None
    return dict(zip(axes, map(_label, call.args), strict=True)), of, list(map(_label, left_out))


def _label(node: ast.expr) -> str:
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
        raise ValueError(f"put the label {ast.unparse(node)} in quotes")
    return node.value


@dataclass(frozen=True)
class Parser:
    names: Names
    source: str
    each: dict[str, str]  # the row and the column that '*' stands for in this case
    gaps: list[str] = field(default_factory=list)

    def case(self, node: ast.expr) -> Case:
        match node:
            case ast.Compare(left, operators, others) if all(type(operator) in RELATIONS for operator in operators):
                return self._comparison([left, *others], [RELATIONS[type(operator)] for operator in operators])
            case ast.Call(ast.Name(order), arguments, []) if order in ORDERS:
                terms = self._many(arguments)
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
                    if relation == "==" and not self._is_declared(leaf):
                        sides[alone] = as_result(leaf, sides[other])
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
        match node:
            case ast.Constant(int() | float()):
                leaf = number(self._text(node))
                if abs(leaf.figure.places) > MOST_PLACES:
                    raise ValueError(f"{leaf.name} has an exponent beyond {MOST_PLACES}")
                return leaf
            case ast.Name():
                return self.names.figure(self.names.own, self._text(node))
            case ast.Attribute(figure, "spread") if isinstance(centre := self._one(figure), Leaf) and centre.claim:
                return self.names.figure(self.names.claims[centre.claim], centre.name + SPREAD)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._one(operand)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) as operand):
                self._one(operand)
                return number(f"-{self._text(operand)}")
            case ast.UnaryOp(ast.USub(), operand):
                return Operation("-", (number("0"), self._one(operand)))
            case ast.BinOp(base, ast.Pow(), exponent):
                return self._power(base, exponent)
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return Operation(OPERATORS[type(operator)], (self._one(left), self._one(right)))
            case ast.Call(ast.Name("abs"), [argument], []):
                return Operation("abs", (self._one(argument),))
            case ast.Call(ast.Name("sum" | "mean" | "min" | "max" as function), [_, *_] as arguments, []):
                return Operation(function, tuple(self._many(arguments, adding=function in ("sum", "mean"))))
            case ast.Call(ast.Name("cell")):
                return self._from_table(node, "cell")[0]
            case ast.Constant(str(text)) if len(found := self.names.quoted(text)) == 1:
                return found[0]
            case ast.Constant(str()) | ast.Call(ast.Name("row" | "column")) | ast.List():
                raise ValueError(f"{self._text(node)} is several figures; put it in sum, mean, min or max")
        raise ValueError(
            f"{self._text(node)} is not allowed. There are + - * / **, {FUNCTIONS}; another claim's figure is 'ID/NAME'"
        )

    def _many(self, nodes: list[ast.expr], *, adding: bool = False) -> list[Term]:
        terms: list[Term] = []
        for node in nodes:
            match node:
                case ast.Constant(str(text)):
                    terms += self.names.quoted(text)
                case ast.Call(ast.Name("row" | "column" as function)):
                    terms += self._from_table(node, function, adding=adding)
                case ast.List([_, *_] as items):
                    terms += self._many(items, adding=adding)
                case _:
                    terms.append(self._one(node))
        return terms

    def _power(self, base: ast.expr, exponent: ast.expr) -> Term:
        written = self._text(exponent)
        if written.removeprefix("-") not in map(str, range(1, HIGHEST_POWER + 1)):
            raise ValueError(f"a power must be a plain whole number, up to {HIGHEST_POWER}, and {written} is not")
        if any(isinstance(node, ast.Pow) for node in ast.walk(base)):
            raise ValueError("a power of a power is not allowed")
        power = Operation("**", (self._one(base), number(written.removeprefix("-"))))
        return Operation("/", (number("1"), power)) if written.startswith("-") else power

    def _from_table(self, call: ast.Call, function: str, *, adding: bool = False) -> list[Leaf]:
        given, of, left_out = _address(call, function)
        claim, table = self.names.table(of)
        labels = {axis: self.each[axis] if label == EACH else label for axis, label in given.items()}
        across = table.row(labels["row"]) if "row" in labels else table.column(labels["column"])
        if function == "cell":
            require_label("column", labels["column"], table.columns)
            if labels["column"] not in across:
                raise NoFigure(f"the cell {cell_name(labels['row'], labels['column'])} holds no figure")
            return [self.names.figure(claim, across[labels["column"]])]
        axis, known = ("column", table.columns) if function == "row" else ("row", list(table.rows))
        for label in left_out:
            require_label(axis, label, known)
        if adding:
            self.gaps.extend(label for label in known if label not in across and label not in left_out)
        if found := [self.names.figure(claim, name) for label, name in across.items() if label not in left_out]:
            return found
        raise NoFigure(f"{self._text(call)} holds no figure")

    def _is_declared(self, leaf: Leaf) -> bool:
        return bool(leaf.claim and declared_kind(self.names.claims[leaf.claim], leaf.name, leaf.figure))

    def _text(self, node: ast.expr) -> str:
        return self.source.encode()[node.col_offset : node.end_col_offset].decode()


def _without(leaf: Leaf, other: Term, relation: str) -> Term:
    """A total is not a part of its own row's sum, and the best of a row need not beat itself."""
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


def _settled(term: Term, kind: Kind) -> Term:
    """For a place that shows what its bare whole numbers are."""
    if isinstance(term, Operation):
        return replace(term, operands=tuple(_settled(operand, kind) for operand in term.operands))
    return replace(term, kind=kind) if term.kind == "either" else term
