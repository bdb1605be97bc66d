// KL integrands as an expert would hand them to a quadrature routine: constants computed once, and
// the variable centred and scaled on p. `breaks` are the ends of the pieces that hold p's mass, where
// that is known, and otherwise those of the line.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "serve.hpp"

// A row is (weight, mean, sd) for each of p's five components, then for q's.
struct Mixtures {
    double height[10], mean[10], rate[10], centre = 0, scale = 0, low = INFINITY, high = -INFINITY;

    explicit Mixtures(const double *row) {
        for (int k = 0; k < 10; k++) {
            const double *part = row + 3 * k;
            height[k] = part[0] / (part[2] * std::sqrt(2 * M_PI)), mean[k] = part[1], rate[k] = -0.5 / (part[2] * part[2]);
        }
        for (int k = 0; k < 5; k++) centre += row[3 * k] * mean[k];
        for (int k = 0; k < 5; k++) scale += row[3 * k] * (std::pow(mean[k] - centre, 2) - 0.5 / rate[k]);
        scale = std::sqrt(scale);
        for (int k = 0; k < 5; k++) {
            const double reach = 7.5 * row[3 * k + 2];
            low = std::min(low, mean[k] - reach), high = std::max(high, mean[k] + reach);
        }
    }

    std::vector<double> breaks() const { return {(low - centre) / scale, (high - centre) / scale}; }

    // The sum of one side's five terms over exp(top). Those that would be lost to rounding cost no exp.
    double side(int first, double x, double &top) const {
        double exponent[5], sum = 0;
        for (int k = 0; k < 5; k++) exponent[k] = rate[first + k] * (x - mean[first + k]) * (x - mean[first + k]);
        top = *std::max_element(exponent, exponent + 5);
        for (int k = 0; k < 5; k++)
            if (exponent[k] > top - 36) sum += height[first + k] * (exponent[k] == top ? 1 : std::exp(exponent[k] - top));
        return sum;
    }

    double operator()(double z) const {
        const double x = centre + scale * z;
        double top_p, top_q;
        const double p = side(0, x, top_p);
        if (!(top_p > -100)) return 0;
        const double q = side(5, x, top_q);
        return scale * std::exp(top_p) * p * (std::log(p / q) + top_p - top_q);
    }
};

// A row is (location, scale, df) for p, then for q.
struct Student {
    double shift, stretch, df_p, df_q, ln_height, ln_ratio;

    static double ln_norm(double df) { return std::lgamma((df + 1) / 2) - std::lgamma(df / 2) - 0.5 * std::log(df * M_PI); }

    explicit Student(const double *row)
        : shift((row[0] - row[3]) / row[4]), stretch(row[1] / row[4]), df_p(row[2]), df_q(row[5]),
          ln_height(ln_norm(df_p)), ln_ratio(ln_height - ln_norm(df_q) - std::log(stretch)) {}

    std::vector<double> breaks() const { return {-INFINITY, INFINITY}; }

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

    // ln p has fallen by 34 where exp(t) - 1 - t reaches 34 / shape.
    std::vector<double> breaks() const {
        const double fall = 34 / shape;
        return {-(1 + fall) / scale, std::log(1 + fall + std::log(1 + fall + std::sqrt(2 * fall))) / scale};
    }

    double operator()(double z) const {
        const double u = centre + scale * z;
        if (std::abs(u) > 600) return 0;
        const double ln_p = ln_height_p + shape * u - rate * std::exp(u);
        if (ln_p < -300) return 0;
        const double t = weibull ? a * (u - b) : (u - a) / b;
        return scale * std::exp(ln_p) * (ln_p - ln_height_q - (weibull ? t - std::exp(t) : -0.5 * t * t));
    }
};

// A row is (alpha, beta) for p, then for q. The variable is the logit of x.
struct Betas {
    double a, b, more_a, more_b, centre, scale, ln_height, ln_ratio;

    static double ln_beta(double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); }

    explicit Betas(const double *row)
        : a(row[0]), b(row[1]), more_a(a - row[2]), more_b(b - row[3]), centre(std::log(a / b)), scale(std::sqrt(1 / a + 1 / b)),
          ln_height(-ln_beta(a, b)), ln_ratio(ln_height + ln_beta(row[2], row[3])) {}

    std::vector<double> breaks() const { return {-7 - 30 / (a * scale), 7 + 30 / (b * scale)}; }

    double operator()(double z) const {
        const double u = centre + scale * z, tail = std::log(1 + std::exp(-std::abs(u)));
        const double ln_x = std::min(u, 0.0) - tail, ln_rest = std::min(-u, 0.0) - tail, ln_p = ln_height + a * ln_x + b * ln_rest;
        return ln_p > -100 ? scale * std::exp(ln_p) * (ln_ratio + more_a * ln_x + more_b * ln_rest) : 0;
    }
};

// A row is a normal's (mean, sd), then a Laplace's (location, scale).
struct Kinked {
    double kink, slope, ln_ratio;

    explicit Kinked(const double *row)
        : kink((row[2] - row[0]) / row[1]), slope(row[1] / row[3]), ln_ratio(std::log(std::sqrt(2 / M_PI) / slope)) {}

    std::vector<double> breaks() const { return std::abs(kink) < 7.5 ? std::vector{-7.5, kink, 7.5} : std::vector{-7.5, 7.5}; }

    double operator()(double z) const {
        return std::exp(-0.5 * z * z) / std::sqrt(2 * M_PI) * (ln_ratio - 0.5 * z * z + slope * std::abs(z - kink));
    }
};

// A row is two Poisson rates. Each count's log-probability is found by itself, as for any family.
inline double poisson_kl(const double *row) {
    const double rate = row[0], ln_rate = std::log(rate), ln_ratio = std::log(rate / row[1]), reach = 8 * std::sqrt(rate);
    double sum = 0;
    for (int k = std::max(0.0, rate - reach); k < rate + reach + 12; k++)
        sum += std::exp(k * ln_rate - rate - std::lgamma(k + 1)) * (k * ln_ratio - rate + row[1]);
    return sum;
}

// The sum of piece(low, high) between an integrand's breaks.
template <class Integrand, class Piece> double piecewise(const Integrand &integrand, Piece piece) {
    const auto breaks = integrand.breaks();
    double sum = 0;
    for (size_t k = 1; k < breaks.size(); k++) sum += piece(breaks[k - 1], breaks[k]);
    return sum;
}

// integrate(integrand, tolerance) returns the integral over the whole line.
template <class Integrate> int serve_kl(const Request &request, const std::string &version, Integrate integrate) {
    return serve(request, version, 1, [&](const double *row, double tolerance, double *answer) {
        *answer = request.workload == "mixtures" ? integrate(Mixtures(row), tolerance)
                : request.workload == "student"  ? integrate(Student(row), tolerance)
                : request.workload == "beta"     ? integrate(Betas(row), tolerance)
                : request.workload == "kinked"   ? integrate(Kinked(row), tolerance)
                : request.workload == "poisson"  ? poisson_kl(row)
                                                 : integrate(Positive(row), tolerance);
    });
}
