// The compiled peers' side of the exchange that benches/src/bin/peers/server.rs describes.
#pragma once

#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

struct Request {
    std::string peer, workload, input, output;
    size_t count;

    explicit Request(char **argv)
        : peer(argv[1]), workload(argv[2]), input(argv[3]), output(argv[4]), count(std::stoul(argv[5])) {}
};

// solve(row, tolerance, answer) fills `answers_each` numbers for one row of the input.
template <class Solve> int serve(const Request &request, const std::string &version, size_t answers_each, Solve solve) {
    std::ifstream file(request.input, std::ios::binary | std::ios::ate);
    std::vector<double> rows(file.tellg() / sizeof(double)), answers(request.count * answers_each);
    file.seekg(0).read(reinterpret_cast<char *>(rows.data()), rows.size() * sizeof(double));
    const size_t width = rows.size() / request.count;

    std::cout << version << std::endl;
    for (double tolerance; std::cin >> tolerance;) {
        const auto start = std::chrono::steady_clock::now();
        for (size_t i = 0; i < request.count; i++) solve(&rows[i * width], tolerance, &answers[i * answers_each]);
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        std::ofstream(request.output, std::ios::binary)
            .write(reinterpret_cast<char *>(answers.data()), answers.size() * sizeof(double));
        std::cout << time.count() << std::endl;
    }
    return 0;
}
