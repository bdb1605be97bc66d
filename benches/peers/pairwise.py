"""Pairwise KL matrices in f64. A row holds a distribution's parameters, a covariance in full."""

from serve import PEER, ROWS, WORKLOAD, serve

import numpy as np

if WORKLOAD.startswith("mvn"):
    FAMILY, DIMENSION = "mvn", int(WORKLOAD[3:])
    PARAMETERS = ROWS[:, :DIMENSION].copy(), ROWS[:, DIMENSION:].reshape(-1, DIMENSION, DIMENSION).copy()
elif WORKLOAD.startswith("categorical"):
    FAMILY, PARAMETERS = "categorical", (ROWS,)
else:
    FAMILY, PARAMETERS = WORKLOAD, tuple(ROWS.T.copy())


def by_hand():
    """One matrix product, with the terms of each row and each column folded into its factors."""
    from scipy.special import digamma, gammaln

    def categorical(p):
        ln_p = np.log(p)
        return p, -ln_p, (p * ln_p).sum(1), np.zeros(len(p))

    def normal(mean, sd):
        precision, ln_sd = sd**-2, np.log(sd)
        left, right = np.c_[mean, mean**2 + sd**2], np.c_[-mean * precision, precision / 2]
        return left, right, -ln_sd - 0.5, ln_sd + mean**2 * precision / 2

    def gamma(shape, rate):
        left, right = np.c_[digamma(shape) - np.log(rate), shape / rate], np.c_[-shape, rate]
        normalizer = gammaln(shape) - shape * np.log(rate)
        return left, right, -(left * right).sum(1) - normalizer, normalizer

    def mvn(mean, covariance):
        precision, half_ln_det = np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1] / 2
        shifted = np.einsum("nij,nj->ni", precision, mean)
        second = covariance + mean[:, :, None] * mean[:, None, :]
        left, right = np.c_[mean, second.reshape(len(mean), -1)], np.c_[-shifted, precision.reshape(len(mean), -1) / 2]
        return left, right, -half_ln_det - DIMENSION / 2, half_ln_det + (shifted * mean).sum(1) / 2

    factors = locals()[FAMILY]

    def solve(_):
        left, right, of_row, of_column = factors(*PARAMETERS)
        ones = np.ones(len(left))
        return np.c_[left, of_row, ones] @ np.c_[right, ones, of_column].T

    return f"NumPy {np.__version__}", solve


def pytorch():
    import torch
    from torch import distributions

    names = {"categorical": "Categorical", "mvn": "MultivariateNormal", "normal": "Normal", "gamma": "Gamma"}
    family, tensors = getattr(distributions, names[FAMILY]), [torch.from_numpy(array) for array in PARAMETERS]

    def solve(_):
        # Blocks of rows keep the broadcast temporaries in cache.
        q = family(*(tensor[None] for tensor in tensors), validate_args=False)
        blocks = zip(*(tensor.split(2 if FAMILY == "mvn" else 16) for tensor in tensors))
        ps = (family(*(part[:, None] for part in block), validate_args=False) for block in blocks)
        return torch.cat([distributions.kl_divergence(p, q) for p in ps])

    return f"PyTorch {torch.__version__}", solve


def jax():
    """The textbook formula for one pair, vectorised twice and compiled."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.special import digamma, gammaln

    jax.config.update("jax_enable_x64", True)

    def categorical(p, q):
        return jnp.sum(p[0] * (jnp.log(p[0]) - jnp.log(q[0])))

    def normal(p, q):
        return jnp.log(q[1]) - jnp.log(p[1]) + (p[1] ** 2 + (p[0] - q[0]) ** 2) / (2 * q[1] ** 2) - 0.5

    def gamma(p, q):
        (a, b), (c, d) = p, q
        return (a - c) * digamma(a) - gammaln(a) + gammaln(c) + c * (jnp.log(b) - jnp.log(d)) + a * (d - b) / b

    def mvn(p, q):
        precision, gap = jnp.linalg.inv(q[1]), p[0] - q[0]
        ln_ratio = jnp.linalg.slogdet(q[1])[1] - jnp.linalg.slogdet(p[1])[1]
        return (jnp.vdot(precision, p[1]) + gap @ precision @ gap + ln_ratio - DIMENSION) / 2

    matrix = jax.jit(jax.vmap(jax.vmap(locals()[FAMILY], (None, 0)), (0, None)))
    arrays = [jnp.asarray(array) for array in PARAMETERS]
    return f"JAX {jax.__version__}", lambda _: matrix(arrays, arrays).block_until_ready()


serve(*globals()[PEER]())
