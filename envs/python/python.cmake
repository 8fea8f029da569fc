harl_embed(python/worker_process.cpp python_sources.inc "${CMAKE_CURRENT_LIST_DIR}" "*.py")
