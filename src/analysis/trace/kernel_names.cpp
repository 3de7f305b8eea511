#include "analysis/trace/kernel_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

namespace gpuscope {
namespace {

constexpr size_t kLongestArguments = 24;
constexpr std::string_view kAnonymous = "(anonymous namespace)::";

/// Names among template arguments that say nothing about what a kernel does.
constexpr std::array<std::string_view, 20> kPlumbing{
    "unsigned", "char",  "short",  "int",      "long",  "float", "double", "bool", "void",   "const",
    "true",     "false", "lambda", "operator", "array", "Array", "signed", "half", "__half", "Half"};
constexpr std::array<std::string_view, 8> kPlumbingParts{"float16",        "Float16",    "gpu_kernel_impl",
                                                         "TensorIterator", "aryFunctor", "ReduceOp",
                                                         "func_wrapper",   "OffsetCalc"};

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool says_something(std::string_view word) {
  return std::isdigit(static_cast<unsigned char>(word.front())) == 0 &&
         std::ranges::count(kPlumbing, word) == 0 &&
         std::ranges::none_of(kPlumbingParts, [&](auto part) { return word.find(part) != word.npos; });
}

struct Word {
  std::string_view text;
  int depth = 0;  ///< Of template arguments.
};

/// The unqualified names before the function's parameters.
std::vector<Word> words_of(std::string_view signature) {
  std::vector<Word> words;
  int depth = 0;
  for (size_t i = 0; i < signature.size();) {
    const std::string_view rest = signature.substr(i);
    if (rest.starts_with(kAnonymous)) {
      i += kAnonymous.size();
    } else if (in_word(rest.front())) {
      const size_t length = std::ranges::find_if_not(rest, in_word) - rest.begin();
      if (!rest.substr(length).starts_with("::")) words.push_back({rest.substr(0, length), depth});
      i += length;
    } else if (rest.front() == '(' && depth == 0) {
      break;
    } else {
      depth += (rest.front() == '<') - (rest.front() == '>');
      ++i;
    }
  }
  return words;
}

}  // namespace

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;  // The demangler would take "f" for the type float.
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string short_name(std::string_view signature) {
  const size_t open = signature.find('(');
  const bool is_function = open != signature.npos && open > 0 && signature.ends_with(')') &&
                           (signature[open - 1] != ' ' || signature.find(kAnonymous) == open);
  if (!is_function && !signature.starts_with(kAnonymous)) return std::string(signature);
  const std::vector<Word> words = words_of(signature);
  const auto function =
      std::find_if(words.rbegin(), words.rend(), [](const Word& w) { return w.depth == 0; });
  if (function == words.rend()) return std::string(signature);
  const auto operation =
      std::find_if(function.base(), words.end(), [](const Word& word) { return says_something(word.text); });
  std::string name(function->text);
  if (operation != words.end()) name.append("<").append(operation->text).append(">");
  if (operation == words.end() && function.base() != words.end()) {
    const size_t start = function->text.end() - signature.begin();
    const std::string_view arguments = signature.substr(start, signature.find('(', start) - start);
    if (arguments.size() <= kLongestArguments && arguments.ends_with('>')) name.append(arguments);
  }
  return name;
}

}  // namespace gpuscope
