// Carries launches from one process to another's trace. Both run this same code, so a number is
// written as its raw bytes.
#include <cstring>

#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

/// Calls `archive` on each field, in one order for writing and reading.
template <class Archive, class AnyLaunch>
void visit_fields(Archive& archive, AnyLaunch& launch) {
  archive(launch.name, launch.tiling, launch.start, launch.microseconds,
          launch.overhead_microseconds, launch.vector_cores, launch.cube_cores,
          launch.vector_instructions, launch.unified_buffer_used, launch.busy, launch.hbm_busy,
          launch.l2_busy, launch.bottleneck, launch.lanes);
  for (auto& lane : launch.lanes) {
    archive(lane.unit, lane.core, lane.spans);
    for (auto& span : lane.spans)
      archive(span.at.name, span.at.site.file, span.at.site.line, span.start, span.end,
              span.buffer);
  }
}

struct Writer {
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  template <class T>
  void put(const T& field) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      bytes.append(field).push_back('\0');
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
    } else {
      put(field.size());
    }
  }

  std::string bytes;
};

struct Reader {
  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

  template <class T>
  void get(T& field) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      // NOLINTNEXTLINE(readability-redundant-string-cstr): some fields are plain pointers.
      field = names.emplace(next(bytes.find('\0'))).first->c_str();
      next(1);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(&field, next(sizeof field).data(), sizeof field);
    } else {
      std::size_t size = 0;
      get(size);
      field.resize(size);
    }
  }

  std::string_view next(std::size_t count) {
    const std::string_view taken = bytes.substr(0, count);
    bytes = bytes.substr(count);  // It throws if the record is cut short.
    return taken;
  }

  std::string_view bytes;
  std::set<std::string>& names;
};

}  // namespace

std::string Trace::record() const {
  Writer writer;
  for (const Launch& launch : launches()) visit_fields(writer, launch);
  return writer.bytes;
}

void Trace::add_record(std::string_view record) {
  const double delay = microseconds();
  for (Reader reader{record, state_->names}; !reader.bytes.empty();) {
    Launch launch;
    visit_fields(reader, launch);
    launch.start += delay;
    for (Lane& lane : launch.lanes) {
      for (Span& span : lane.spans)
        span = {span.at, span.start + delay, span.end + delay, span.buffer};
    }
    state_->cycles += launch.microseconds * soc().megahertz;
    state_->launches.push_back(std::move(launch));
  }
}

}  // namespace wavetile::sim
