// Phrases that several findings and renderings share.
#ifndef GLASSHEAP_ALLOCATOR_RENDER_WORDING_H_
#define GLASSHEAP_ALLOCATOR_RENDER_WORDING_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/findings/report.h"

namespace glassheap {

// Gives a clause its capital and its full stop. A leading name in the user's code keeps its case.
std::string Sentence(std::string_view clause);

// "`name`", or `otherwise` if there is no name.
std::string Quoted(std::string_view name, std::string_view otherwise);

// "0", "512 bytes", "20.00 MiB".
std::string SizeOrZero(uint64_t bytes);
std::string SizePerStep(double bytes);
std::string BlocksPerStep(double blocks);  // "3", "0.25"

std::string ProcessName(const OtherProcess& process);  // "process 77 (python)"

// "float32[8, 512]"
std::string ShapeText(std::string_view dtype, const std::vector<uint64_t>& shape);

std::string_view RoleWords(Role role);

// "activations 1.20 GiB, parameters 80.00 MiB", largest first.
std::string RolesPhrase(const BytesByRole& by_role);
// "At the peak: activations 1.20 GiB, ...", or "Live: ..." if the peak's make-up is unknown.
std::string WorkingSetSentence(const WorkingSet& set);

// "on GPU 0 (simulated) at train.py:22, in step 4"; what follows the size of a failed request.
std::string FailurePlace(const ProcessReport& report, const DeviceReport& device);

// "It is for aten::mul in model.layers.6.mlp."; empty if nothing is known.
std::string RequestSentence(const Failure& failure);

// What was missing, and what the cache is made of. Each may be empty.
std::string ShortfallSentence(const Failure& failure);
std::string CacheSentence(const DeviceReport& device);

// "The program survived 3 OOMs in 120 steps."; empty if there were none.
std::string SurvivalSentence(const ProcessReport& report);

// What could not be found out, as sentences.
std::vector<std::string> NotesOf(const ProcessReport& report);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_RENDER_WORDING_H_
