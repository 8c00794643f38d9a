# Runs the tutorial's three programs, from the folder PROGRAMS, and checks that its page quotes them.
file(READ "${PAGE}" page)

function(run step expects_success)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env WAVETILE_SIM_TRACE=${step}.svg "${PROGRAMS}/tutorial_${step}"
                  WORKING_DIRECTORY "${PROGRAMS}" RESULT_VARIABLE status ERROR_VARIABLE printed)
  if(expects_success)
    string(REGEX MATCH "square: .*bottleneck[^\n]*" quoted "${printed}")
    file(READ "${PROGRAMS}/${step}.svg" chart)
    if(NOT status EQUAL 0 OR NOT chart MATCHES "MTE2, copy in")
      message(FATAL_ERROR "${step} failed: ${printed}")
    endif()
  else()
    string(REGEX MATCH "order them with[^\n]*" quoted "${printed}")
  endif()
  string(FIND "${page}" "${quoted}" place)
  if(quoted STREQUAL "" OR place EQUAL -1)
    message(FATAL_ERROR "the page does not quote what ${step} printed:\n${printed}")
  endif()
endfunction()

run(1_racy FALSE)
run(2_ordered TRUE)
run(3_pipelined TRUE)
