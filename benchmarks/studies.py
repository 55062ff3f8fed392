"""Studies against the same training in JAX and in NumPy, in float64 on all cores."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from race import Race

from rosenblatt import study

jax.config.update("jax_enable_x64", True)
U = jnp.uint64
STEPS, POINTS, BATCH = 500, 2000, 8000


def hashed(key, counter):
    z = key + (counter + U(1)) * U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return z ^ (z >> U(31))


def signed(bits):
    return bits.astype(jnp.int64).astype(float) * 2.0**-63


def stream(first, length):
    """The product's own cheap generator: each run's key, and the odd numbers that all share."""
    keys = hashed(U(1), first + jnp.arange(BATCH, dtype=U)) | U(1)
    return keys, (hashed(U(2), jnp.arange(2 * length, dtype=U)) | U(1)).reshape(length, 2)


def learn(units, a, b, safe):
    """One step, on a list of (w_a, w_b, v) whose parts are vectors over the runs."""
    z = [wa * a + wb * b for wa, wb, _ in units]
    pairs = [(v, zk) for (_, _, v), zk in zip(units, z, strict=True)]
    e = sum(v * zk * zk for v, zk in pairs) - a * b
    if safe:
        e = e / (1 + sum(zk * zk * (4 * v * v * (a * a + b * b) + zk * zk) for v, zk in pairs))
    return [
        (wa - 2 * e * v * zk * a, wb - 2 * e * v * zk * b, v - e * zk * zk)
        for (wa, wb, v), zk in zip(units, z, strict=True)
    ]


def start(draw, n_units, safe):
    size = 0.3 if safe else 1
    return [
        (
            size * draw(3 * k),
            size * draw(3 * k + 1),
            (not safe) * draw(3 * k + 2) + safe * (-1) ** k,
        )
        for k in range(n_units)
    ]


def converged(units):
    aa, bb, ab = (sum(u[2] * u[i] * u[j] for u in units) for i, j in ((0, 0), (1, 1), (0, 1)))
    return ((abs(aa) < 0.01) & (abs(bb) < 0.01) & (abs(2 * ab - 1) < 0.01)).mean()


def jax_multiply(first, n_units, safe):
    keys, odd = stream(first, STEPS)

    def step(units, odd):
        return learn(units, signed(keys * odd[0]), signed(keys * odd[1]), safe), None

    units = start(lambda i: signed(hashed(keys, U(i))), n_units, safe)
    return converged(jax.lax.scan(step, units, odd)[0])


def numpy_multiply(first, n_units, safe):
    random = np.random.default_rng(first)
    units = start(lambda _: random.uniform(-1, 1, BATCH), n_units, safe)
    with np.errstate(all="ignore"):
        for _ in range(STEPS):
            units = learn(units, *random.uniform(-1, 1, (2, BATCH)), safe)
        return converged(units)


def jax_moons(first):
    """One pass in class order, then the errors on those points and on as many new ones."""
    keys, odd = stream(first, 2 * POINTS)
    labels = jnp.repeat(jnp.array([1.0, -1.0]), POINTS // 2)

    def visit(w, point):
        odd, label = point
        r, along = 5 + signed(keys * odd[0]), signed(keys * odd[1])
        x, y = r * along + 3.5 * (1 - label), label * r * jnp.sqrt(1 - along * along) + label - 1
        return x, y, (w[0] * x + w[1] * y + w[2] > 0) != (label > 0)

    def step(w, point):
        x, y, wrong = visit(w, point)
        change = 2 * point[1] * wrong
        return (w[0] + change * x, w[1] + change * y, w[2] + change), None

    zero = jnp.zeros(BATCH)
    w, _ = jax.lax.scan(step, (zero, zero, zero), (odd[:POINTS], labels))
    seen, new = (
        jax.lax.scan(lambda n, point: (n + visit(w, point)[2], None), zero, (part, labels))[0]
        for part in (odd[:POINTS], odd[POINTS:])
    )
    return (seen == 0).mean(), new.mean()


def pooled(batch, runs, *args):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        firsts = np.arange(0, runs, BATCH, dtype=np.uint64)
        return np.mean(list(pool.map(lambda at: jax.device_get(batch(at, *args)), firsts)), 0)


def compiled(batch, **options):
    """As JAX compiles it by default, and with the flag that lets it use all of AVX-512."""
    flags = {}, {"xla_cpu_prefer_vector_width": 512}
    programs = [jax.jit(partial(batch, **options), compiler_options=flag) for flag in flags]
    return [program.lower(np.uint64(0)).compile() for program in programs]


def race(name, runs, ours, batches, plain=None, floor=None):
    default, wide = (partial(pooled, batch, runs) for batch in batches)
    peers = {"JAX-512": wide, "JAX": default}
    if plain:
        peers["NumPy"] = partial(pooled, plain, runs)

    def successes(result):
        share = 1 - result.failures / runs if hasattr(result, "failures") else np.ravel(result)[0]
        return f"{share:.1%}"

    return Race(
        "A study", f"{name}, {runs:,} runs", partial(ours, runs), peers, floor, successes, seconds=3
    )


def races():
    for n_units, recipe in [(2, "classic"), (2, "safe"), (8, "safe"), (32, "safe")]:
        runs, options = BATCH * 2 * max(1, 128 // n_units**2), {"n_units": n_units}
        ours = partial(study.multiplication, steps=STEPS, recipe=recipe, **options)
        options["safe"] = recipe == "safe"
        rivals = compiled(jax_multiply, **options), partial(numpy_multiply, **options)
        yield race(
            f"{n_units} units, {recipe}", runs, ours, *rivals, None if options["safe"] else 6
        )
    yield race("Moons", 8 * BATCH, partial(study.moons, steps=POINTS), compiled(jax_moons))
