// Numeric KL by Boost.Math.
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/math/quadrature/sinh_sinh.hpp>
#include <boost/version.hpp>

#include "integrands.hpp"

int main(int, char **argv) {
    using namespace boost::math::quadrature;
    const Request request(argv);
    const std::string version = "Boost " + std::to_string(BOOST_VERSION / 100000) + "." + std::to_string(BOOST_VERSION / 100 % 1000);
    if (request.peer == "sinh_sinh") {
        sinh_sinh<double> rule(12);
        return serve_kl(request, version, [&](const auto &f, double tolerance) { return rule.integrate(f, tolerance); });
    }
    return serve_kl(request, version, [](const auto &f, double tolerance) {
        return piecewise(f, [&](double low, double high) { return gauss_kronrod<double, 31>::integrate(f, low, high, 12, tolerance); });
    });
}
