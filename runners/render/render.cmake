# Finds what clips need. Each part is optional: without it `harl render` says what is missing.
option(HARL_WITH_CAIRO "Draw clips if Cairo is found" ON)
option(HARL_WITH_EGL "Draw MuJoCo scenes if EGL's headers are found" ON)

find_package(PkgConfig QUIET)
if(HARL_WITH_CAIRO AND PKG_CONFIG_FOUND)
  pkg_check_modules(HARL_CAIRO QUIET cairo-ft freetype2 fontconfig)
endif()
if(HARL_WITH_CAIRO AND HARL_CAIRO_FOUND)
  find_file(HARL_FONT DejaVuSans.ttf HINTS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES fonts NO_DEFAULT_PATH
    DOC "The font of clips; without it, the system's sans-serif one is used")
  if(harl_shared_files)
    set(HARL_FONT "${harl_shared_files}/DejaVuSans.ttf")
  endif()
  list(TRANSFORM HARL_CAIRO_INCLUDE_DIRS PREPEND "-isystem" OUTPUT_VARIABLE cairo_flags)
  set_source_files_properties(render/font.cpp render/painter.cpp PROPERTIES
    COMPILE_OPTIONS "${cairo_flags}"
    COMPILE_DEFINITIONS "HARL_HAS_CAIRO;HARL_FONT=\"${HARL_FONT}\"")
  target_link_libraries(harl_runners PRIVATE ${HARL_CAIRO_LINK_LIBRARIES})
elseif(harl_shared_files)
  message(FATAL_ERROR "A wheel needs Cairo, which pkg-config has not found")
else()
  message(STATUS "Building without clips, which need Cairo, Fontconfig and pkg-config")
endif()

find_program(HARL_FFMPEG ffmpeg DOC "The encoder of clips; without it, the one on PATH is used")
if(harl_shared_files)
  set(HARL_FFMPEG "")
endif()
set_source_files_properties(render/ffmpeg.cpp PROPERTIES
  COMPILE_DEFINITIONS "HARL_FFMPEG=\"${HARL_FFMPEG}\"")

# EGL is loaded when a scene is first drawn, so only its headers are needed here.
if(HARL_WITH_EGL AND TARGET harl_mujoco AND MUJOCO_HAS_LOG_HANDLER)
  find_path(HARL_EGL_INCLUDE_DIR EGL/eglext.h)
endif()
if(HARL_WITH_EGL AND TARGET harl_mujoco AND HARL_EGL_INCLUDE_DIR)
  cmake_path(GET HARL_EGL_INCLUDE_DIR PARENT_PATH egl_prefix)
  if(harl_shared_files)
    set(egl_prefix "${harl_shared_files}") # It has no EGL, so the system's is used.
  endif()
  set(graphics_flags "")
  foreach(folder IN ITEMS "${HARL_EGL_INCLUDE_DIR}" "${MUJOCO_INCLUDE_DIR}")
    if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
      list(APPEND graphics_flags "-isystem${folder}")
    endif()
  endforeach()
  set_source_files_properties(render/gl_context.cpp render/robot_camera.cpp PROPERTIES
    COMPILE_OPTIONS "${graphics_flags}"
    COMPILE_DEFINITIONS "HARL_HAS_EGL;HARL_EGL_PREFIX=\"${egl_prefix}\"")
  target_link_libraries(harl_runners PRIVATE $<LINK_ONLY:harl_mujoco> ${CMAKE_DL_LIBS})
else()
  set_source_files_properties(render/gl_context.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
