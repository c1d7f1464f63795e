"""Prints Z3 terms in ordinary infix notation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import z3

from upscale_audit.claims.solver.terms import Names, Term, is_unknown, operator, whole_exponent

# How tightly each form binds, loosest first.
Level = IntEnum("Level", "OPEN IFF IMPLIES OR AND COMPARISON SUM QUOTIENT PRODUCT POWER ATOM")

COMPARISONS = {
    z3.Z3_OP_EQ: "=",
    z3.Z3_OP_DISTINCT: "≠",
    z3.Z3_OP_LE: "≤",
    z3.Z3_OP_LT: "<",
    z3.Z3_OP_GE: "≥",
    z3.Z3_OP_GT: ">",
}
GREEK = {
    "alpha": "α",  # noqa: RUF001
    "beta": "β",
    "delta": "δ",
    "epsilon": "ε",
    "theta": "θ",
    "lambda": "λ",
    "mu": "μ",
    "rho": "ρ",
    "sigma": "σ",
    "tau": "τ",
}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
APPROXIMATE_PLACES = 12


@dataclass(frozen=True)
class Text:
    text: str
    level: Level = Level.ATOM

    def at(self, level: Level) -> str:
        """Return the text, in brackets if it binds more loosely than `level`."""
        return self.text if self.level >= level else f"({self.text})"

    def after_sign(self, level: Level) -> str:
        """Like `at`, but also bracket a negative term, so that two signs are never adjacent."""
        return f"({self.text})" if self.text.startswith("−") else self.at(level)


class Infix:
    """Writes the given terms and their parts, with one set of names."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.definitions: list[str] = []
        self._names = Names(terms, _spell)
        self._texts: dict[int, Text] = {}
        for term, children in self._names.parts:
            text = self._write(term, [self._texts[child] for child in children])
            if name := self._names.defined.get(term.get_id()):
                sign = "⇔" if z3.is_bool(term) else "="
                self.definitions.append(f"{name} {sign} {text.at(Level.IMPLIES)}")
                text = Text(name)
            self._texts[term.get_id()] = text

    def show(self, term: Term) -> str:
        return self._texts[term.get_id()].text

    def values(self, model: Term) -> str:
        """List the value that a model gives each free variable, each named part and each function."""
        parts = [term for term, _ in self._names.parts]
        named = [term for term in parts if term.get_id() in self._names.defined]
        values = []
        for term in _free_variables(parts, model) + named:
            value = model.eval(term, model_completion=True)
            values.append(f"{self.show(term)} {_value(value)}")
        calls = [term for term in parts if is_unknown(term) and term.num_args()]
        functions = {call.decl(): self._names.of_unknown(call) for call in calls}
        for function, name in functions.items():
            values.append(f"{name} = {model[function]}")
        return ", ".join(values) or "its fixed values"

    def _write(self, term: Term, parts: list[Text]) -> Text:
        if z3.is_quantifier(term):
            body, *variables = parts
            sign = "∀" if term.is_forall() else "∃" if term.is_exists() else "λ"
            return Text(f"{sign} {', '.join(variable.text for variable in variables)}: {body.text}", Level.OPEN)
        if is_unknown(term):
            return _call(self._names.of_unknown(term), parts)
        return _logic(term, parts) or _arithmetic(term, parts) or _other(term, parts)


def _free_variables(parts: list[Term], model: Term) -> list[Term]:
    variables = [term for term in parts if is_unknown(term) and not term.num_args()]
    if not any(map(z3.is_quantifier, parts)):
        return variables
    # A bound variable has no value in the model.
    assigned = {declaration.get_id() for declaration in model.decls()}
    return [term for term in variables if term.decl().get_id() in assigned]


def _logic(term: Term, parts: list[Text]) -> Text | None:
    match operator(term), parts:
        case z3.Z3_OP_AND, []:
            return Text("true")
        case z3.Z3_OP_OR, []:
            return Text("false")
        case z3.Z3_OP_AND | z3.Z3_OP_OR, [only]:
            return only
        case z3.Z3_OP_AND, _:
            return Text(" ∧ ".join(part.at(Level.AND) for part in parts), Level.AND)
        case z3.Z3_OP_OR, _:
            # Few readers are sure that "and" binds first, so it keeps its brackets here.
            cases = [part.at(Level.COMPARISON if part.level == Level.AND else Level.OR) for part in parts]
            return Text(" ∨ ".join(cases), Level.OR)  # noqa: RUF001
        case z3.Z3_OP_NOT, [inner]:
            return Text(f"¬{inner.at(Level.POWER)}", Level.POWER)
        case z3.Z3_OP_IMPLIES, [left, right]:
            return Text(f"{left.at(Level.OR)} ⇒ {right.at(Level.OR)}", Level.IMPLIES)
        case z3.Z3_OP_EQ, [left, right] if z3.is_bool(term.arg(0)):
            return Text(f"{left.at(Level.IMPLIES)} ⇔ {right.at(Level.IMPLIES)}", Level.IFF)
        case z3.Z3_OP_ITE, _:
            condition, yes, no = (part.at(Level.IFF) for part in parts)
            return Text(f"if {condition} then {yes} else {no}", Level.OPEN)
        case kind, [left, right] if kind in COMPARISONS:
            return Text(f"{left.at(Level.SUM)} {COMPARISONS[kind]} {right.at(Level.SUM)}", Level.COMPARISON)
    return None


def _arithmetic(term: Term, parts: list[Text]) -> Text | None:
    match operator(term), parts:
        case z3.Z3_OP_TO_REAL | z3.Z3_OP_ADD | z3.Z3_OP_MUL, [only]:
            return only
        case z3.Z3_OP_ADD, [first, *rest]:
            summands = [first.at(Level.SUM), *(part.after_sign(Level.SUM) for part in rest)]
            return Text(" + ".join(summands), Level.SUM)
        case z3.Z3_OP_SUB, [first, *rest]:
            summands = [first.at(Level.SUM), *(part.after_sign(Level.QUOTIENT) for part in rest)]
            return Text(" − ".join(summands), Level.SUM)
        case z3.Z3_OP_UMINUS, [inner]:
            return Text(f"−{inner.after_sign(Level.QUOTIENT)}", min(Level.PRODUCT, max(inner.level, Level.QUOTIENT)))
        case z3.Z3_OP_MUL, [left, right] if left == right:
            return Text(f"{left.at(Level.ATOM)}²", Level.POWER)
        case z3.Z3_OP_MUL, [first, *rest]:  # A quotient keeps its brackets here, since readers disagree on a/b·c.
            factors = [first.at(Level.PRODUCT), *(part.after_sign(Level.PRODUCT) for part in rest)]
            return Text("·".join(factors), Level.PRODUCT)
        case z3.Z3_OP_DIV, [above, below]:
            return Text(f"{above.at(Level.QUOTIENT)}/{below.at(Level.POWER)}", Level.QUOTIENT)
        case z3.Z3_OP_POWER, [base, exponent]:
            whole = whole_exponent(term)
            raised = str(whole).translate(SUPERSCRIPTS) if whole else f"^{exponent.at(Level.ATOM)}"
            return Text(base.at(Level.ATOM) + raised, Level.POWER)
    return None


def _other(term: Term, parts: list[Text]) -> Text:
    """Write a constant, or an operator by its SMT-LIB name: fp.add is not the + of the reals."""
    if z3.is_int_value(term) or z3.is_bv_value(term):
        return _number(Fraction(term.as_long()))
    if z3.is_rational_value(term):
        return _number(term.as_fraction())
    if z3.is_fp_value(term) and (term.isNormal() or term.isSubnormal()):
        return _number(z3.simplify(z3.fpToReal(term)).as_fraction())
    if not parts:
        return Text(term.sexpr())
    indices = term.decl().params()
    return _call(term.decl().name() + (str(indices) if indices else ""), parts)


def _call(name: str, arguments: list[Text]) -> Text:
    return Text(f"{name}({', '.join(argument.text for argument in arguments)})" if arguments else name)


def _number(value: Fraction) -> Text:
    """Write a number exactly: as a decimal if that terminates, and otherwise as a fraction."""
    sign, size = "−" if value < 0 else "", abs(value)
    places = size.denominator.bit_length()  # A terminating decimal is never longer.
    scaled = size * 10**places
    if scaled.denominator != 1:
        return Text(f"{sign}{size}", Level.QUOTIENT)
    whole, fraction = divmod(scaled.numerator, 10**places)
    digits = f"{whole}.{fraction:0{places}}".rstrip("0").rstrip(".")
    return Text(sign + digits, Level.PRODUCT if sign else Level.ATOM)


def _value(value: Term) -> str:
    if z3.is_algebraic_value(value):
        return "≈ " + str(value.as_decimal(APPROXIMATE_PLACES)).rstrip("?").replace("-", "−")
    return f"= {Infix([value]).show(value)}"


def _spell(name: str) -> str:
    """Spell mu_x as μ_x, and quote a name that could be read as a formula or a constant."""
    if not name.isidentifier() or name in ("true", "false", "if", "then", "else"):
        return f"“{name}”"
    return re.sub("[a-zA-Z]+", lambda word: GREEK.get(word[0], word[0]), name)
