#include "cli/manual.h"

#include <algorithm>

#include "session/version.h"
#include "util/text.h"

namespace gpuscope {
namespace {

bool positional(const Option& option) { return !option.names.starts_with('-'); }

bool takes_path(const Option& option) {
  return option.value.find("FILE") != std::string::npos || option.value.find("PATH") != std::string::npos ||
         option.value.find("LOG") != std::string::npos;
}

bool takes_files(const CommandManual& command) {
  return std::ranges::any_of(command.options, [](const Option& o) { return positional(o) && takes_path(o); });
}

std::string replaced(std::string_view text, char from, std::string_view to) {
  const std::vector<std::string_view> pieces = split(text, from);
  return join({pieces.begin(), pieces.end()}, to);
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) result.append(special.find(c) != std::string_view::npos ? "\\" : "") += c;
  return result;
}

/// One line of text, which roff takes for no request.
std::string roff(std::string_view text) { return "\\&" + escaped(replaced(text, '\\', "\\e"), "-") + "\n"; }

std::string man_section(const CommandManual& command) {
  std::string usage = "gpuscope " + command.info.name + " [options]";
  std::string entries;
  for (const Option& option : command.options) {
    const std::string value = option.choices.empty() ? option.value : join(option.choices, "|");
    if (positional(option)) usage += " " + value + (option.repeats ? "..." : "");
    const std::string term = positional(option) ? value : replaced(option.names, ',', ", ") + " " + value;
    entries += ".TP\n.B\n" + roff(trim(term)) + roff(option.help);
  }
  std::string text = ".SS\n" + roff(usage + (command.takes_command ? " -- COMMAND..." : ""));
  text += roff(command.info.summary) + entries + ".PP\n.EX\n";
  for (const std::string& example : command.info.examples) text += roff(example);
  return text + ".EE\n";
}

std::string bash_case(const CommandManual& command) {
  std::string words = "--help", valued, choices;
  for (const Option& option : command.options) {
    if (positional(option)) continue;
    words += " " + replaced(option.names, ',', " ");
    if (!option.value.empty()) valued += " " + replaced(option.names, ',', " ");
    if (option.choices.empty()) continue;
    choices += format("      case $previous in {}) choices='{}' ;; esac\n", replaced(option.names, ',', "|"),
                      join(option.choices, " "));
  }
  return format("    {})\n      options='{}' valued='{} ' runs={}\n{}      ;;\n", command.info.name, words,
                valued, command.takes_command ? "yes" : "", choices);
}

std::string zsh_case(const CommandManual& command) {
  std::vector<std::string> specs;
  for (const Option& option : command.options) {
    if (positional(option)) continue;
    const std::string action = !option.choices.empty() ? "(" + join(option.choices, " ") + ")"
                               : takes_path(option)    ? "_files"
                                                       : " ";
    std::string values;
    for (int i = 0; i < option.values && !option.value.empty(); ++i) {
      values += format(":{}:{}", escaped(option.value, ":"), action);
    }
    for (const std::string_view name : split(option.names, ',')) {
      specs.push_back(
          format("{}{}[{}]{}", option.repeats ? "*" : "", name, escaped(option.help, "[]\\"), values));
    }
  }
  if (command.takes_command) specs.emplace_back("(-)*:::command:_normal");
  if (takes_files(command)) specs.emplace_back("*:file:_files");
  return format("  {}) _arguments -S : {} ;;\n", command.info.name, shell_quoted(specs));
}

std::string fish_quoted(std::string_view text) { return "'" + escaped(text, "'\\") + "'"; }

}  // namespace

std::string man_page(const Manual& manual) {
  std::string text = format(R"(.TH GPUSCOPE 1 "" "gpuscope {}"
.SH NAME
gpuscope \- time for the GPU
.SH SYNOPSIS
.B gpuscope
.I command
[options]
.SH DESCRIPTION
gpuscope says whether a program used the GPU, which parts of it, and how much energy it added.
It only reads, and never changes a clock or a setting.
.SH COMMANDS
)",
                            version());
  for (const CommandManual& command : manual) text += man_section(command);
  return text + R"(.SH EXIT STATUS
.B run
passes on its command's, and gives 125 if gpuscope itself fails first.
With \-\-require\-gpu, a command that succeeded gives 122 if it did not use the GPU, and 123 if that is unknown.
Other commands give 0 for success, 1 for failure and 2 for wrong usage.
)";
}

std::string bash_completion(const Manual& manual) {
  std::string names, cases;
  for (const CommandManual& command : manual) {
    names += command.info.name + " ";
    cases += bash_case(command);
  }
  return format(R"sh(_gpuscope() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} options valued runs choices i
  ((COMP_CWORD == 1)) && choices='{}--help --version'
  ((COMP_CWORD > 1)) && case ${{COMP_WORDS[1]}} in
{}  esac
  for ((i = 2; i <= COMP_CWORD; i++)); do
    [[ $runs && $valued != *" ${{COMP_WORDS[i-1]}} "* ]] || continue
    if [[ ${{COMP_WORDS[i-1]}} == -- || ${{COMP_WORDS[i]}} != -* ]]; then
      declare -F _command_offset >/dev/null && _command_offset $i
      return 0
    fi
  done
  [[ -z $choices && $word == -* ]] && choices=$options
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _gpuscope gpuscope
)sh",
                names, cases);
}

std::string zsh_completion(const Manual& manual) {
  std::vector<std::string> commands;
  std::string cases;
  for (const CommandManual& command : manual) {
    commands.push_back(command.info.name + ":" + command.info.summary);
    cases += zsh_case(command);
  }
  return format(R"sh(#compdef gpuscope
if (( CURRENT == 2 )); then
  local -a subcommands=({})
  _describe command subcommands
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)sh",
                shell_quoted(commands), cases);
}

std::string fish_completion(const Manual& manual) {
  std::string text;
  for (const CommandManual& command : manual) {
    text += format("complete -c gpuscope -f -n __fish_use_subcommand -a {} -d {}\n", command.info.name,
                   fish_quoted(command.info.summary));
    for (const Option& option : command.options) {
      if (positional(option)) continue;
      text += format("complete -c gpuscope -n '__fish_seen_subcommand_from {}'", command.info.name);
      for (const std::string_view name : split(option.names, ',')) {
        text += name.starts_with("--") ? format(" -l {}", name.substr(2)) : format(" -s {}", name.substr(1));
      }
      if (!option.value.empty()) text += takes_path(option) ? " -r" : " -x";
      if (!option.choices.empty()) text += " -a " + fish_quoted(join(option.choices, " "));
      text += format(" -d {}\n", fish_quoted(option.help));
    }
  }
  return text;
}

}  // namespace gpuscope
