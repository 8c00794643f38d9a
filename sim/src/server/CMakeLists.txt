target_sources(wavetile_sim_objects PRIVATE error_log.cpp)
# Only the Python package's driver calls the servers.
if(SKBUILD)
  target_sources(wavetile_sim_objects PRIVATE
    host_server.cpp
    kernel_server.cpp
    protocol.cpp
    sanitizer_hooks.cpp
    source_lines.cpp
    termination.cpp)
  target_link_libraries(wavetile_sim_objects PRIVATE wavetile_json)
endif()
