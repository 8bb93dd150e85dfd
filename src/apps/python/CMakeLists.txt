if(NOT NPUFORGE_PYTHON)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(npuforge_python NB_SUPPRESS_WARNINGS PROTECT_STACK
  calibrate.cc compare.cc dataflow.cc module.cc programs.cc rknn.cc support.cc tosa.cc)
# nanobind's own sources are not ours to lint, or to hold to our warnings.
get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM targets npuforge_python)
set_target_properties(${targets} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(${targets} PRIVATE -w)

npuforge_expose_folder(npuforge_python python)
target_link_libraries(npuforge_python PRIVATE
  npuforge::app_builder npuforge::base npuforge::calibrate npuforge::compare
  npuforge::dataflow npuforge::image npuforge::rknnrt_core npuforge::tosa_model)
set_source_files_properties(module.cc PROPERTIES
  COMPILE_DEFINITIONS "NPUFORGE_VERSION=\"${PROJECT_VERSION}\"")

# build/PRESET/python is importable: the extension, its stub, and links to the sources.
set(package "${PROJECT_BINARY_DIR}/python/npuforge")
set_target_properties(npuforge_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}")
nanobind_add_stub(npuforge_python_stub
  MODULE _native OUTPUT "${package}/_native.pyi" PYTHON_PATH "${package}" DEPENDS npuforge_python)
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/npuforge/*")
list(FILTER sources EXCLUDE REGEX "__pycache__$")
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()

# The builder compiles its users' kernels with these.
set(kernel_headers kernel_export.h short_floats.h)
list(TRANSFORM kernel_headers PREPEND "${PROJECT_SOURCE_DIR}/include/npuforge/")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${package}/include" SYMBOLIC)

if(SKBUILD)
  install(FILES ${kernel_headers} DESTINATION npuforge/include/npuforge)
  install(TARGETS npuforge_python DESTINATION npuforge)
  install(FILES "${package}/_native.pyi" DESTINATION npuforge)
endif()
