// acl and aclnn report failures as codes, with the reason kept for aclGetRecentErrMsg.
#pragma once

#include <stdexcept>
#include <string>

#include "acl/acl.h"

namespace wavetile::sim {

struct Failure : std::runtime_error {
  Failure(int code, const std::string& reason) : std::runtime_error(reason), status(code) {}
  int status;
};

std::string& recent_error();
/// What aclrtGetLastError has not yet returned.
inline thread_local int last_status = ACL_SUCCESS;

inline int failed(int status, const char* reason) {
  recent_error() = reason;
  return last_status = status;
}

/// Runs `body`, and turns an exception into a status: a Failure's own, or else `otherwise`.
template <class Body>
int status_of(int otherwise, const Body& body) {
  try {
    body();
    return ACL_SUCCESS;
  } catch (const Failure& failure) {
    return failed(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return failed(ACL_ERROR_BAD_ALLOC, "out of memory");
  } catch (const std::exception& error) {
    return failed(otherwise, error.what());
  }
}

}  // namespace wavetile::sim
