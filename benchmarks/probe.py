"""The baseline for the packed kernel: a plain bit-packed Metropolis chain, in numba.

Each chequerboard colour is a string of bits, updated 512 sites at a time. A neighbour is that
string read at a bit offset, under a mask. It takes even L and no field. Keep it as it is: the
kernel's speed targets are ratios to this one.
"""

import functools
import operator

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES, FIXED, DIGITS = 8, 12, 64
I64 = ir.IntType(64)
VEC = ir.VectorType(I64, LANES)


class Vec(types.Type):
    def __init__(self):
        super().__init__("Vec")


vec = Vec()


@register_model(Vec)
class VecModel(models.PrimitiveModel):
    def __init__(self, dmm, t):
        super().__init__(dmm, t, VEC)


def _ptr(c, b, t, a, i):
    return b.bitcast(b.gep(c.make_array(t)(c, b, a).data, [i]), VEC.as_pointer())


def _llvm(b, name, result, *args):
    kind = ir.FunctionType(result, [VEC] * len(args))
    return b.call(cgutils.get_or_insert_function(b.module, kind, f"llvm.{name}.v{LANES}i64"), args)


@intrinsic
def load(_, a, i):
    return vec(a, types.int64), lambda c, b, s, x: b.load(_ptr(c, b, s.args[0], *x), align=8)


@intrinsic
def store(_, a, i, v):
    def gen(c, b, s, x):
        b.store(x[2], _ptr(c, b, s.args[0], x[0], x[1]), align=8)

    return types.void(a, types.int64, vec), gen


@intrinsic
def splat(_, v):
    def gen(c, b, s, x):
        one = b.insert_element(VEC(ir.Undefined), x[0], I64(0))
        return b.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))

    return vec(types.uint64), gen


@intrinsic
def funnel(_, high, low, n):
    return vec(vec, vec, vec), lambda c, b, s, x: _llvm(b, "fshr", VEC, *x)


@intrinsic
def popcount(_, v):
    return vec(vec), lambda c, b, s, x: _llvm(b, "ctpop", VEC, *x)


@intrinsic
def total(_, v):
    return types.int64(vec), lambda c, b, s, x: _llvm(b, "vector.reduce.add", I64, *x)


@intrinsic
def all_set(_, v):
    return types.boolean(vec), lambda c, b, s, x: b.icmp_signed(
        "==", _llvm(b, "vector.reduce.and", I64, *x), I64(-1)
    )


def _binary(op, name):
    @intrinsic
    def apply(_, p, q):
        return vec(vec, vec), lambda c, b, s, x: getattr(b, name)(*x)

    @overload(op)
    def _(p, q):
        return (lambda p, q: apply(p, q)) if p == vec and q == vec else None


for _op, _name in [
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.xor, "xor"),
    (operator.add, "add"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
]:
    _binary(_op, _name)


@njit(forceinline=True)
def pick(mask, a, b):
    return b ^ (mask & (a ^ b))


@njit(forceinline=True)
def sfc64(s):
    a, b, c, n = s
    r = a + b + n
    return r, (b ^ (b >> splat(11)), c + (c << splat(3)), funnel(c, c, splat(40)) + r, n + splat(1))


@functools.cache
def kernel(d):
    terms = 4 * d + 2  # two reads per direction (inside, wrapped), three along the packed axis

    @njit(forceinline=True)
    def neighbour(spins, offset, mask, colour, w, v, k):
        first = 2 * k + max(0, k - (2 * d - 2))
        out = splat(0)
        for t in range(first, first + 2 + (k >= 2 * d - 2)):
            o = offset[np.uint64(colour * terms + t)]
            at = w + (o >> 6)
            out = out | (
                funnel(load(spins, at + 1), load(spins, at), splat(o))
                & load(mask, (v * terms + t) * LANES)
            )
        return out

    @njit(forceinline=True)
    def digit(digits, j, ge1, ge2, ge3):
        t = pick(ge1, splat(digits[4 * j + 1]), splat(digits[4 * j]))
        if d > 1:
            t = pick(ge2, splat(digits[4 * j + 2]), t)
        if d > 2:
            t = pick(ge3, splat(digits[4 * j + 3]), t)
        return t

    @njit(nogil=True, error_model="numpy")
    def run(spins, base, kind, live, offset, mask, digits, rng, every, broken, up):
        p = load(rng, 0), load(rng, 8), load(rng, 16), load(rng, 24)
        q = load(rng, 32), load(rng, 40), load(rng, 48), load(rng, 56)
        for n in range(broken.size):
            for _ in range(every):
                for colour in range(2):
                    for i in range(kind.shape[1]):
                        w, v = base[colour] + i * LANES, kind[colour, i]
                        s = load(spins, w)
                        ge1 = ge2 = ge3 = splat(0)  # sites with at least 1, 2, 3 broken bonds
                        for k in range(2 * d):
                            x = s ^ neighbour(spins, offset, mask, colour, w, v, k)
                            ge3, ge2, ge1 = ge3 | (ge2 & x), ge2 | (ge1 & x), ge1 | x
                        # A site's first set random bit picks one digit of its flip probability.
                        flip = decided = splat(0)
                        for j in range(FIXED - 1, 0, -2):
                            r, p = sfc64(p)
                            u, q = sfc64(q)
                            flip = pick(r, digit(digits, j, ge1, ge2, ge3), flip)
                            flip = pick(u, digit(digits, j - 1, ge1, ge2, ge3), flip)
                            decided = decided | r | u
                        j = FIXED
                        while not all_set(decided) and j < DIGITS:
                            r, p = sfc64(p)
                            flip = pick(decided, flip, r & digit(digits, j, ge1, ge2, ge3))
                            decided, j = decided | r, j + 1
                        store(spins, w, s ^ (flip & load(live, v * LANES)))
            e = m = splat(0)
            for i in range(kind.shape[1]):
                w, v = base[0] + i * LANES, kind[0, i]
                s = load(spins, w)
                m = m + popcount(s) + popcount(load(spins, base[1] + i * LANES))
                for k in range(2 * d):
                    e = e + popcount(s ^ neighbour(spins, offset, mask, 0, w, v, k))
            broken[n], up[n] = total(e), total(m)
        for k in range(4):
            store(rng, 8 * k, p[k])
            store(rng, 32 + 8 * k, q[k])

    return run


def aligned(a):
    buffer = np.empty(a.size + LANES, np.uint64)
    out = buffer[-buffer.ctypes.data % 64 // 8 :][: a.size]
    out[:] = a.ravel()
    return out


def layout(d, L):
    """Where each colour starts, and the bit offsets and masks that read its neighbours."""
    sites = np.arange(L**d).reshape((L,) * d)
    colour = (np.indices(sites.shape).sum(0) % 2).ravel()
    bits = -(-(L**d) // 1024) * 512
    base = np.array([bits + 512, 2 * bits + 512])
    position = base[colour] + sites.ravel() // 2

    def pack(flags):
        return (
            np.packbits(np.pad(flags, (0, bits - flags.size)), bitorder="little")
            .view(np.uint64)
            .reshape(-1, LANES)
        )

    offsets, masks = [], []
    for c in (0, 1):
        planes = [pack(np.ones(L**d // 2, bool))]
        for axis in range(d):
            for step in (1, -1):
                delta = (position[np.roll(sites, step, axis).ravel()] - position)[colour == c]
                found = np.resize(np.unique(delta), 3 if axis == d - 1 else 2)
                offsets += list(found)
                planes += [pack(delta == o) for o in found]
        masks.append(np.stack(planes, 1))
    masks = np.concatenate(masks)
    seen = {}
    kind = np.array([seen.setdefault(m.tobytes(), (len(seen), m))[0] for m in masks]).reshape(2, -1)
    masks = np.array([m for _, m in seen.values()])
    return base // 64, kind, aligned(masks[:, 0]), np.array(offsets), aligned(masks[:, 1:])


class Chain:
    def __init__(self, d, L, beta, seed=0, hot=False):
        self.d, self.sites, self.layout = d, L**d, layout(d, L)
        base, kind, live = self.layout[:3]
        propose = min(255 / 256, 1 / (1 + np.exp(-6 * d * beta)))  # below 1 keeps the chain ergodic
        odds = [int(propose * np.exp(-4 * beta * max(d - c, 0)) * 2.0**64) for c in range(4)]
        self.digits = np.array(
            [(p >> (63 - j) & 1) * (2**64 - 1) for j in range(DIGITS) for p in odds], np.uint64
        )
        key = [seed, int(hot), L, int(np.float64(beta).view(np.uint64))]
        first, *streams = (
            np.random.SFC64(s) for s in np.random.SeedSequence(key).spawn(1 + 2 * LANES)
        )
        self.rng = aligned(
            np.array([s.state["state"]["state"] for s in streams])
            .reshape(2, LANES, 4)
            .swapaxes(1, 2)
        )
        words = live.reshape(-1, LANES)[kind].ravel()
        self.spins = aligned(np.zeros(2 * base[0] + words.size, np.uint64))
        self.spins[base[0] :][: words.size] = words & first.random_raw(words.size) if hot else words

    def run(self, samples, every=1):
        """Total energy and magnetisation after every `every` sweeps."""
        broken, up = np.empty((2, samples), np.int32)
        kernel(self.d)(self.spins, *self.layout, self.digits, self.rng, every, broken, up)
        return 2 * broken - self.d * self.sites, 2 * up - self.sites
