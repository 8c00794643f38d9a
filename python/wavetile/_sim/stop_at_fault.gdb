# For `wavetile sim --gdb`. At a fault it selects the author's frame, and shows its variables. The
# program calls wavetile_sim_stop there, in sim/src/server/termination.cpp. debugger.py reads
# ending.json afterwards.
set print thread-events off
set print inferior-events off
# Objects of the API are large. `set print max-depth unlimited` shows all of them.
set print max-depth 2

python
import json
import os
import re
import signal
from pathlib import Path

folder = Path(os.environ["WAVETILE_SIM_REPORTS"])
setup = json.loads((folder / "debugger.json").read_text())


def note_ending(**fields):
    (folder / "ending.json").write_text(json.dumps(fields))


class Words:
    def __init__(self, words):
        self.to_string = lambda: words


def describe(value):
    """A GM_ADDR is no string, and a tensor's fields are the simulator's business."""
    kind = value.type.strip_typedefs().unqualified()
    if kind.code == gdb.TYPE_CODE_PTR and str(kind.target().strip_typedefs()) == "unsigned char":
        return Words(hex(int(value)))
    name = re.fullmatch(r"AscendC::simulated::((Local|Global)Tensor<.*>)", kind.name or "")
    if name is None:
        return None
    size = int(value[f"{name[2].lower()}_"]["size"])
    return Words(name[1] if size >= 1 << 63 else f"{name[1]} of {size} bytes")


def authors_frames(thread):
    """Each with its file and line, from the innermost outwards."""
    thread.switch()
    frame = gdb.newest_frame()
    while frame is not None:
        place = frame.find_sal()
        # Generated code, such as an operator's main, is put on the first line of its source.
        if place.symtab is not None and place.line > 1:
            file = os.path.realpath(place.symtab.fullname())
            if file in setup["sources"]:
                yield frame, (file, place.line)
        frame = frame.older()


def select_frame(wanted):
    """Select the frame at the place `wanted`, or else the stopped thread's innermost one.

    A deadlock is found by another thread than the core's own, so every thread is searched.
    """
    stopped = gdb.selected_thread()
    others = sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num)
    searches = [(thread, wanted) for thread in (stopped, *others) if wanted]
    for thread, place in (*searches, (stopped, None)):
        for frame, found in authors_frames(thread):
            if place in (None, found):
                frame.select()
                return True
    return False


def on_stop(event):
    name = getattr(event, "stop_signal", "SIGINT")
    stop, wanted = folder / "stop.json", None
    if stop.exists():
        finding = json.loads(stop.read_text())
        stop.unlink()
        note_ending(finding=finding)
        print("\nwavetile:", bytes(finding["message"]).decode(errors="replace"))
        wanted = os.path.realpath(os.fsdecode(bytes(finding["file"]))), finding["line"]
    elif name == "SIGINT":  # A breakpoint, a step or Ctrl-C.
        return
    else:
        note_ending(status=-getattr(signal, name))
    if select_frame(wanted):
        gdb.execute("frame")
        gdb.execute("info locals")
    else:
        print("Your code had returned when this was found. Set a breakpoint, and type `run`.")


def on_exit(event):
    if hasattr(event, "exit_code"):
        note_ending(status=event.exit_code)


def on_new_thread(event):
    """A run must not be judged by what an earlier one left."""
    process, thread, _ = event.inferior_thread.ptid
    if thread in (0, process):  # The main thread.
        note_ending()
        for name in ("answer.json", "fault.json", "warnings.json", "launches.bin"):
            (folder / name).unlink(missing_ok=True)


gdb.Breakpoint("wavetile_sim_stop", internal=True).silent = True
gdb.pretty_printers.append(describe)
gdb.events.stop.connect(on_stop)
gdb.events.exited.connect(on_exit)
gdb.events.new_thread.connect(on_new_thread)
gdb.execute("set args " + setup["arguments"])
end
