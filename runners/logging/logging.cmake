harl_embed(logging/loggers.cpp logger_sources.inc "${CMAKE_CURRENT_LIST_DIR}" "*.py")
