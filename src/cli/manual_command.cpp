#include "cli/manual.h"
#include "util/output.h"

namespace gpuscope {
namespace {

class ManualCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"manual", -1, "Print the man page, or a shell's completions", {"source <(gpuscope manual bash)"}};
  }

  void declare(Options& options) override {
    options.choice("form", {"man", "bash", "zsh", "fish"}, form_, "What to print").required = true;
  }

  int run() override {
    Manual manual;
    for (const std::unique_ptr<Command>& command : all_commands()) {
      if (command->info().rank < 0) continue;
      Options options;
      command->declare(options);
      manual.push_back({command->info(), options.all(), options.rest() != nullptr});
    }
    Output output("-");
    output.write(form_ == "man"    ? man_page(manual)
                 : form_ == "bash" ? bash_completion(manual)
                 : form_ == "zsh"  ? zsh_completion(manual)
                                   : fish_completion(manual));
    output.commit();
    return 0;
  }

 private:
  std::string form_;
};

}  // namespace

std::unique_ptr<Command> manual_command() { return std::make_unique<ManualCommand>(); }

}  // namespace gpuscope
