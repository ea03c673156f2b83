"""Imports run one way only, and the heavy ones wait until they are needed."""

import ast
import subprocess
import sys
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


def test_the_core_does_not_import_the_commands_plumbing():
    users = {file for file, name in imports("houghkit") if name.startswith("houghkit._cli")}
    assert {file for file in users if not file.startswith("houghkit/_cli/")} == set()


def test_only_the_deep_op_and_the_networks_import_torch():
    users = {f for p in MAY_IMPORT for f, name in imports(p) if name.split(".")[0] == "torch"}
    assert users and all(file.startswith(("houghkit/deep/", "fiber/networks/")) for file in users)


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
