"""Count the branches in a dot product and an update, as compiled for Apple silicon.

It runs on any machine. Only the last step, from LLVM's code to instructions, is for the M1.
"""

import os
import re

os.environ["NUMBA_CPU_NAME"] = "generic"  # A processor with no masked loads.

import numpy as np
from llvmlite import binding
from numba import njit, typeof

from rosenblatt.compiled.linear import add, dots

bare = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@bare
def dot(X, i, W, s):
    dots(X, i, W, s)


@bare
def update(X, i, W, s):
    add(X, i, W, 0, s[0])


def arm_code(function):
    function.compile(tuple(map(typeof, (np.ones((2, 9)), 0, np.ones((1, 9)), np.ones(1)))))
    module = binding.parse_assembly(function.inspect_llvm(function.signatures[0]))
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple("arm64-apple-macosx").create_target_machine("apple-m1")
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return machine.emit_assembly(module)


if __name__ == "__main__":
    for function in dot, update:
        code = arm_code(function)
        branches = len(re.findall(r"^\s+(?:b\.\w+|cbn?z|tbn?z)\s", code, re.MULTILINE))
        vectors = len(re.findall(r"^\s+f(?:mla|mul|add)\.2d\s", code, re.MULTILINE))
        print(f"{function.__name__}: {branches} branches, {vectors} vector operations")
