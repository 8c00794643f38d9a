target_sources(wavetile_sim_objects PRIVATE host_server.cpp kernel_server.cpp reports.cpp)
