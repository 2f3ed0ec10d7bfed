# Defines the target amd_comgr, for the major version that amd_comgr-config-version.cmake chose.
get_filename_component(AMD_COMGR_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET amd_comgr)
  add_library(amd_comgr SHARED IMPORTED)
  set_target_properties(amd_comgr PROPERTIES
    IMPORTED_LOCATION "${AMD_COMGR_PREFIX}/lib/libamd_comgr.so.${amd_comgr_VERSION_MAJOR}"
    IMPORTED_SONAME "libamd_comgr.so.${amd_comgr_VERSION_MAJOR}")
  if(amd_comgr_VERSION_MAJOR EQUAL 2)
    target_include_directories(amd_comgr INTERFACE "${AMD_COMGR_PREFIX}/include/amd_comgr2")
  else()
    target_include_directories(amd_comgr INTERFACE "${AMD_COMGR_PREFIX}/include")
  endif()
endif()
