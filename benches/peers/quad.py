"""Numeric KL by SciPy's quad, centred and scaled on p. The rows are those of integrands.hpp."""

import warnings
from math import exp, inf, lgamma, log, log1p, pi, sqrt

from serve import ROWS, WORKLOAD, serve

import scipy
from scipy.integrate import quad


def mixtures(row):
    parts = [row[k : k + 3] for k in range(0, 30, 3)]
    centre = sum(w * m for w, m, _ in parts[:5])
    scale = sqrt(sum(w * ((m - centre) ** 2 + s * s) for w, m, s in parts[:5]))
    terms = [(w / (s * sqrt(2 * pi)), m, -0.5 / (s * s)) for w, m, s in parts]

    def integrand(z):
        x = centre + scale * z
        p = sum([h * exp(r * (x - m) ** 2) for h, m, r in terms[:5]])
        q = sum([h * exp(r * (x - m) ** 2) for h, m, r in terms[5:]])
        return scale * p * (log(p) - log(q)) if p > 0 and q > 0 else 0.0

    return integrand


def student(row):
    location, scale, df, location_q, scale_q, df_q = row
    height, height_q = (lgamma((n + 1) / 2) - lgamma(n / 2) - log(n * pi) / 2 for n in (df, df_q))
    height_q += log(scale / scale_q)

    def integrand(z):
        ln_p = height - (df + 1) / 2 * log1p(z * z / df)
        y = (location - location_q + scale * z) / scale_q
        return exp(ln_p) * (ln_p - height_q + (df_q + 1) / 2 * log1p(y * y / df_q))

    return integrand


def positive(row):
    shape, rate, weibull, a, b = row
    centre, scale, height = log(shape / rate), 1 / sqrt(shape), shape * log(rate) - lgamma(shape)
    height_q, b = (log(a), log(b)) if weibull else (-log(b * sqrt(2 * pi)), b)

    def integrand(z):
        u = centre + scale * z
        ln_p = height + shape * u - rate * exp(u) if u < 600 else -inf
        if ln_p < -300:
            return 0.0
        t = a * (u - b) if weibull else (u - a) / b
        return scale * exp(ln_p) * (ln_p - height_q - (t - exp(t) if weibull else -t * t / 2))

    return integrand


warnings.simplefilter("ignore")
make, rows = globals()[WORKLOAD], ROWS.tolist()
serve(
    f"SciPy {scipy.__version__}",
    lambda tolerance: [quad(make(row), -inf, inf, epsabs=0, epsrel=tolerance, limit=200)[0] for row in rows],
)
