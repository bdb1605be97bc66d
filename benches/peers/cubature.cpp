// A posterior's mass, means and variances by libcubature. The rows and the densities are those of
// benches/src/posteriors.rs. The integrand is centred on the mode, whitened by the Hessian there,
// and has its tails drawn in by sinh, on a box just wide enough for the tolerance.
#include <cubature.h>

#include <cmath>

#include "serve.hpp"

// Returns z = 2 sinh t, and multiplies the volume by dz/dt.
static double stretch(double t, double &volume) {
    const double grown = std::exp(t);
    volume *= grown + 1 / grown;
    return grown - 1 / grown;
}

static void put(double density, const double *offsets, int entries, double *values) {
    values[0] = density;
    for (int k = 0; k < entries; k++) {
        // The added 1 keeps a first moment from being near zero, where a relative tolerance is out of reach.
        values[1 + k] = density * (1 + offsets[k]);
        values[1 + entries + k] = density * offsets[k] * offsets[k];
    }
}

struct HalfPlane {
    static constexpr int dimension = 2, entries = 2;
    double weight, centre[2], width[2], reach[2];

    explicit HalfPlane(const double *row) : weight(row[0]), centre{row[1], std::sqrt(row[2])} {
        width[0] = centre[1] / std::sqrt(weight), width[1] = centre[1] / std::sqrt(2 * weight);
        reach[0] = 7 + 500 / weight, reach[1] = 7 + 70 / weight;
    }

    void operator()(const double *t, double *values) const {
        double volume = width[0] * width[1];
        const double z = stretch(t[0], volume), u = stretch(t[1], volume) * width[1] / centre[1], growth = std::exp(u);
        const double offsets[2] = {z, (growth - 1) * centre[1] / width[1]};
        put(volume * std::exp(-(weight + 1) * u - 0.5 * ((weight + z * z) / (growth * growth) - weight)), offsets, 2, values);
    }
};

struct Simplex {
    static constexpr int dimension = 3, entries = 4;
    double weight, centre[4], width[4], reach[3], root[3][3] = {}, determinant = 1, ln_product = 0;

    explicit Simplex(const double *row) : weight(row[0]), centre{row[1], row[2], row[3], row[4]} {
        for (int k = 0; k < 4; k++) width[k] = std::sqrt(centre[k] / (weight + 4)), ln_product += std::log(centre[k]);
        // The Cholesky factor of the logits' covariance.
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j <= i; j++) {
                double rest = (i == j) / (weight * centre[i] + 1) + 1 / (weight * centre[3] + 1);
                for (int k = 0; k < j; k++) rest -= root[i][k] * root[j][k];
                root[i][j] = i == j ? std::sqrt(rest) : rest / root[j][j];
            }
            determinant *= root[i][i], reach[i] = 7.5 + 250 / weight;
        }
    }

    void operator()(const double *t, double *values) const {
        double volume = determinant, z[3], shift[4] = {}, share[4], total = centre[3];
        for (int i = 0; i < 3; i++) {
            z[i] = stretch(t[i], volume);
            for (int j = 0; j <= i; j++) shift[i] += root[i][j] * z[j];
            total += share[i] = centre[i] * std::exp(shift[i]);
        }
        share[3] = centre[3];
        const double ln_total = std::log(total);
        double exponent = ln_product, offsets[4];
        for (int k = 0; k < 4; k++) {
            share[k] /= total, offsets[k] = (share[k] - centre[k]) / width[k];
            exponent += (1 - weight * share[k]) * (shift[k] - ln_total);
        }
        put(volume * std::exp(exponent), offsets, 4, values);
    }
};

template <class Problem> int serve_moments(const Request &request) {
    static constexpr int dimension = Problem::dimension, entries = Problem::entries, count = 1 + 2 * entries;
    const auto integrate = request.peer == "pcubature" ? pcubature_v : hcubature_v;
    return serve(request, "libcubature", count, [&](const double *row, double tolerance, double *answer) {
        Problem problem(row);
        const auto batch = [](unsigned, size_t points, const double *t, void *problem, unsigned, double *values) {
            for (size_t i = 0; i < points; i++) (*static_cast<Problem *>(problem))(t + i * dimension, values + i * count);
            return 0;
        };
        double low[dimension], high[dimension], errors[count];
        for (int i = 0; i < dimension; i++) low[i] = -(high[i] = std::asinh(problem.reach[i] / 2));
        integrate(count, batch, &problem, dimension, low, high, 20'000'000, 0, tolerance, ERROR_INDIVIDUAL, answer, errors);
        for (int k = 0; k < entries; k++) {
            const double offset = answer[1 + k] / answer[0] - 1, width = problem.width[k];
            answer[1 + k] = problem.centre[k] + width * offset;
            answer[1 + entries + k] = width * width * (answer[1 + entries + k] / answer[0] - offset * offset);
        }
    });
}

int main(int, char **argv) {
    const Request request(argv);
    return request.workload == "normal_rows" ? serve_moments<HalfPlane>(request) : serve_moments<Simplex>(request);
}
