"""Writes the forward transform of a few points as straight-line C, for a work-item's registers."""

from __future__ import annotations

from functools import cache
from math import gcd

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.kernels.fft.transform import roots


def literal(value: float, part: DType) -> str:
    """Return the C for a number."""
    return float(part.type(value)).hex() + "f" * (part.itemsize == 4)


@cache
def codelet(radix: int, part: DType) -> str:
    """Return the function `transform<radix>`, which works in place on an array of pairs."""
    writer = _Writer(part)
    results = writer.transform([writer.named(f"v[{j}]") for j in range(radix)])
    lines = writer.lines + [f"v[{k}] = {name};" for k, name in enumerate(results)]
    return f"INLINE void transform{radix}(PAIR *v) {{\n" + "\n".join(lines) + "\n}\n"


class _Writer:
    """Collects statements. A value is the name of a variable."""

    def __init__(self, part: DType) -> None:
        self.part = part
        self.lines: list[str] = []

    def named(self, expression: str) -> str:
        self.lines.append(f"const PAIR t{len(self.lines)} = {expression};")
        return f"t{len(self.lines) - 1}"

    def transform(self, xs: list[str]) -> list[str]:
        n = len(xs)
        if n == 1:
            return xs
        if n == 2:
            return [self.named(f"{xs[0]} + {xs[1]}"), self.named(f"{xs[0]} - {xs[1]}")]
        splits = [a for a in range(2, n) if n % a == 0]
        if coprime := [a for a in splits if gcd(a, n // a) == 1]:
            return self._prime_factor(xs, coprime[0])
        if splits:
            return self._cooley_tukey(xs, 4 if 4 in splits else splits[0])
        return self._odd_prime(xs)

    def _cooley_tukey(self, xs: list[str], a: int) -> list[str]:
        n, results = len(xs), xs.copy()
        parts = [self.transform(xs[j::a]) for j in range(a)]
        for k in range(n // a):
            turned = [self._turned(part[k], j * k, n) for j, part in enumerate(parts)]
            results[k :: n // a] = self.transform(turned)
        return results

    def _prime_factor(self, xs: list[str], a: int) -> list[str]:
        """Good and Thomas's method: factors with no common divisor need no twiddles."""
        n, b = len(xs), len(xs) // a
        rows = [self.transform([xs[(b * i + a * j) % n] for j in range(b)]) for i in range(a)]
        columns = [self.transform([row[k] for row in rows]) for k in range(b)]
        return [columns[k % b][k % a] for k in range(n)]

    def _odd_prime(self, xs: list[str]) -> list[str]:
        """Terms j and n - j have conjugate roots, which halves the multiplications."""
        n, results = len(xs), xs.copy()
        low = range(1, n // 2 + 1)
        sums = [self.named(f"{xs[j]} + {xs[n - j]}") for j in low]
        gaps = [self._turned(self.named(f"{xs[j]} - {xs[n - j]}"), 1, 4) for j in low]
        results[0] = self.named(" + ".join([xs[0], *sums]))
        for k in low:
            even, odd = xs[0], ""
            for j, total, gap in zip(low, sums, gaps, strict=True):
                cosine, sine = self._root(j * k, n)
                even = f"fma({total}, (PAIR)({cosine}), {even})"
                odd = f"fma({gap}, (PAIR)({sine}), {odd})" if odd else f"{gap} * {sine}"
            even, odd = self.named(even), self.named(odd)
            results[k], results[n - k] = (
                self.named(f"{even} + {odd}"),
                self.named(f"{even} - {odd}"),
            )
        return results

    def _turned(self, x: str, k: int, n: int) -> str:
        """Return `x * exp(-2j * pi * k / n)`."""
        if 4 * k % n:
            return self.named("times({}, (PAIR)({}, {}))".format(x, *self._root(-k, n)))
        for _ in range(4 * k // n):
            x = self.named(f"(PAIR)({x}.y, -{x}.x)")
        return x

    def _root(self, k: int, n: int) -> tuple[str, str]:
        root = roots(k % n, n)
        return literal(root.real, self.part), literal(root.imag, self.part)
