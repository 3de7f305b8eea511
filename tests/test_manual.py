"""The man page and the completions, through the programs that read them."""

import re
import subprocess

import pytest


@pytest.fixture
def manual(machine):
    def write(form):
        (machine.folder / form).write_text(machine.gpuscope("manual", form).stdout)
        return machine.folder / form

    return write


def output(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def test_the_man_page_has_every_option_that_help_has(machine, manual):
    page = output("env", "MANWIDTH=200", "LC_ALL=C", "man", "--warnings", "-l", manual("man"))
    commands = re.findall(r"^   gpuscope (\w+) \[options\]", page, re.MULTILINE)
    assert {"run", "status", "serve"} <= set(commands)
    for command in commands:
        for option in set(re.findall(r"--\w[\w-]+", machine.gpuscope(command, "--help").stdout)) - {"--help"}:
            assert option in page


def test_bash_completes_commands_options_and_choices(manual):
    script = manual("bash")

    def complete(*words):
        call = 'source $0; COMP_WORDS=(gpuscope "$@") COMP_CWORD=$#; _gpuscope; echo ${COMPREPLY[*]}'
        return output("bash", "-c", call, script, *words).split()

    assert complete("se") == ["serve"]
    assert complete("serve", "--dc") == ["--dcgm-names"]
    assert complete("watch", "--format", "j") == ["jsonl"]
    assert complete("run", "-o", "x.db", "--js") == ["--json"]
    assert complete("run", "--", "python", "--js") == []


def test_fish_completes_options_and_choices(manual):
    script = manual("fish")
    for line, expected in (("serve --dc", "--dcgm-names"), ("watch --format j", "jsonl")):
        call = f"function gpuscope; end; source {script}; complete -C 'gpuscope {line}'"
        assert output("fish", "--no-config", "-c", call).split()[0] == expected


def test_zsh_is_given_each_commands_options(manual):
    call = f"_arguments() {{ print -l -- $@ }}; words=(gpuscope watch -) CURRENT=3; source {manual('zsh')}"
    assert re.search(
        r"^--format\[.*\]:.*:\(table csv jsonl\)$", output("zsh", "-f", "-c", call), re.MULTILINE
    )
