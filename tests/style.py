"""The rules of plain code that Ruff does not have. `python tests/style.py PATH...` lists where they are broken."""

import ast
import re
import sys
from pathlib import Path

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
NAME_OF_A_NUMBER = re.compile(r"(?i)(?:count|width|depth|times|number|size|length|indent|sessions)$")


def unnamed_variable(node):
    """Name a variable for what it holds."""
    if isinstance(node, ast.arg):
        return node.arg == "each"
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == "each"


def several_assignments(node):
    """Write one assignment to a line."""
    if not isinstance(node, ast.Assign):
        return False
    is_side_by_side = isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, (ast.Tuple, ast.GeneratorExp))
    return is_side_by_side or len(node.targets) > 1


def assignment_in_an_expression(node):
    """Assign on a line of its own."""
    return isinstance(node, ast.NamedExpr)


def multiplication_as_a_condition(node):
    """Use an `if`, not a text or a list times a truth value."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Mult):
        return False
    if isinstance(node.right, (ast.Compare, ast.BoolOp)) or ast.unparse(node.right).startswith(("bool(", "not ")):
        return True
    is_text = isinstance(node.left, ast.Constant) and isinstance(node.left.value, (str, bytes))
    if not is_text and not isinstance(node.left, (ast.JoinedStr, ast.List, ast.Tuple)):
        return False
    factor = ast.unparse(node.right)
    is_number = isinstance(node.right, (ast.Constant, ast.BinOp)) or factor.startswith(("len(", "max(", "min("))
    return not (is_number or factor.isupper() or NAME_OF_A_NUMBER.search(factor))


def loop_as_a_condition(node):
    """Use an `if` inside or around the loop, not in what it runs over."""
    if not isinstance(node, (ast.For, ast.comprehension)):
        return False
    if isinstance(node.iter, (ast.IfExp, *COMPREHENSIONS)):
        return True
    return isinstance(node, ast.For) and isinstance(node.body[-1], (ast.Raise, ast.Return)) and len(node.body) == 1


def crowded_comprehension(node):
    """Write a loop: this comprehension has more than one `for`."""
    if not isinstance(node, COMPREHENSIONS):
        return False
    return sum(isinstance(inner, ast.comprehension) for inner in ast.walk(node)) > 1


def nested_conditional(node):
    """Write `if` statements: this expression has more than one."""
    if not isinstance(node, ast.IfExp):
        return False
    return sum(isinstance(inner, ast.IfExp) for inner in ast.walk(node)) > 1


RULES = (
    unnamed_variable,
    several_assignments,
    assignment_in_an_expression,
    multiplication_as_a_condition,
    loop_as_a_condition,
    crowded_comprehension,
    nested_conditional,
)


def faults(source):
    """Return the line and the advice for each place where a rule is broken."""
    found = []
    for node in ast.walk(ast.parse(source)):
        for rule in RULES:
            if rule(node):
                line = node.iter.lineno if isinstance(node, ast.comprehension) else node.lineno
                found.append((line, rule.__doc__))
    return sorted(found)


def main():
    found = []
    for top in map(Path, sys.argv[1:]):
        paths = [top] if top.is_file() else sorted(top.rglob("*.py"))
        for path in paths:
            for line, advice in faults(path.read_text("utf-8")):
                found.append(f"{path}:{line}: {advice}")
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
