// A posterior's mass, means and variances by libcubature. The rows and the densities are those of
// benches/src/posteriors.rs. Each box is placed by the mode and the Hessian there, and is just wide
// enough for the tolerance. On the half-plane, sinh draws the tails in.
#include <cubature.h>

#include <algorithm>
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
    double weight, centre[2], width[2], low[2], high[2];

    explicit HalfPlane(const double *row) : weight(row[0]), centre{row[1], std::sqrt(row[2])} {
        width[0] = centre[1] / std::sqrt(weight), width[1] = centre[1] / std::sqrt(2 * weight);
        high[0] = std::asinh(3.5 + 250 / weight), high[1] = std::asinh(3.5 + 35 / weight);
        low[0] = -high[0], low[1] = -high[1];
    }

    void operator()(const double *t, double *values) const {
        double volume = width[0] * width[1];
        const double z = stretch(t[0], volume), u = stretch(t[1], volume) * width[1] / centre[1], growth = std::exp(u);
        const double offsets[2] = {z, (growth - 1) * centre[1] / width[1]};
        put(volume * std::exp(-(weight + 1) * u - 0.5 * ((weight + z * z) / (growth * growth) - weight)), offsets, 2, values);
    }
};

// Each variable gives a class's share of what the earlier classes left. After few rows the mass
// reaches the faces, whose x ln x a cubic map smooths; after many, sinh draws the tails in.
struct Simplex {
    static constexpr int dimension = 3, entries = 4;
    double weight, centre[4], width[4], middle[3], sd[3], low[3], high[3];
    bool is_narrow = true;

    explicit Simplex(const double *row) : weight(row[0]), centre{row[1], row[2], row[3], row[4]} {
        for (int k = 0; k < 4; k++) width[k] = std::sqrt(centre[k] / (weight + 4));
        double left = 1;
        for (int i = 0; i < 3; left -= centre[i++]) {
            middle[i] = centre[i] / left, sd[i] = std::sqrt(middle[i] * (1 - middle[i]) / (weight * left));
            is_narrow &= std::min(middle[i], 1 - middle[i]) > 5 * sd[i];
        }
        for (int i = 0; i < 3; i++) {
            low[i] = is_narrow ? -std::asinh(std::min(7.2, middle[i] / sd[i]) / 2) : 0;
            high[i] = is_narrow ? std::asinh(std::min(7.2, (1 - middle[i]) / sd[i]) / 2) : 1;
        }
    }

    double fraction(int i, double t, double &volume) const {
        volume *= is_narrow ? sd[i] : 6 * t * (1 - t);
        return is_narrow ? middle[i] + sd[i] * stretch(t, volume) : t * t * (3 - 2 * t);
    }

    void operator()(const double *t, double *values) const {
        double left = 1, volume = 1, divergence = 0, offsets[4];
        for (int k = 0; k < 4; k++) {
            const double share = k < 3 ? fraction(k, t[k], volume) * left : left;
            if (k < 3) volume *= left, left -= share;
            divergence += share > 0 ? share * std::log(share / centre[k]) : 0;
            offsets[k] = (share - centre[k]) / width[k];
        }
        put(volume * std::exp(-weight * divergence), offsets, 4, values);
    }
};

template <class Problem> int serve_moments(const Request &request) {
    static constexpr int dimension = Problem::dimension, entries = Problem::entries, count = 1 + 2 * entries;
    return serve(request, "libcubature", count, [&](const double *row, double tolerance, double *answer) {
        Problem problem(row);
        const auto batch = [](unsigned, size_t points, const double *t, void *problem, unsigned, double *values) {
            for (size_t i = 0; i < points; i++) (*static_cast<Problem *>(problem))(t + i * dimension, values + i * count);
            return 0;
        };
        double errors[count];
        pcubature_v(count, batch, &problem, dimension, problem.low, problem.high, 20'000'000, 0, tolerance, ERROR_INDIVIDUAL, answer, errors);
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
