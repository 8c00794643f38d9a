"""The simulator's driver, which builds and runs other people's Ascend C.

A program is built by build.py, and run by process.py. A build preprocesses each source in
reading.py, turns it into C++ in translate.py, and goes on to compilation.py and linking.py.

An operator's folder becomes two programs, in loaded_operator.py. The first is its host code, which
is asked for the definition, the outputs' types and shapes, and the tiling. The second is its
kernel, inside what codegen.py writes. The driver exchanges JSON with both, and
sim/src/server/protocol.h describes the messages.
"""
