# find_package(npuforge). The libraries are static, so a program also links what they use.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(nlohmann_json)
find_dependency(FlatBuffers NAMES FlatBuffers Flatbuffers flatbuffers)
find_dependency(PkgConfig)
pkg_check_modules(stb REQUIRED QUIET IMPORTED_TARGET stb)
pkg_check_modules(xxhash REQUIRED QUIET IMPORTED_TARGET libxxhash)
pkg_check_modules(pcre2 REQUIRED QUIET IMPORTED_TARGET libpcre2-8)
pkg_check_modules(utf8proc REQUIRED QUIET IMPORTED_TARGET libutf8proc)
pkg_check_modules(pugixml REQUIRED QUIET IMPORTED_TARGET pugixml)

include("${CMAKE_CURRENT_LIST_DIR}/npuforge-targets.cmake")
