"""What a compiled game may not contain, told from its syntax before Numba sees it."""

import ast

from pipeline.simulation.compiler import NO_COMPILE_VARIABLE

_UNSUPPORTED: dict[type[ast.AST], str] = {
    ast.Try: "It has no try. Test with if beforehand, as in `if len(shoe) > 0`",
    ast.With: "It has no with. Read files at the top of the plug-in, into constants",
    **dict.fromkeys((ast.Import, ast.ImportFrom), "Move the import to the top of the file"),
    ast.ClassDef: "It has no classes. Keep the values in variables, tuples or arrays",
    **dict.fromkeys((ast.Yield, ast.YieldFrom), "It has no generators. Return a list"),
    ast.SetComp: "It has no set comprehensions. Write set([...])",
    **dict.fromkeys(
        (ast.MatchSequence, ast.MatchMapping, ast.MatchClass),
        "A case can only give values. Write if and elif",
    ),
    ast.Delete: "It has no del. Write .pop(index)",
}


def advice_against(node: ast.AST) -> str | None:
    """What to write instead, if a compiled game may not contain this."""
    match node:
        case ast.Call(func=ast.Name("breakpoint")):
            return f"To debug it, set {NO_COMPILE_VARIABLE}=1 and give --workers 1"
        case ast.Call(func=ast.Name("super")):
            return "It has no super(). Give the other method a name of its own"
        case ast.Call(ast.Attribute(attr="shuffled"), arguments, keywords) if len(
            arguments
        ) > 1 or any(each.arg == "steps" for each in keywords):
            return "A compiled game has only the experiment's shuffle. Leave out the steps"
        case ast.FunctionDef(decorator_list=[_, *_]):
            return "A function within another can have no decorator"
    return _UNSUPPORTED.get(type(node))
