# What `cmake --install`, the .deb and the wheel hold: see docs/install.md.

# Sets `result` to the targets, tests aside, of the folders of src/<layer>.
function(_npuforge_targets_under layer result)
  get_property(folders DIRECTORY PROPERTY SUBDIRECTORIES)
  list(FILTER folders INCLUDE REGEX "/src/${layer}/[^/]+$")
  set(found)
  foreach(folder IN LISTS folders)
    get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
    list(APPEND found ${targets})
  endforeach()
  list(FILTER found EXCLUDE REGEX "_test$")
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The target `product` builds all that is installed, and no test.
_npuforge_targets_under("(api|apps)" product_targets)
add_custom_target(product)
add_dependencies(product ${product_targets})

if(SKBUILD)
  set(program_folder "${SKBUILD_SCRIPTS_DIR}")
  set(compat_folder npuforge/compat/drop_in)
  set(licence_folder "${SKBUILD_METADATA_DIR}/licenses")
else()
  include(GNUInstallDirs)
  set(program_folder "${CMAKE_INSTALL_BINDIR}")
  set(compat_folder "${CMAKE_INSTALL_LIBDIR}/npuforge/compat")
  set(licence_folder "${CMAKE_INSTALL_DOCDIR}/licenses")
endif()

install(TARGETS npuforge npuforge-serve DESTINATION "${program_folder}")
# The drop-ins bear the originals' names, so they go where no search path leads.
install(DIRECTORY "${PROJECT_BINARY_DIR}/compat/" DESTINATION "${compat_folder}" USE_SOURCE_PERMISSIONS)
# `./dev package` collects the licences of the libraries there.
install(DIRECTORY build/notices/ DESTINATION "${licence_folder}" OPTIONAL)
if(SKBUILD)
  return()
endif()

install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}" RENAME copyright)
install(FILES README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY include/npuforge TYPE INCLUDE)

# Adds `target`, and every library of ours that it links, to `libraries`.
function(_npuforge_collect target)
  if(target IN_LIST libraries)
    return()
  endif()
  list(APPEND libraries ${target})
  get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
  foreach(link IN LISTS links)
    if(link MATCHES "^npuforge(::|_)(.+)$")
      _npuforge_collect(npuforge_${CMAKE_MATCH_2})
    endif()
  endforeach()
  return(PROPAGATE libraries)
endfunction()

set(libraries)
_npuforge_targets_under(api public_libraries)
foreach(target IN LISTS public_libraries)
  _npuforge_collect(${target})
endforeach()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/npuforge")
install(TARGETS ${libraries} EXPORT npuforge-targets
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/npuforge"
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT npuforge-targets NAMESPACE npuforge:: DESTINATION "${config_folder}")
include(CMakePackageConfigHelpers)
write_basic_package_version_file(npuforge-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/npuforge-config.cmake "${PROJECT_BINARY_DIR}/npuforge-config-version.cmake"
  DESTINATION "${config_folder}")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The npuforge authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "open compiler, runtime and simulator for edge NPUs")
set(CPACK_PACKAGE_DESCRIPTION
  "The npuforge command, the C++ libraries and the drop-ins for vendor runtimes.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only find_package(npuforge) needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "pkgconf, libflatbuffers-dev, libfmt-dev, nlohmann-json3-dev, libstb-dev, libxxhash-dev, libpcre2-dev, libutf8proc-dev, libpugixml-dev")
include(CPack)
