"""Exports a query as SMT-LIB 2.6. Z3's own export names no logic, and keeps operators that only Z3 knows."""

import re
from collections.abc import Sequence

import z3

from upscale_audit.base.errors import InputError
from upscale_audit.claims.solver.terms import Names, Term, bound_variables, is_unknown, operator, whole_exponent

OPERATORS = {
    *("true", "false", "not", "and", "or", "xor", "=>", "=", "distinct", "ite"),
    *("+", "-", "*", "/", "div", "mod", "abs", "<", "<=", ">", ">=", "to_real", "to_int", "is_int"),
    *("concat", "extract", "repeat", "zero_extend", "sign_extend", "rotate_left", "rotate_right"),
    *("bvnot", "bvand", "bvor", "bvxor", "bvneg", "bvadd", "bvsub", "bvmul", "bvshl", "bvlshr", "bvashr"),
    *("bvudiv", "bvurem", "bvsdiv", "bvsrem", "bvsmod", "bvult", "bvule", "bvugt", "bvuge"),
    *("bvslt", "bvsle", "bvsgt", "bvsge", "select", "store", "fp", "to_fp", "to_fp_unsigned"),
}
THEORIES = {
    z3.Z3_BOOL_SORT: "",
    z3.Z3_REAL_SORT: "reals",
    z3.Z3_INT_SORT: "integers",
    z3.Z3_BV_SORT: "words",
    z3.Z3_FLOATING_POINT_SORT: "floats",
    z3.Z3_ROUNDING_MODE_SORT: "floats",
    z3.Z3_ARRAY_SORT: "arrays",
}
LOGICS = {
    (): "QF_UF",
    ("reals",): "QF_NRA",
    ("integers",): "QF_NIA",
    ("integers", "reals"): "QF_NIRA",
    ("words",): "QF_BV",
    ("floats",): "QF_FP",
    ("quantifiers", "reals"): "NRA",
    ("integers", "quantifiers"): "NIA",
}


def script(conditions: Sequence[Term], status: str) -> str:
    """Return the script, or raise InputError for a term that the standard cannot express."""
    names = Names(conditions, _spell)
    declarations: dict[str, str] = {}
    definitions = []
    texts: dict[int, str] = {}
    for term, children in names.parts:
        text = _write(term, [texts[child] for child in children], names)
        if is_unknown(term):
            name, arguments = names.of_unknown(term), " ".join(part.sort().sexpr() for part in term.children())
            declarations[name] = f"(declare-fun {name} ({arguments}) {term.sort().sexpr()})"
        if defined := names.defined.get(term.get_id()):
            definitions.append(f"(define-fun {defined} () {term.sort().sexpr()} {text})")
            text = defined
        texts[term.get_id()] = text
    lines = ["(set-info :smt-lib-version 2.6)", f"(set-logic {_logic(names)})", f"(set-info :status {status})"]
    lines += [*declarations.values(), *definitions]
    lines += [f"(assert {texts[condition.get_id()]})" for condition in conditions]
    return "\n".join([*lines, "(check-sat)", "(exit)", ""])


def _logic(names: Names) -> str:
    theories = set()
    for term, _ in names.parts:
        if term.sort().kind() not in THEORIES:
            raise InputError(f"values of {term.sort()} cannot be exported")
        theories.add(THEORIES[term.sort().kind()])
        if z3.is_quantifier(term):
            theories.add("quantifiers")
        elif is_unknown(term) and term.num_args():
            theories.add("functions")
        elif operator(term) == z3.Z3_OP_IS_INT:  # It takes a real, but belongs to the theory of integers.
            theories.add("integers")
    return LOGICS.get(tuple(sorted(theories - {""})), "ALL")


def _write(term: Term, parts: list[str], names: Names) -> str:
    if z3.is_quantifier(term):
        return _quantifier(term, parts)
    if is_unknown(term):
        return _call(names.of_unknown(term), parts)
    match operator(term), parts:
        case z3.Z3_OP_AND, []:
            return "true"
        case z3.Z3_OP_OR, []:
            return "false"
        case z3.Z3_OP_AND | z3.Z3_OP_OR | z3.Z3_OP_ADD | z3.Z3_OP_MUL, [only]:
            return only
        case z3.Z3_OP_DISTINCT, [_]:
            return "true"
        case z3.Z3_OP_ITE, _:
            return _call("ite", parts)
        case z3.Z3_OP_POWER, [base, _]:
            return _power(term, base)
        case _, [] if not z3.is_algebraic_value(term):
            return str(term.sexpr())
        case _, [inner] if term.decl().name() == "abs" and z3.is_real(term):  # The standard's takes integers only.
            return f"(let ((x {inner})) (ite (< x 0.0) (- x) x))"
    return _call(_operator_name(term), parts)


def _operator_name(term: Term) -> str:
    """Return the standard's name for the term's operator, with any indices."""
    name = term.decl().name()
    if name not in OPERATORS and (not name.startswith("fp.") or name == "fp.to_ieee_bv"):
        raise InputError(f"SMT-LIB has no operator {name}")
    if indices := term.decl().params():
        return _call("_", [name, *map(str, indices)])
    return str(name)


def _quantifier(term: Term, parts: list[str]) -> str:
    if term.is_lambda():
        raise InputError("SMT-LIB 2.6 has no lambda")
    body, *variables = parts
    sorts = [variable.sort().sexpr() for variable in bound_variables(term)]
    bound = " ".join(f"({variable} {sort})" for variable, sort in zip(variables, sorts, strict=True))
    return f"({'forall' if term.is_forall() else 'exists'} ({bound}) {body})"


def _power(term: Term, base: str) -> str:
    if not (exponent := whole_exponent(term)):
        raise InputError("SMT-LIB has powers only as products; for a root r of x, give the premises r ≥ 0 and r·r = x")
    product = _call("*", [base] * exponent) if exponent > 1 else base
    return _call("to_real", [product]) if term.sort() != term.arg(0).sort() else product


def _call(name: str, arguments: list[str]) -> str:
    return f"({name} {' '.join(arguments)})" if arguments else name


def _spell(name: str) -> str:
    """Spell a name in ASCII with a prefix, since each solver reserves its own words, such as `sec` and `bag`."""
    return "v_" + re.sub(r"[^A-Za-z0-9_]", lambda match: f"_u{ord(match[0]):x}", name)
