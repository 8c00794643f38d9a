#include "server/error_log.h"

#include "log/log.h"
#include "machine/text.h"

namespace wavetile::sim {

std::string& logged_errors() {
  static std::string all;
  return all;
}

void log_error(const std::string& message, Site site) {
  logged_errors() += text("\n  ", site.file, ':', site.line, ": ", message);
}

}  // namespace wavetile::sim
