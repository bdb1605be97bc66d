// Numeric KL by GSL's adaptive Gauss–Kronrod rule. Where no range holds the mass, the line is mapped onto (−1, 1).
#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_version.h>

#include "integrands.hpp"

template <class Integrand> double mapped(double t, void *integrand) {
    const double inverse = 1 / (1 - t * t);
    return (*static_cast<Integrand *>(integrand))(t * inverse) * (1 + t * t) * inverse * inverse;
}

template <class Integrand> double direct(double z, void *integrand) { return (*static_cast<Integrand *>(integrand))(z); }

int main(int, char **argv) {
    gsl_set_error_handler_off();
    auto *workspace = gsl_integration_workspace_alloc(1000);
    return serve_kl(Request(argv), "GSL " GSL_VERSION, [&](auto integrand, double tolerance) {
        return piecewise(integrand, [&](double low, double high) {
            const bool is_whole = std::isinf(low);
            const gsl_function function{is_whole ? mapped<decltype(integrand)> : direct<decltype(integrand)>, &integrand};
            double value, error;
            gsl_integration_qag(&function, is_whole ? -1 : low, is_whole ? 1 : high, 0, tolerance, 1000, GSL_INTEG_GAUSS61, workspace, &value, &error);
            return value;
        });
    });
}
