// CUPTI's callback interface, which takes one subscriber at a time.
#include "tools/sim/driver/callbacks.h"

#include <array>
#include <bitset>
#include <mutex>

#include "tools/sim/driver/call.h"

namespace glassheap::sim {
namespace {

constexpr size_t kMaxIds = 2048;

struct Subscription {
  CUpti_CallbackFunc callback = nullptr;
  void* data = nullptr;
  std::array<std::bitset<kMaxIds>, CUPTI_CB_DOMAIN_SIZE> enabled;
};

constinit std::mutex mutex;
constinit Subscription subscription;
constinit uint64_t subscribers = 0;  // The latest one's number is its handle.
constinit uint32_t announcements = 0;
constinit std::atomic<bool> subscribed{false};

template <typename Change>
CUptiResult ChangeSubscription(CUpti_SubscriberHandle subscriber, Change change) {
  const std::lock_guard lock(mutex);
  if (!subscribed || AsInteger(subscriber) != subscribers) return CUPTI_ERROR_INVALID_PARAMETER;
  change();
  return CUPTI_SUCCESS;
}

bool IsDomain(CUpti_CallbackDomain domain) {
  return domain > CUPTI_CB_DOMAIN_INVALID && domain < CUPTI_CB_DOMAIN_SIZE;
}

}  // namespace

void Announce(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData& data) {
  if (!subscribed.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(mutex);
  if (!subscription.enabled[domain][id]) return;
  const CUpti_CallbackFunc callback = subscription.callback;
  void* const user_data = subscription.data;
  if (data.callbackSite == CUPTI_API_ENTER) data.correlationId = ++announcements;
  lock.unlock();
  data.context = ContextOf(CurrentContext());
  data.contextUid = CurrentContext() + 1;
  callback(user_data, domain, id, &data);
}

extern "C" {

// NVIDIA's own library would ask the driver for a private table here, and crash without it.
CUptiResult cuptiGetVersion(uint32_t* version) {
  if (version == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *version = CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  if (text == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "an error of the simulated CUPTI";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t /*id*/,
                                 const char** /*name*/) {
  return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* data) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex);
  if (subscribed.exchange(true)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscription = {callback, data};
  *subscriber = AsPointer<CUpti_SubscriberHandle>(++subscribers);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  return ChangeSubscription(subscriber, [] {
    subscription = {};
    subscribed = false;
  });
}

CUptiResult cuptiFinalize() {
  const std::lock_guard lock(mutex);
  subscription = {};
  subscribed = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (!IsDomain(domain) || id >= kMaxIds) return CUPTI_ERROR_INVALID_PARAMETER;
  return ChangeSubscription(subscriber, [&] { subscription.enabled[domain][id] = enable != 0; });
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
  if (!IsDomain(domain)) return CUPTI_ERROR_INVALID_PARAMETER;
  return ChangeSubscription(subscriber, [&] {
    subscription.enabled[domain].reset();
    if (enable != 0) subscription.enabled[domain].flip();
  });
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* id) {
  const int device = context == nullptr ? CurrentContext() : DeviceOf(*LockedMachine(), context);
  if (device == kNoContext) return CUPTI_ERROR_INVALID_CONTEXT;
  return Give(id, device) == CUDA_SUCCESS ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

}  // extern "C"

}  // namespace glassheap::sim
