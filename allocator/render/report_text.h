// A report for people to read.
#ifndef GLASSHEAP_ALLOCATOR_RENDER_REPORT_TEXT_H_
#define GLASSHEAP_ALLOCATOR_RENDER_REPORT_TEXT_H_

#include <cstddef>
#include <string>

#include "allocator/findings/report.h"
#include "allocator/render/text.h"

namespace glassheap {

// Each of these gives whole lines that fit the width. Tables end after `rows` rows with one that
// sums up the rest.
std::string ReportText(const ProcessReport& report, const TextOptions& options = {},
                       size_t rows = 12);

// Only each device's groups, of the kind that the report names.
std::string ReportByText(const ProcessReport& report, const TextOptions& options, size_t rows = 40);

// The parts, for other views. `number` counts from 1.
std::string FindingText(const Finding& finding, size_t number, const TextOptions& options);
std::string BalanceText(const Balance& balance, const TextOptions& options);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_RENDER_REPORT_TEXT_H_
