// KL integrands as an expert would hand them to a quadrature routine: constants computed once, and
// the variable centred and scaled on p, over the whole line.
#pragma once

#include <algorithm>
#include <cmath>

#include "serve.hpp"

// A row is (weight, mean, sd) for each of p's five components, then for q's.
struct Mixtures {
    double height[10], mean[10], rate[10], centre = 0, scale = 0;

    explicit Mixtures(const double *row) {
        for (int k = 0; k < 10; k++) {
            const double *part = row + 3 * k;
            height[k] = part[0] / (part[2] * std::sqrt(2 * M_PI)), mean[k] = part[1], rate[k] = -0.5 / (part[2] * part[2]);
        }
        for (int k = 0; k < 5; k++) centre += row[3 * k] * mean[k];
        for (int k = 0; k < 5; k++) scale += row[3 * k] * (std::pow(mean[k] - centre, 2) - 0.5 / rate[k]);
        scale = std::sqrt(scale);
    }

    double operator()(double z) const {
        const double x = centre + scale * z;
        double exponent[10], p = 0, q = 0;
        for (int k = 0; k < 10; k++) exponent[k] = rate[k] * (x - mean[k]) * (x - mean[k]);
        for (int k = 0; k < 5; k++) p += height[k] * std::exp(exponent[k]);
        if (p < 1e-200) return 0;
        const double top = *std::max_element(exponent + 5, exponent + 10);
        for (int k = 5; k < 10; k++) q += height[k] * std::exp(exponent[k] - top);
        return scale * p * (std::log(p / q) - top);
    }
};

// A row is (location, scale, df) for p, then for q.
struct Student {
    double shift, stretch, df_p, df_q, ln_height, ln_ratio;

    static double ln_norm(double df) { return std::lgamma((df + 1) / 2) - std::lgamma(df / 2) - 0.5 * std::log(df * M_PI); }

    explicit Student(const double *row)
        : shift((row[0] - row[3]) / row[4]), stretch(row[1] / row[4]), df_p(row[2]), df_q(row[5]),
          ln_height(ln_norm(df_p)), ln_ratio(ln_height - ln_norm(df_q) - std::log(stretch)) {}

    double operator()(double z) const {
        if (std::abs(z) > 1e100) return 0;
        const double y = shift + stretch * z;
        const double ln_p = -0.5 * (df_p + 1) * std::log(1 + z * z / df_p), ln_q = -0.5 * (df_q + 1) * std::log(1 + y * y / df_q);
        return std::exp(ln_height + ln_p) * (ln_ratio + ln_p - ln_q);
    }
};

// A row is the gamma's (shape, rate), then 0 and a log-normal's (mu, sigma) or 1 and a Weibull's
// (shape, scale). The variable is ln x.
struct Positive {
    double shape, rate, a, b, centre, scale, ln_height_p, ln_height_q;
    bool weibull;

    explicit Positive(const double *row)
        : shape(row[0]), rate(row[1]), a(row[3]), b(row[2] ? std::log(row[4]) : row[4]), centre(std::log(shape / rate)),
          scale(1 / std::sqrt(shape)), ln_height_p(shape * std::log(rate) - std::lgamma(shape)),
          ln_height_q(row[2] ? std::log(a) : -std::log(b * std::sqrt(2 * M_PI))), weibull(row[2]) {}

    double operator()(double z) const {
        const double u = centre + scale * z;
        if (std::abs(u) > 600) return 0;
        const double ln_p = ln_height_p + shape * u - rate * std::exp(u);
        if (ln_p < -300) return 0;
        const double t = weibull ? a * (u - b) : (u - a) / b;
        return scale * std::exp(ln_p) * (ln_p - ln_height_q - (weibull ? t - std::exp(t) : -0.5 * t * t));
    }
};

// integrate(integrand, tolerance) returns the integral over the whole line.
template <class Integrate> int serve_kl(const Request &request, const std::string &version, Integrate integrate) {
    return serve(request, version, 1, [&](const double *row, double tolerance, double *answer) {
        *answer = request.workload == "mixtures" ? integrate(Mixtures(row), tolerance)
                : request.workload == "student"  ? integrate(Student(row), tolerance)
                                                 : integrate(Positive(row), tolerance);
    });
}
