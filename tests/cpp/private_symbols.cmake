# Fails if OBJECT defines a function outside the instruction set's namespace. The linker could pick
# that copy for baseline code, which would then crash on an older processor.
execute_process(COMMAND "${NM}" --defined-only --extern-only --demangle "${OBJECT}"
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
if(NOT listing MATCHES "wavetile::cpu::${ISA}::table")
  message(FATAL_ERROR "${OBJECT} has no kernel table")
endif()
string(REGEX MATCHALL " [TW] [^\n]*" functions "${listing}")
list(FILTER functions EXCLUDE REGEX "wavetile::cpu::${ISA}::|__clang_call_terminate")
if(functions)
  list(JOIN functions "\n" shared)
  message(FATAL_ERROR "Compiled for ${ISA}, but shared with other code:\n${shared}")
endif()
