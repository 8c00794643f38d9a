# Sets `result` to where `path` is in an installed wheel. Further arguments go to execute_process,
# and say what to do if the wheel is missing.
function(wavetile_locate_in_wheel result wheel path)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import importlib.metadata as m, sys
print(m.distribution(sys.argv[1]).locate_file(sys.argv[2]))" "${wheel}" "${path}"
    OUTPUT_VARIABLE printed OUTPUT_STRIP_TRAILING_WHITESPACE ${ARGN})
  set(${result} "${printed}" PARENT_SCOPE)
endfunction()
