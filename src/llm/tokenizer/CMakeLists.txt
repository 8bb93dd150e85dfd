pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.40)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

npuforge_library(tokenizer
  SOURCES added_tokens.cc bpe.cc normalizer.cc splitter.cc text_file.cc tokenizer.cc
          tokenizer_file.cc unicode.cc vocabulary.cc
  USES npuforge::base npuforge::json PkgConfig::pcre2 PkgConfig::utf8proc)
