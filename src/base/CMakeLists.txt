npuforge_library(base
  SOURCES
    bit_stream.cc bytes.cc download.cc drafts.cc error.cc file.cc file_names.cc thread_pool.cc
  EXPORTS error.h
  DEPENDS fmt::fmt
  USES Threads::Threads
  TESTS base_test.cc)
