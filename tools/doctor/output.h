// The results of the checks, as text and as JSON.
#ifndef GLASSHEAP_TOOLS_DOCTOR_OUTPUT_H_
#define GLASSHEAP_TOOLS_DOCTOR_OUTPUT_H_

#include <string>

#include "allocator/render/text.h"
#include "tools/doctor/run_checks.h"

namespace glassheap::doctor {

std::string ResultsText(const Results& results, const TextOptions& options);
std::string ResultsJson(const Results& results);

}  // namespace glassheap::doctor

#endif  // GLASSHEAP_TOOLS_DOCTOR_OUTPUT_H_
