"""How code is compiled and shared among the cores. All use of Numba's internals is here."""
