#include "gpu/annotation.hpp"

#include <nvtx3/nvToolsExt.h>

namespace frond::detail::gpu {
namespace {

nvtxDomainHandle_t domain() {
  static const nvtxDomainHandle_t handle = nvtxDomainCreateA("frond");
  return handle;
}

}  // namespace

Annotation::Annotation(const char* name, std::int64_t payload) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  event.payloadType = NVTX_PAYLOAD_TYPE_INT64;
  event.payload.llValue = payload;
  nvtxDomainRangePushEx(domain(), &event);
}

Annotation::~Annotation() {
  nvtxDomainRangePop(domain());
}

}  // namespace frond::detail::gpu
