// A trace as an SVG picture. Lengths are in pixels.
#include <algorithm>
#include <cmath>
#include <map>

#include "machine/text.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

constexpr double width = 900;
constexpr double left = 150;
constexpr double plot_width = 730;
constexpr double top = 56;
constexpr double lane_height = 24;
constexpr double core_height = 2.5;
constexpr double max_ticks = 10;
// Spans closer than this are drawn as one, which bounds the file's size.
constexpr double finest = 0.75;

constexpr const char* launch_colour = "#e4e7eb";
constexpr const char* neutral_colour = "#7d8b99";
constexpr const char* buffer_colours[] = {"#2a78c5", "#f08c1e"};
constexpr const char* lane_labels[unit_count] = {
    "S, scalar",   "V, compute",  "MTE2, copy in", "MTE3, copy out", "cube MTE2, to L1",
    "MTE1, to L0", "M, multiply", "FIX, from L0C", "cube S, scalar", "cube MTE3, from L1"};
/// In the order in which data passes through them.
constexpr Unit drawing_order[] = {Unit::cube_mte2, Unit::mte1,        Unit::cube, Unit::fixpipe,
                                  Unit::cube_mte3, Unit::cube_scalar, Unit::mte2, Unit::vector,
                                  Unit::mte3,      Unit::scalar};

using Spans = std::vector<Span>;
using SpansByCore = std::map<std::uint32_t, Spans>;

class Canvas {
 public:
  explicit Canvas(double microseconds) : scale_(microseconds > 0 ? plot_width / microseconds : 0) {}

  double x_of(double time) const { return left + time * scale_; }

  void box(double x, double y, double box_width, double height, const char* colour) {
    body_ += text("<rect x='", fixed(x, 1), "' y='", y, "' width='", fixed(box_width, 1),
                  "' height='", height, "' fill='", colour, "'/>\n");
  }

  void label(double x, double y, const std::string& words, const char* style = "") {
    body_ +=
        text("<text x='", fixed(x, 1), "' y='", y, "' ", style, '>', escaped(words), "</text>\n");
  }

  /// `spans` are in the order of their starts.
  void row(const Spans& spans, double y, double height, bool is_coloured) {
    for (auto first = spans.begin(), next = first; first != spans.end(); first = next) {
      const double begin = x_of(first->start);
      double end = x_of(first->end);
      for (++next; next != spans.end() && x_of(next->start) < end + finest; ++next) {
        if (is_coloured && next->buffer != first->buffer && end - begin >= finest) break;
        end = std::max(end, x_of(next->end));
      }
      box(begin, y, std::max(end - begin, finest / 2), height,
          is_coloured && first->buffer > 0 ? buffer_colours[(first->buffer - 1) % 2]
                                           : neutral_colour);
    }
  }

  std::string svg(double height) const {
    return text("<svg xmlns='http://www.w3.org/2000/svg' width='", width, "' height='", height,
                "' font-family='sans-serif' font-size='12' fill='#222'>\n",
                "<rect width='100%' height='100%' fill='white'/>\n", body_, "</svg>\n");
  }

 private:
  static std::string escaped(const std::string& words) {
    std::string markup;
    for (const char letter : words)
      markup += letter == '<' || letter == '&' ? text("&#", int{letter}, ';') : text(letter);
    return markup;
  }

  double scale_;
  std::string body_;
};

/// What each core did in the lanes that `chooses` picks, over all launches.
template <class Predicate>
SpansByCore collect(const std::vector<Launch>& launches, const Predicate& chooses) {
  SpansByCore cores;
  for (const Launch& launch : launches) {
    for (const Lane& lane : launch.lanes) {
      if (chooses(lane))
        cores[lane.core].insert(cores[lane.core].end(), lane.spans.begin(), lane.spans.end());
    }
  }
  for (auto& [core, spans] : cores) std::ranges::stable_sort(spans, {}, &Span::start);
  return cores;
}

std::uint32_t busiest(const SpansByCore& cores) {
  std::pair<double, std::uint32_t> most{0, 0};
  for (const auto& [core, spans] : cores) {
    if (const double busy = busy_microseconds(spans); busy > most.first) most = {busy, core};
  }
  return most.second;
}

void draw_axis(Canvas& canvas, double microseconds, double y) {
  canvas.box(left, y, plot_width, 1, "#222");
  canvas.label(left - 16, y + 17, "modelled µs", "text-anchor='end'");
  if (microseconds == 0) return;
  double step = std::pow(10, std::floor(std::log10(microseconds)) - 1);
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (microseconds / step > max_ticks) step *= factor;
  }
  for (int tick = 0; tick * step <= microseconds; ++tick) {
    canvas.box(canvas.x_of(tick * step), y, 1, 5, "#222");
    canvas.label(canvas.x_of(tick * step), y + 17, text(tick * step), "text-anchor='middle'");
  }
}

void draw_legend(Canvas& canvas, double y) {
  double x = left;
  for (const auto& [colour, meaning] :
       {std::pair(buffer_colours[0], "first buffer"), std::pair(buffer_colours[1], "second buffer"),
        std::pair(neutral_colour, "other work"), std::pair(launch_colour, "launch")}) {
    canvas.box(x, y - 10, 12, 12, colour);
    canvas.label(x + 17, y, meaning);
    x += 125;
  }
}

}  // namespace

std::string Trace::chart() const {
  Canvas canvas(microseconds());
  const SpansByCore vector_cores =
      collect(launches(), [](const Lane& lane) { return !is_on_cube_core(lane.unit); });
  const SpansByCore cube_cores =
      collect(launches(), [](const Lane& lane) { return is_on_cube_core(lane.unit); });
  const bool is_cube_only = vector_cores.empty();
  const SpansByCore& cores = is_cube_only ? cube_cores : vector_cores;
  const std::uint32_t shown = busiest(cores);

  const std::string subject =
      launches().size() == 1 ? launches()[0].name : text(launches().size(), " launches");
  canvas.label(10, 22,
               text(subject, ": ", fixed(microseconds(), 2), " µs modelled on ", soc().name),
               "font-size='15' font-weight='bold'");
  canvas.label(10, 42,
               text("The pipes of core ", shown, ", the busiest of ", cores.size(),
                    ". No NPU was measured."));

  double y = top;
  const auto draw_launches = [&](double height) {
    for (const Launch& launch : launches())
      canvas.box(canvas.x_of(launch.start), y, canvas.x_of(launch.overhead_microseconds) - left,
                 height, launch_colour);
  };
  for (const Unit unit : drawing_order) {
    if ((is_on_cube_core(unit) ? cube_cores : vector_cores).empty()) continue;
    // A cube core that only serves a Matmul never uses its last two pipes.
    const auto is_its = [&](const Lane& lane) { return lane.unit == unit; };
    if (unit >= Unit::cube_scalar && collect(launches(), is_its).empty()) continue;
    const std::uint32_t core = is_on_cube_core(unit) && !is_cube_only ? shown / 2 : shown;
    draw_launches(lane_height - 5);
    canvas.label(left - 8, y + 14, lane_labels[index_of(unit)], "text-anchor='end'");
    const auto is_shown = [&](const Lane& lane) { return lane.unit == unit && lane.core == core; };
    canvas.row(collect(launches(), is_shown)[core], y, lane_height - 5, true);
    y += lane_height;
  }
  if (cores.size() > 1) {
    y += 8;
    const double height = std::max(12.0, core_height * (cores.rbegin()->first + 1));
    draw_launches(height);
    canvas.label(left - 8, y + height / 2 + 4, "each core, any pipe", "text-anchor='end'");
    for (const auto& [core, spans] : cores)
      canvas.row(spans, y + core * core_height, core_height - 0.5, false);
    y += height + 6;
  }
  draw_axis(canvas, microseconds(), y);
  draw_legend(canvas, y + 42);
  return canvas.svg(y + 54);
}

}  // namespace wavetile::sim
