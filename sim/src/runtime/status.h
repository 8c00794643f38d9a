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

/// Runs `body`, and turns an exception into a status: a Failure's own, or else `otherwise`.
template <class Body>
int status_of(int otherwise, const Body& body) {
  try {
    body();
    return ACL_SUCCESS;
  } catch (const Failure& failure) {
    recent_error() = failure.what();
    return failure.status;
  } catch (const std::bad_alloc&) {
    recent_error() = "out of memory";
    return ACL_ERROR_BAD_ALLOC;
  } catch (const std::exception& error) {
    recent_error() = error.what();
    return otherwise;
  }
}

}  // namespace wavetile::sim
