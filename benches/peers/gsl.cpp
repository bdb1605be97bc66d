// Numeric KL by GSL's adaptive Gauss–Kronrod rule, with the line mapped onto (−1, 1).
#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_version.h>

#include "integrands.hpp"

template <class Integrand> double mapped(double t, void *integrand) {
    const double inverse = 1 / (1 - t * t);
    return (*static_cast<Integrand *>(integrand))(t * inverse) * (1 + t * t) * inverse * inverse;
}

int main(int, char **argv) {
    gsl_set_error_handler_off();
    auto *workspace = gsl_integration_workspace_alloc(1000);
    return serve_kl(Request(argv), "GSL " GSL_VERSION, [&](auto integrand, double tolerance) {
        const gsl_function function{mapped<decltype(integrand)>, &integrand};
        double value, error;
        gsl_integration_qag(&function, -1, 1, 0, tolerance, 1000, GSL_INTEG_GAUSS41, workspace, &value, &error);
        return value;
    });
}
