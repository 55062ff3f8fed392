"""The disk cache, as separate processes see it."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

STEP = """
from rosenblatt.compiled.decorators import inlined
from rosenblatt.more_toys.toy_constant import MORE

@inlined
def step(x):
    return x + MORE
"""
KERNEL = """
from rosenblatt.compiled.decorators import compiled
from rosenblatt.toys import (
    toy_step,
)

def scaled(factor):
    @compiled
    def kernel(x):
        return factor * toy_step.step(x)
    return kernel
"""
PROGRAM = """
import logging, sys, types
import rosenblatt.linear
rosenblatt.linear.__path__.append(".")
for name in "rosenblatt.toys", "rosenblatt.more_toys":
    sys.modules[name] = package = types.ModuleType(name)
    package.__path__, package.__file__ = ["."], "empty.py"
from rosenblatt.linear.toy_kernel import scaled

logging.basicConfig()
logging.getLogger("rosenblatt.compile").setLevel("INFO")
{before}
print(*[scaled(int(factor))(1) for factor in sys.argv[1:]])
"""


def run(folder, *factors, before="", **environment):
    """Return the results of the kernels that multiply by `factors`, and how many compiled."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", PROGRAM.format(before=before), *map(str, factors)],
        cwd=folder,
        env={**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache"), **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [int(word) for word in done.stdout.split()], done.stderr.count("Compiling")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    (folder / "empty.py").write_text("")
    (folder / "toy_constant.py").write_text("MORE = 1")
    (folder / "toy_step.py").write_text(STEP)
    (folder / "toy_kernel.py").write_text(KERNEL)
    assert run(folder, 2, 3) == ([4, 6], 2)
    return folder


@pytest.fixture
def warm(first_run, tmp_path):
    return Path(shutil.copytree(first_run, tmp_path / "warm"))


def test_a_second_process_loads_each_product_of_a_factory_from_disk(warm):
    assert run(warm, 3, 5, 2) == ([6, 10, 4], 1)


def test_an_edit_two_imports_away_is_noticed_in_any_package(warm):
    (warm / "toy_constant.py").write_text("MORE = 9")
    assert run(warm, 2) == ([20], 1)


def test_another_processor_gets_files_of_its_own(warm):
    assert run(warm, 2, NUMBA_CPU_NAME="generic") == ([4], 1)
    assert len(list(warm.rglob("*.nbi"))) == 3


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(warm, suffix):
    emptied, halved = warm.rglob(f"*.{suffix}")
    emptied.write_bytes(b"")
    halved.write_bytes(halved.read_bytes()[: halved.stat().st_size // 2])
    assert run(warm, 2, 3) == ([4, 6], 2)
    assert run(warm, 2, 3) == ([4, 6], 0)


def test_a_full_disk_does_not_stop_the_program(warm):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    files = set(warm.rglob("*"))
    assert run(warm, 5, before=no_room) == ([10], 1)
    assert set(warm.rglob("*")) == files


def test_having_no_folder_to_write_does_not_stop_the_program(warm):
    # Permissions would not hold root back.
    read_only = """
import os
def refuse(*arguments, **options):
    raise PermissionError(13, "Permission denied")
os.makedirs = refuse
"""
    assert run(warm, 5, before=read_only) == ([10], 1)
    assert len(list(warm.rglob("*.nbi"))) == 2


def test_processes_that_compile_at_once_leave_a_sound_cache(warm):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda factors: run(warm, *factors)[0], [(5, 7), (7, 5)])
    assert first == second[::-1] == [10, 14]
    assert run(warm, 5, 7) == ([10, 14], 0)
