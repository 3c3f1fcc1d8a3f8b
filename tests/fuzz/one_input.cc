// Stands in for libFuzzer where there is none: it gives a fuzzer the standard input, once.
#include <iostream>
#include <iterator>
#include <string>

#include "tests/fuzz/fuzzer.h"

int main() { glassheap::Fuzz(std::string(std::istreambuf_iterator<char>(std::cin), {})); }
