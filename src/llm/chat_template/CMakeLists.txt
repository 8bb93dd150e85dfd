npuforge_library(chat_template
  SOURCES arguments.cc budget.cc chat_template.cc filters.cc interpreter.cc json_reader.cc lexer.cc
          methods.cc operators.cc parser.cc printer.cc text.cc value.cc
  DEPENDS npuforge::tokenizer
  USES npuforge::base npuforge::json)
