"""The public interface as data. `python -m tests.support.interface` pins what has been added to it."""

import inspect
import json

import typer

import heedmap
from heedmap import jobs
from heedmap.cli import app
from heedmap.core.explain.methods import METHODS
from heedmap.models import FAMILIES, model_class
from heedmap.pages.navigation import PAGES
from tests.support.samples import FIXTURES

PINNED = FIXTURES / "interface.json"


def _function(name, function):
    facts = [name]
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = f" at {place}" * (each.kind == each.POSITIONAL_OR_KEYWORD)
        facts += [f"{name}({each.name}{where})"]
        facts += [f"{name} requires {each.name}"] * (each.default is each.empty and "VAR" not in each.kind.name)
    return facts


def _python(prefix, module):
    for name in module.__all__:
        value = getattr(module, name)
        yield from _function(f"{prefix}.{name}", value) if inspect.isfunction(value) else [f"{prefix}.{name}"]
        if inspect.isclass(value) and not issubclass(value, Exception):
            for member in sorted({*dir(value), *getattr(value, "__dataclass_fields__", ())}):
                found, title = getattr(value, member, None), f"{prefix}.{name}.{member}"
                if not member.startswith("_"):
                    yield from _function(title, found) if inspect.isfunction(found) else [title]


def _command(name, command):
    yield name
    for place, each in enumerate(each for each in command.params if each.param_type_name == "argument"):
        yield f"{name} {each.name.upper()} at {place}"
    for each in command.params:
        yield from (f"{name} {flag}" for flag in (*each.opts, *each.secondary_opts) if flag.startswith("-"))
        yield from [f"{name} requires {each.name}"] * each.required
    for inner, each in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {inner}", each)


def interface():
    return {
        *_python("heedmap", heedmap),
        *_python("heedmap.jobs", jobs),
        *_command("heedmap", typer.main.get_command(app)),
        *(f"model {family} {name}" for family in FAMILIES for name in vars(model_class(family).settings_type())),
        *(f"method {name}" for name in METHODS),
        *(f"page /{name}" for name in PAGES),
    }


def pinned():
    return set(json.loads(PINNED.read_text()))


def breaks(before, now):
    """What is gone, and what an old call does not give but now must."""
    demands = {each for each in now - before if " requires " in each and each.partition(" requires ")[0] in before}
    return sorted({each for each in before - now if " requires " not in each} | demands)


if __name__ == "__main__":
    assert not (broken := breaks(pinned(), interface())), broken
    PINNED.write_text(json.dumps(sorted(interface()), indent=0) + "\n")
