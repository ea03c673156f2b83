"""Imports run one way only, and the heavy ones wait until they are needed."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "houghkit": {"houghkit"},
    "baselines": {"houghkit", "baselines"},
    "fiber": {"houghkit", "baselines", "fiber"},
    "potato": {"houghkit", "potato"},
}


def imports(package):
    """Yield (file, imported name) for every import statement of a package, at any depth."""
    for path in (ROOT / package).rglob("*.py*"):
        if path.suffix not in (".py", ".pyi"):
            continue
        file = path.relative_to(ROOT)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file.as_posix(), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name(
                    "." * node.level + (node.module or ""), ".".join(file.parts[:-1])
                )
                yield from ((file.as_posix(), f"{base}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_packages_import_one_way(package):
    forbidden = set(MAY_IMPORT) - MAY_IMPORT[package]
    assert [pair for pair in imports(package) if pair[1].split(".")[0] in forbidden] == []


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_another_packages_private_names_are_reached_through_support_alone(package):
    for file, name in imports(package):
        other, *inside = name.split(".")
        if name.startswith("houghkit._cli"):
            assert file.startswith(("houghkit/_cli/", f"{package}/_commands/")), (file, name)
        elif other in MAY_IMPORT and other != package:
            inside = inside[name.startswith("houghkit._support.") :]
            assert [part for part in inside if re.match("_[a-z]", part)] == [], (file, name)


def module_name(file):
    return file.rsplit(".", 1)[0].removesuffix("/__init__").replace("/", ".")


def test_no_modules_import_each_other():
    pairs = [pair for p in MAY_IMPORT for pair in imports(p) if pair[0].endswith(".py")]
    graph = {module_name(file): set() for file, _ in pairs}
    for file, name in pairs:
        graph[module_name(file)].add(name if name in graph else name.rpartition(".")[0])
    TopologicalSorter(graph).prepare()  # raises, and names the cycle
    assert "houghkit.deep._cpu_kernels" in graph["houghkit.deep._tables"]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_kernels_constants_and_helpers_live_in_its_file(package):
    for path in (ROOT / package).rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        foreign = {
            alias.asname or alias.name
            for node in tree.body
            if isinstance(node, ast.ImportFrom)
            and (node.level or node.module.split(".")[0] in MAY_IMPORT)
            for alias in node.names
        }
        for node in tree.body:
            if isinstance(node, ast.Assign) and names_in(node.value) & foreign:
                foreign |= names_in(*node.targets)
        for node in tree.body:
            if names_in(*getattr(node, "decorator_list", [])) & {"kernel", "helper", "cuda"}:
                assert names_in(*node.body) & foreign == set(), (path, node.name)


def names_in(*nodes):
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def test_only_the_deep_op_the_networks_and_fitting_import_torch():
    users = {f for p in MAY_IMPORT for f, name in imports(p) if name.split(".")[0] == "torch"}
    allowed = ("houghkit/deep/", "houghkit/_support/muon.py", "fiber/networks/", "potato/_fitting/")
    assert users and all(file.startswith(allowed) for file in users)


@pytest.mark.parametrize("program", ["fiber", "potato"])
def test_help_loads_nothing_heavy_and_shows_an_example_of_each_command(program):
    code = f"""
import sys
from {program}._commands import main
sys.argv = ["{program}", "--help"]
try:
    main()
except SystemExit:
    print(sorted({{"numba", "cv2", "scipy", "matplotlib", "torch"}} & set(sys.modules)))
"""
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert shown.endswith("[]\n")
    commands = [line.split()[0] for line in shown.split("Commands:\n")[1].splitlines()[:-1]]
    assert len(commands) >= 3
    for command in commands:
        script = Path(sys.executable).with_name(program)
        text = subprocess.run([script, command, "--help"], capture_output=True, text=True).stdout
        assert f"{program} {command} " in text.split("Example")[1]
