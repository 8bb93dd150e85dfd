"""Every command's help has examples, and they are valid."""

import re
import shlex


def test_every_command_has_examples_that_parse(npuforge):
    overview = npuforge.text("--help")
    commands = re.findall(r"^  (\w+)  ", overview.split("Subcommands:")[1], re.MULTILINE)
    assert {"run", "compile", "compare", "doctor"} <= set(commands)
    for command in commands:
        examples = re.findall(r"^  npuforge (.+)", npuforge.text(command, "--help"), re.MULTILINE)
        assert examples, command
        for words in map(shlex.split, examples):
            assert words[0] == command
            # Their files do not exist here, but only a wrong command line points to the help.
            assert "see --help" not in npuforge.start(*words).stderr
